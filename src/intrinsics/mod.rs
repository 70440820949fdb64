//! LLVM's intrinsic functions: their names, signatures and attributes, and the releases that have them.

mod attributes;
mod mangle;
mod signature;
mod table;

use smallvec::SmallVec;

pub use signature::Mismatch;

use crate::ir::{Function, Global, GlobalId, GlobalKind, LlvmVersion, Module, TypeId};

/// What the name of every intrinsic starts with.
pub const PREFIX: &[u8] = b"llvm.";

/// The types that one declaration of an overloaded intrinsic has chosen, in the order of its name's suffixes.
pub type Overloads = SmallVec<[TypeId; 4]>;

/// An intrinsic, as a run of releases has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic {
    stem: &'static str,
    first: LlvmVersion,
    last: LlvmVersion,
    signature: &'static str,
    attributes: &'static str,
}

/// The first components of the names that belong to one target.
const TARGETS: &[&str] = &[
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

impl Intrinsic {
    /// The intrinsic that LLVM 22 takes a function of this name for, such as `llvm.memcpy.p0.p0.i64` or `llvm.memcpy`.
    #[inline]
    pub fn find(name: &[u8]) -> Option<Self> {
        Self::find_in(LlvmVersion::CURRENT, name)
    }

    /// The intrinsic that a release from 7 to 22 takes a function of this name for.
    #[inline]
    pub fn find_in(release: LlvmVersion, name: &[u8]) -> Option<Self> {
        table::find(release, name.strip_prefix(PREFIX)?)
    }

    /// The intrinsic of LLVM 22 with exactly this [stem](Self::stem).
    pub fn named(stem: &str) -> Option<Self> {
        Self::named_in(LlvmVersion::CURRENT, stem)
    }

    /// The intrinsic of a release from 7 to 22 with exactly this [stem](Self::stem).
    pub fn named_in(release: LlvmVersion, stem: &str) -> Option<Self> {
        Self::history(stem).find(|row| row.releases().contains(&release))
    }

    /// Every form that the intrinsic with this [stem](Self::stem) has had since LLVM 7, the oldest first.
    pub fn history(stem: &str) -> impl Iterator<Item = Self> {
        table::rows_from(stem.as_bytes()).take_while(move |row| row.stem == stem)
    }

    /// The name without `llvm.` and without the suffixes for types, such as `memcpy`.
    #[inline]
    pub fn stem(self) -> &'static str {
        self.stem
    }

    /// The releases that have it with this signature. None before 7 is recorded.
    pub fn releases(self) -> std::ops::RangeInclusive<LlvmVersion> {
        self.first..=self.last
    }

    /// The target that it belongs to, as its name spells it, such as `x86` or `amdgcn`.
    pub fn target(self) -> Option<&'static str> {
        self.stem.split('.').next().filter(|first| TARGETS.contains(first))
    }

    /// A declaration with the right name, type and attributes, unless the `overloads` do not fit.
    pub fn declaration(self, module: &Module, overloads: &[TypeId]) -> Option<Global> {
        let ty = self.function_type(module, overloads)?;
        let function = Function { attributes: self.attributes(module, ty), ..Function::default() };
        let name = module.strings.intern(&self.mangle(module, overloads));
        Some(Global::new(name, TypeId::PTR, ty, GlobalKind::Function(function)))
    }

    /// The module's [declaration](Self::declaration), which is added if it has none. It is a linear search.
    pub fn declare(self, module: &mut Module, overloads: &[TypeId]) -> Option<GlobalId> {
        let declaration = self.declaration(module, overloads)?;
        let existing = module.globals.iter().find(|(_, global)| global.name == declaration.name).map(|(id, _)| id);
        Some(existing.unwrap_or_else(|| module.globals.push(declaration)))
    }
}

/// Whether a declaration is an older form of a target's intrinsic that is left for LLVM to upgrade when it loads the
/// module. Its signature, name and calls are then not to be held against LLVM 22's.
pub fn is_left_to_llvm(module: &Module, name: &[u8], function_type: TypeId) -> bool {
    let fits = |intrinsic: Intrinsic| intrinsic.overloads(module, function_type).is_ok();
    let Some(current) = Intrinsic::find(name) else { return false };
    let mut older = (LlvmVersion::OLDEST_WRITTEN.0..LlvmVersion::CURRENT.0).map(LlvmVersion);
    matches!(current.target(), Some("aarch64" | "arm" | "riscv" | "wasm" | "x86"))
        && !fits(current)
        && older
            .any(|release| Intrinsic::find_in(release, name).is_some_and(|old| old.stem != current.stem && fits(old)))
}
