//! Opening inputs: finding the modules in a file, whatever its format, and bringing them into today's IR.

use bytes::Bytes;

use crate::Result;
use crate::bitcode::read::{self, BitcodeModule};
use crate::ir::Module;
use crate::text::parse::{self, ParseOptions};
use crate::version::upgrade;

/// A file's name and contents.
#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it: a path, or `lib.a(member.o)`.
    pub name: String,
    pub bytes: Bytes,
}

/// How to open inputs.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub parse: ParseOptions,
}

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
    /// The modules in this input, in order.
    pub fn modules(&self, options: &OpenOptions) -> Result<Vec<ModuleSource>> {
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
        let read = || {
            let mut module = match self.format {
                Format::Bitcode(bitcode) => bitcode.read()?,
                Format::Text(text, options) => parse::parse(&text, &self.name, options)?,
            };
            module.name.clone_from(&self.name);
            upgrade::upgrade(&mut module)?;
            module.check_size().map(|()| module)
        };
        read().map_err(|error| error.in_file(&self.name))
    }

    /// Reads the whole module.
    pub fn read(self) -> Result<Module> {
        let mut module = self.read_lazily()?;
        module.materialize_all()?;
        upgrade::finish(&mut module).map_err(|error| error.in_file(&module.name))?;
        module.unique_nodes();
        Ok(module)
    }
}
