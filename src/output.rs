//! Writing a module in a chosen format, for a chosen LLVM.

use std::io::Write;

use crate::ir::{LlvmVersion, Module};
use crate::lower::{self, Dropped};
use crate::version::Feature;
use crate::{Result, bail, bitcode, text};

/// The two forms of a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `.bc`
    #[default]
    Bitcode,
    /// `.ll`
    Text,
}

/// The LLVM that is to read a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Release {
    /// LLVM 22, or a later one if the module has something that only those do.
    #[default]
    Current,
    /// This one, from 7 to 22.
    Exactly(LlvmVersion),
    /// The one that produced the module, or the newest among those that were linked into it.
    Input,
}

impl std::str::FromStr for Release {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (oldest, newest) = (LlvmVersion::OLDEST_WRITTEN, LlvmVersion::CURRENT);
        match text.parse().map(LlvmVersion) {
            _ if text == "input" => Ok(Release::Input),
            Ok(version) if (oldest..=newest).contains(&version) => Ok(Release::Exactly(version)),
            _ => bail!("expected a release from {} to {}, or 'input'", oldest.0, newest.0),
        }
    }
}

/// How to write a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Bitcode or text.
    pub format: Format,
    /// The LLVM that is to read it.
    pub release: Release,
}

/// A module that is ready to be written.
pub struct Prepared<'a> {
    module: &'a Module,
    format: Format,
    version: LlvmVersion,
    /// The hints that the chosen LLVM has no place for.
    pub dropped: Dropped,
}

impl Prepared<'_> {
    /// Writes the module.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        match self.format {
            Format::Bitcode => bitcode::write::write(self.module, self.version, out),
            Format::Text => text::print::print(self.module, self.version, out),
        }
        .map_err(|error| if error.io_kind().is_some() { error } else { error.in_file(&self.module.name) })
    }

    /// What the user should know about the module, such as that it has lost its summary.
    pub fn warnings(&self) -> &[crate::Error] {
        &self.module.warnings
    }
}

/// Loads what is still deferred, and rewrites the module for the chosen LLVM.
///
/// A module that was prepared for an LLVM before 22 is good for nothing but being written for it.
pub fn prepare<'a>(module: &'a mut Module, options: &WriteOptions) -> Result<Prepared<'a>> {
    module.materialize_all()?;
    module.drop_outdated_summary();
    let version = match options.release {
        Release::Current => None,
        Release::Exactly(version) => Some(version),
        Release::Input => module.release().filter(|&release| release < LlvmVersion::CURRENT),
    };
    let version = version.map(|version| version.clamp(LlvmVersion::OLDEST_WRITTEN, LlvmVersion::CURRENT));
    if options.format == Format::Text && version.is_some_and(|version| !version.has(Feature::SummarySyntax)) {
        module.drop_summary_because("the syntax of summaries was different before LLVM 19, so this one is dropped");
    }
    let dropped = version
        .map(|version| lower::lower(module, version))
        .transpose()
        .map_err(|error| error.in_file(&module.name))?;
    Ok(Prepared {
        module,
        format: options.format,
        version: version.unwrap_or(LlvmVersion::CURRENT),
        dropped: dropped.unwrap_or_default(),
    })
}

/// [Prepares](prepare) a module and writes it.
pub fn write(module: &mut Module, options: &WriteOptions, out: &mut (dyn Write + Send)) -> Result<()> {
    prepare(module, options)?.write(out)
}
