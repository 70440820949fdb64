//! Opening inputs: finding the modules in a file, whatever its format, and bringing them into today's IR.

mod device;
mod embedded;
mod images;
mod members;
mod parts;

use std::path::{Path, PathBuf};

use bytes::Bytes;

pub use device::{check_target, is_kernel, kernels, processors};
pub use embedded::{EmbeddedSection, embedded_sections};
pub use images::{Image, Nesting, Packing, describe_targets};
pub use members::{Member, path_from_bytes};
pub use parts::{Part, PartKind};

use crate::bitcode::read::{self, BitcodeModule, Extent};
use crate::container::{FileKind, Selector};
use crate::ir::{Module, Strings};
use crate::text::parse::{self, ParseOptions};
use crate::version::upgrade;
use crate::{Error, Result};

/// A file's name and contents.
#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it: a path, or `lib.a(member.o)`.
    pub name: String,
    /// The contents.
    pub bytes: Bytes,
    /// Where it was read from, which is where a thin archive's members are looked for.
    pub path: Option<PathBuf>,
}

/// How to open inputs.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// How to parse text.
    pub parse: ParseOptions,
    /// Takes this target's device images in place of the host's modules.
    pub offload_arch: Option<Selector>,
    /// Reads files, in place of [`std::fs::read`].
    pub load: Option<Load>,
}

impl OpenOptions {
    fn load_file(&self, path: &Path) -> std::io::Result<Bytes> {
        self.load.map_or_else(|| std::fs::read(path).map(Bytes::from), |load| load(path))
    }
}

/// Gives the contents of a file.
pub type Load = fn(&Path) -> std::io::Result<Bytes>;

/// A module of an input, found but not yet read.
#[derive(Clone, Debug)]
pub struct ModuleSource {
    /// What messages call it.
    pub name: String,
    format: Format,
}

#[derive(Clone, Debug)]
enum Format {
    Bitcode(BitcodeModule),
    Text(Bytes, ParseOptions),
}

impl Input {
    /// An input that is no file of its own.
    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Input { name: name.into(), bytes: bytes.into(), path: None }
    }

    /// The file at `path`.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let bytes = options.load_file(path).map_err(|error| Error::from(error).in_file(&name))?;
        Ok(Input { name, bytes, path: Some(path.to_owned()) })
    }

    /// The bitstreams in this input, which may be damaged if it is one itself. Text is assembled.
    #[doc(hidden)]
    pub fn bitstreams(&self, options: &OpenOptions) -> Result<Vec<Input>> {
        let is_bare = matches!(self.kind(), FileKind::Bitcode | FileKind::Other);
        if options.offload_arch.is_none() && is_bare && crate::bitcode::dump::is_bitstream(&self.bytes) {
            return Ok(vec![self.clone()]);
        }
        let mut streams: Vec<Input> = Vec::new();
        for source in self.all_modules(options)? {
            let name = source.name.clone();
            let bytes = source.into_bitcode()?.stream().clone();
            // The modules of one file or section share a stream.
            if streams.last().is_none_or(|last| !last.bytes.as_ptr_range().contains(&bytes.as_ptr())) {
                streams.push(Input::new(name, bytes));
            }
        }
        Ok(streams)
    }

    /// The modules of bare bitcode or text.
    fn bare_modules(&self, options: &OpenOptions) -> Result<Vec<ModuleSource>> {
        let source = |format| ModuleSource { name: self.name.clone(), format };
        if !read::is_bitcode(&self.bytes) {
            return Ok(vec![source(Format::Text(self.bytes.clone(), options.parse))]);
        }
        let modules = read::modules(&self.bytes).map_err(|error| error.in_file(&self.name))?;
        Ok(modules.into_iter().map(|module| source(Format::Bitcode(module))).collect())
    }
}

impl ModuleSource {
    /// Reads the module, leaving the function bodies of bitcode deferred. Its equal nodes are not merged.
    pub fn read_lazily(self) -> Result<Module> {
        self.read_lazily_with(Strings::default())
    }

    /// As [`Self::read_lazily`], with the module's strings in a table that others may share.
    pub fn read_lazily_with(self, strings: Strings) -> Result<Module> {
        self.read_extent(strings, Extent::Whole)
    }

    /// Reads what the module's symbols need: bitcode gives no metadata, and no body can be loaded.
    pub fn read_symbols(&self, strings: Strings) -> Result<Module> {
        self.read_extent(strings, Extent::Symbols)
    }

    /// As [`Self::read_symbols`], except that the initializers of bitcode are all `poison`.
    pub(crate) fn read_names(&self) -> Result<Module> {
        self.read_extent(Strings::default(), Extent::Names)
    }

    /// As [`Self::read_symbols`], and the summary too.
    pub fn read_symbols_and_summary(&self, strings: Strings) -> Result<Module> {
        self.read_extent(strings, Extent::Summary)
    }

    fn read_extent(&self, strings: Strings, extent: Extent) -> Result<Module> {
        let read = || {
            let format =
                if let Format::Text(..) = self.format { upgrade::Format::Text } else { upgrade::Format::Bitcode };
            let mut module = match &self.format {
                Format::Bitcode(bitcode) => bitcode.read(&self.name, strings, extent)?,
                Format::Text(text, options) => parse::parse(text, &self.name, *options, strings)?,
            };
            module.name.clone_from(&self.name);
            upgrade::upgrade(&mut module, format)?;
            module.seal_summary();
            module.check_size().map(|()| module)
        };
        read().map_err(|error| error.in_file(&self.name))
    }

    /// How many bytes the module takes in its file.
    pub fn size(&self) -> usize {
        self.as_bitcode().map_or(self.bytes().len(), |module| module.blocks().len())
    }

    /// The text, or the bitstream that the module is in.
    pub(crate) fn bytes(&self) -> &Bytes {
        match &self.format {
            Format::Bitcode(module) => module.stream(),
            Format::Text(text, _) => text,
        }
    }

    pub(crate) fn as_bitcode(&self) -> Option<&BitcodeModule> {
        if let Format::Bitcode(module) = &self.format { Some(module) } else { None }
    }

    /// The module as bitcode that is not decoded. Text is assembled.
    pub fn into_bitcode(self) -> Result<BitcodeModule> {
        if let Format::Bitcode(module) = self.format {
            return Ok(module);
        }
        let mut bytes = Vec::new();
        crate::output::write(&mut self.read()?, &crate::output::WriteOptions::default(), &mut bytes)?;
        Ok(read::modules(&bytes.into())?.swap_remove(0))
    }

    /// Reads the whole module.
    pub fn read(self) -> Result<Module> {
        let mut module = self.read_lazily()?;
        module.materialize_all()?;
        module.unique_nodes();
        Ok(module)
    }
}
