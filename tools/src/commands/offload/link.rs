//! `bitweld offload link`

use std::path::PathBuf;

use bitweld_ir::container::FileKind;
use bitweld_ir::output::Format;
use bitweld_ir::{Error, Result};
use bitweld_linker::Settings;
use bitweld_linker::offload::{self, DeviceLinkOptions, FileNames, Group, HostInput};
use rayon::prelude::*;

use crate::messages::{self, Outcome};
use crate::options::{self, ReadArgs, VersionArgs};
use crate::{files, progress};

/// Link the device code of host objects into one module for each target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload link main.o libkernels.a --device-lib ocml.bc -o device")]
pub struct Args {
    /// Objects, archives, host bitcode or containers
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    /// The folder for the modules, each of which is called TRIPLE-ARCH.bc
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Add what is needed from this library to the targets that it is for
    #[arg(long, value_name = "FILE")]
    device_lib: Vec<PathBuf>,

    /// Only warn about an object that lacks one of the targets
    #[arg(long)]
    allow_missing_images: bool,

    /// Fail if kept code uses a symbol that nothing defines
    #[arg(long)]
    no_undefined: bool,

    /// Do not verify the results
    #[arg(long)]
    disable_verify: bool,

    #[command(flatten)]
    version: VersionArgs,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        progress::phase("link");
        let read_all = |paths: &[PathBuf]| paths.iter().map(|path| files::read(path)).collect::<Result<Vec<_>>>();
        let (inputs, open) = (read_all(&self.inputs)?, self.read.open_options());
        let whole_archive = inputs.iter().all(|input| input.kind() == FileKind::Archive);
        let hosts: Vec<_> = inputs.into_iter().map(|input| HostInput { input, whole_archive }).collect();
        let is_wanted = |target: &_| open.offload_arch.as_ref().is_some_and(|selector| selector.matches(target));
        let grouped = offload::group(&hosts, &open, is_wanted)?;
        if grouped.groups.is_empty() {
            let errors = hosts.iter().filter_map(|host| offload::list(&host.input, &open).err());
            return Err(errors.chain([Error::new("there is no device code to link")]).collect::<Vec<_>>().into());
        }
        let mut errors = grouped.missing;
        if self.allow_missing_images {
            errors.drain(..).for_each(messages::warn);
        }
        let settings = Settings { open, disable_verify: self.disable_verify, ..Settings::default() };
        let options = DeviceLinkOptions {
            libraries: read_all(&self.device_lib)?,
            is_partial: false,
            no_undefined: self.no_undefined,
            settings,
        };
        let results: Vec<_> = grouped.groups.par_iter().map(|group| link(group, &options)).collect();
        let modules: Vec<_> =
            results.into_iter().filter_map(|result| result.map_err(|found| errors.extend(found)).ok()).collect();
        if !errors.is_empty() {
            return Err(errors.into());
        }
        files::create_folder(&self.output)?;
        let mut names = FileNames::default();
        for (group, mut module) in grouped.groups.iter().zip(modules) {
            let name = names.take(&group.target.to_string(), "bc");
            let lowered = self.version.prepare(&mut module, Format::Bitcode)?;
            files::write_in_folder(&self.output, &name, |out| lowered.write(out))?;
            options::abandon(module);
        }
        Ok(())
    }
}

fn link(group: &Group, options: &DeviceLinkOptions) -> Result<bitweld_ir::ir::Module, Vec<Error>> {
    let compiled = group.images.iter().filter(|image| !offload::is_ir(image)).map(|image| {
        let problem = format!("the image's format is {}, not bitcode; compile with -foffload-lto", image.format.name());
        Error::new(problem).in_file(&image.name())
    });
    let errors: Vec<_> = compiled.collect();
    if errors.is_empty() { offload::link_group(group, options).map(|linked| linked.module) } else { Err(errors) }
}
