//! The stable face of the library: a module that can only be changed in safe ways, and views of its parts.

mod edit;
mod function;
mod global;

use std::io::Write;
use std::path::Path;

use bytes::Bytes;

pub use function::{Attribute, Block, Constant, Function, Instruction, Operand, SourceLocation};
pub use global::{Global, GlobalKind, Type};

use crate::input::{Input, OpenOptions};
use crate::output::{self, WriteOptions};
use crate::{Error, GlobalId, Result, ir, verify};

/// An LLVM module, whole and in today's form, whichever LLVM wrote it.
pub struct Module(ir::Module);

impl Module {
    /// Reads the one module of a file: bitcode, text, or an object or archive that holds bitcode.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::only(&Input::open(path.as_ref(), &OpenOptions::default())?)
    }

    /// As [`Self::open`], for contents that are at hand. Messages call them `name`.
    pub fn from_bytes(name: &str, bytes: impl Into<Bytes>) -> Result<Self> {
        Self::only(&Input::new(name, bytes))
    }

    /// Reads every module of an input, such as an archive, or with [`OpenOptions::offload_arch`] one GPU's images.
    pub fn read_all(input: &Input, options: &OpenOptions) -> Result<Vec<Self>> {
        input.modules(options)?.into_iter().map(|source| source.read().map(Module)).collect()
    }

    fn only(input: &Input) -> Result<Self> {
        match <[_; 1]>::try_from(input.modules(&OpenOptions::default())?) {
            Ok([source]) => source.read().map(Module),
            Err(all) => Err(Error::new(format!("it has {} modules, not one", all.len())).in_file(&input.name)),
        }
    }

    /// Every body of `module` has to be loaded.
    #[doc(hidden)]
    pub fn from_ir(module: ir::Module) -> Self {
        Module(module)
    }

    /// What messages call the module: its file, or `lib.a(member.o)`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who wrote the input, such as `LLVM22.1.8`. Text, and bitcode before LLVM 3.8, do not say.
    pub fn producer(&self) -> Option<&[u8]> {
        self.0.producer.as_deref()
    }

    /// The `source_filename`.
    pub fn source_filename(&self) -> &[u8] {
        &self.0.source_filename
    }

    /// The `target triple`.
    pub fn target_triple(&self) -> &[u8] {
        &self.0.target_triple
    }

    /// The `target datalayout`.
    pub fn data_layout(&self) -> &[u8] {
        &self.0.data_layout
    }

    /// What reading or linking had to drop or change.
    pub fn warnings(&self) -> &[Error] {
        &self.0.warnings
    }

    /// The variables, functions, aliases and ifuncs, declarations among them.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        self.0.globals.order.iter().map(|&id| self.global(id))
    }

    /// The functions, declarations among them.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.globals().filter_map(Global::as_function)
    }

    /// The global with this id.
    ///
    /// # Panics
    /// May panic if the id is from another module, as may every method that takes one.
    pub fn global(&self, id: GlobalId) -> Global<'_> {
        Global { module: &self.0, id }
    }

    /// The global with this name. It is a linear search: for many names, build a map.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Global<'_>> {
        self.0.find_global(name.as_ref()).map(|id| self.global(id))
    }

    /// Checks what LLVM's verifier checks, debug info included, and gives every problem.
    pub fn verify(&self) -> Result<(), Vec<Error>> {
        let verify::Problems { mut errors, debug_info } = verify::verify(&self.0);
        errors.extend(debug_info);
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Writes the module without verifying it, and returns all of its warnings, such as that a change has cost it its
    /// ThinLTO summary. The module is used up, since an older LLVM needs it rewritten.
    pub fn write(mut self, options: &WriteOptions, mut out: impl Write + Send) -> Result<Vec<Error>> {
        output::write(&mut self.0, options, &mut out)?;
        out.flush()?;
        Ok(self.0.warnings)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Module").field(&self.0.name).finish()
    }
}
