//! `clang-offload-bundler`

use std::ffi::OsString;
use std::path::PathBuf;

use bitweld_ir::container::bundle::{Form, Id};
use bitweld_ir::container::compressed_bundle::Settings;
use bitweld_ir::ir::LlvmVersion;
use bitweld_ir::{Error, Result, bail};
use bitweld_linker::offload::bundler::{self, Unbundler};

use crate::files;
use crate::messages::{self, Outcome};
use crate::options::ReadArgs;

/// Each type of file that is bundled as text, with what starts its comments.
const TEXT_TYPES: [(&str, &str); 7] =
    [("i", "//"), ("ii", "//"), ("cui", "//"), ("hipi", "//"), ("d", "#"), ("s", "#"), ("ll", ";")];

/// Bundle the versions of a file for several targets, or take them apart
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  clang-offload-bundler -type=o -list -input=main.o")]
struct Args {
    /// The type of the files
    #[arg(long = "type", value_parser = ["i", "ii", "cui", "hipi", "d", "s", "ll", "bc", "o", "a", "gch", "ast"])]
    file_type: String,

    /// The IDs of the entries
    #[arg(long, value_delimiter = ',', required_unless_present = "list")]
    targets: Vec<String>,

    /// An input file
    #[arg(long, required_unless_present = "inputs")]
    input: Vec<PathBuf>,

    /// The input files
    #[arg(long, value_delimiter = ',', conflicts_with = "input")]
    inputs: Vec<PathBuf>,

    /// An output file
    #[arg(long)]
    output: Vec<PathBuf>,

    /// The output files
    #[arg(long, value_delimiter = ',', conflicts_with = "output")]
    outputs: Vec<PathBuf>,

    /// Take the input apart
    #[arg(long)]
    unbundle: bool,

    /// Print the IDs in the input
    #[arg(long, conflicts_with_all = ["unbundle", "targets", "output", "outputs"])]
    list: bool,

    /// Write an empty file for a target that has no entry
    #[arg(long)]
    allow_missing_bundles: bool,

    /// Let HIP's and OpenMP's entries stand for each other
    #[arg(long)]
    hip_openmp_compatible: bool,

    /// Check that the IDs of each archive member could share a bundle
    #[arg(long)]
    check_input_archive: bool,

    /// What the offset of each entry is a multiple of
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    bundle_align: u32,

    /// Compress the bundle
    #[arg(long)]
    compress: bool,

    /// How hard to compress
    #[arg(long, allow_negative_numbers = true)]
    compression_level: Option<i32>,

    /// Report the size of the bundle
    #[arg(long)]
    verbose: bool,
}

/// How to compress a bundle, going by the environment variables that LLVM reads too.
pub(super) fn compression(is_asked_for: bool, level: Option<i32>) -> Result<Option<Settings>> {
    let number = |name: &str| match std::env::var(name) {
        Ok(text) => text.parse::<i32>().map(Some).map_err(|_| Error::new(format!("{name} is not a number"))),
        Err(_) => Ok(None),
    };
    let mut settings =
        Settings { level: level.or(number("OFFLOAD_BUNDLER_COMPRESSION_LEVEL")?), ..Settings::default() };
    match number("COMPRESSED_BUNDLE_FORMAT_VERSION")? {
        Some(version @ 1..=3) => settings.version = version as u16,
        Some(_) => bail!("COMPRESSED_BUNDLE_FORMAT_VERSION is 1, 2 or 3"),
        None => {}
    }
    Ok((is_asked_for || number("OFFLOAD_BUNDLER_COMPRESS")? == Some(1)).then_some(settings))
}

pub fn run(words: Vec<OsString>, _: Option<LlvmVersion>) -> Outcome {
    let mut args: Args = super::parse(words)?;
    args.input.append(&mut args.inputs);
    args.output.append(&mut args.outputs);
    let ids: Vec<_> = args.targets.iter().map(|text| bundler::parse_id(text)).collect::<Result<_>>()?;
    let (inputs, outputs) = match (args.list, args.unbundle) {
        (true, _) => (1, 0),
        (_, true) => (1, ids.len()),
        _ => (ids.len(), 1),
    };
    if (args.input.len(), args.output.len()) != (inputs, outputs) {
        let found = format!("found {} and {}", args.input.len(), args.output.len());
        return Err(Error::new(format!("expected {inputs} of -input and {outputs} of -output, and {found}")).into());
    }
    if args.list {
        let ids = bundler::list(&files::read(&args.input[0])?, &ReadArgs::default().open_options())?;
        return Ok(files::print(&(ids.join("\n") + "\n"))?);
    }
    Ok(if args.unbundle { args.unbundle(&ids) } else { args.bundle(ids) }?)
}

impl Args {
    fn bundle(&self, ids: Vec<Id>) -> Result<()> {
        if self.file_type == "a" {
            bail!("an archive can only be unbundled");
        }
        let contents: Vec<_> = ids
            .into_iter()
            .zip(&self.input)
            .map(|(id, path)| Ok((id, files::read(path)?.bytes)))
            .collect::<Result<_>>()?;
        let comment = TEXT_TYPES.iter().find(|row| row.0 == self.file_type).map(|row| row.1);
        let form =
            comment.map_or(Form::Binary { alignment: self.bundle_align as usize }, |comment| Form::Text { comment });
        let bundle = bundler::bundle(
            &contents,
            form,
            self.file_type == "o",
            compression(self.compress, self.compression_level)?,
        )?;
        if self.verbose {
            let size: usize = contents.iter().map(|file| file.1.len()).sum();
            messages::note(format_args!("bundled {size} bytes into {}", bundle.len()));
        }
        files::write(&self.output[0], |out| Ok(bundle.write_to(out)?))
    }

    fn unbundle(&self, ids: &[Id]) -> Result<()> {
        let (input, open, mut warnings) =
            (files::read(&self.input[0])?, ReadArgs::default().open_options(), Vec::new());
        let unbundler = Unbundler {
            allow_missing: self.allow_missing_bundles,
            hip_openmp_compatible: self.hip_openmp_compatible,
            check_members: self.check_input_archive,
            open: &open,
        };
        let contents = match &*self.file_type {
            "a" => unbundler.unbundle_archive(&input, ids, &mut warnings)?,
            _ => unbundler.unbundle(&input, ids, &mut warnings)?,
        };
        warnings.into_iter().for_each(messages::warn);
        files::write_all(&Vec::from_iter(self.output.iter().cloned().zip(contents)))
    }
}
