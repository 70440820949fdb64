//! A module's symbol table as a linker sees it: the names that its object file would have, and how each one binds.

mod assembly;
pub mod listing;
mod mangle;
mod native;

use crate::ir::{
    BinaryOp, ConstantKind, Global, GlobalId, GlobalKind, Linkage, Module, Op, StringId, Value, Visibility,
};

pub use assembly::symbol_versions;

bitflags::bitflags! {
    /// How a symbol binds, and what it names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SymbolFlags: u8 {
        /// Another module has to define it.
        const UNDEFINED = 1;
        /// Other modules see it.
        const GLOBAL = 1 << 1;
        /// Another definition may replace it, or if it is undefined there need not be one.
        const WEAK = 1 << 2;
        /// A tentative definition.
        const COMMON = 1 << 3;
        /// A definition that is not seen outside the linked image.
        const HIDDEN = 1 << 4;
        /// It names code.
        const EXECUTABLE = 1 << 5;
        /// It names a constant variable.
        const CONSTANT = 1 << 6;
        /// It never reaches an object file's symbol table: it is private, or LLVM's own.
        const IR_ONLY = 1 << 7;
    }
}

/// A symbol of a module.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// The name in an object file, with the target's prefixes and suffixes.
    pub name: StringId,
    /// What it stands for, unless only the module's assembly names it.
    pub global: Option<GlobalId>,
    /// How it binds.
    pub flags: SymbolFlags,
}

impl Symbol {
    /// The letter by which `nm` classifies the symbol.
    pub fn nm_letter(&self, module: &Module) -> char {
        let has = |flag| self.flags.contains(flag);
        match () {
            () if has(SymbolFlags::WEAK | SymbolFlags::UNDEFINED) => 'w',
            () if has(SymbolFlags::WEAK) => 'W',
            () if has(SymbolFlags::UNDEFINED) => 'U',
            () if has(SymbolFlags::COMMON) => 'C',
            () => {
                let is_literal = has(SymbolFlags::CONSTANT) && module.triple().is_darwin();
                let data = if is_literal { 's' } else { 'd' };
                let letter = if has(SymbolFlags::EXECUTABLE) { 't' } else { data };
                if has(SymbolFlags::GLOBAL) { letter.to_ascii_uppercase() } else { letter }
            }
        }
    }
}

/// Every symbol: those of functions, variables, aliases and ifuncs in that order, and then those of the assembly.
pub fn symbols(module: &Module) -> Vec<Symbol> {
    let (mut mangler, bases) = (mangle::Mangler::new(module), base_objects(module));
    let mut groups: [Vec<GlobalId>; 4] = Default::default();
    for (id, global) in module.globals.iter() {
        let group = match global.kind {
            GlobalKind::Function(_) => 0,
            GlobalKind::Variable(_) => 1,
            GlobalKind::Alias { .. } => 2,
            GlobalKind::IFunc { .. } => 3,
        };
        groups[group].push(id);
    }
    let symbol = |id: GlobalId| {
        let (global, base) = (&module.globals[id], bases[id.index()].map(|base| &module.globals[base]));
        Symbol { name: mangler.name(global, base), global: Some(id), flags: flags(module, global, base) }
    };
    let mut symbols: Vec<_> = groups.into_iter().flatten().map(symbol).collect();
    symbols.extend(assembly::symbols(module, &symbols));
    symbols
}

/// The symbols that the module's assembly defines or uses.
pub fn assembly_symbols(module: &Module) -> Vec<Symbol> {
    assembly::symbols(module, &[])
}

/// The globals that `llvm.used` and `llvm.compiler.used` list.
pub fn used(module: &Module) -> impl Iterator<Item = GlobalId> {
    let lists = [&b"llvm.used"[..], b"llvm.compiler.used"].into_iter().filter_map(|name| module.find_global(name));
    let entries = lists.flat_map(|list| module.globals[list].operands()).filter_map(|list| module.constant(list));
    entries.flat_map(|list| list.operands).filter_map(|&entry| module.strip_pointer_casts(entry).as_global())
}

fn flags(module: &Module, global: &Global, base: Option<&Global>) -> SymbolFlags {
    let (linkage, is_undefined) = (global.linkage, global.is_declaration_for_linker());
    let is_llvms = module.strings[global.name].starts_with(b"llvm.")
        || (global.as_variable().is_some() && &module.strings[global.section] == b"llvm.metadata");
    let is_code = base.is_some_and(|base| matches!(base.kind, GlobalKind::Function(_) | GlobalKind::IFunc { .. }));
    let mut flags = SymbolFlags::empty();
    flags.set(SymbolFlags::UNDEFINED, is_undefined);
    flags.set(SymbolFlags::GLOBAL, !linkage.is_local());
    flags.set(SymbolFlags::WEAK, linkage.is_weak_for_linker() && linkage != Linkage::Common);
    flags.set(SymbolFlags::COMMON, linkage == Linkage::Common);
    flags.set(SymbolFlags::HIDDEN, !is_undefined && !linkage.is_local() && global.visibility == Visibility::Hidden);
    flags.set(SymbolFlags::EXECUTABLE, is_code);
    flags.set(SymbolFlags::CONSTANT, global.as_variable().is_some_and(|variable| variable.is_constant));
    flags.set(SymbolFlags::IR_ONLY, linkage == Linkage::Private || is_llvms);
    flags
}

/// For each global, by id, the variable, function or ifunc that it is, or that it leads to as an alias.
pub fn base_objects(module: &Module) -> Vec<Option<GlobalId>> {
    let mut bases = vec![None; module.globals.id_bound()];
    let mut is_settled = vec![false; bases.len()];
    let mut chain = Vec::new();
    for (start, _) in module.globals.iter() {
        let mut next = Some(start);
        // A circle of aliases meets one that is marked as settled and has no base.
        let base = loop {
            let Some(id) = next else { break None };
            if std::mem::replace(&mut is_settled[id.index()], true) {
                break bases[id.index()];
            }
            chain.push(id);
            let GlobalKind::Alias { aliasee } = module.globals[id].kind else { break Some(id) };
            next = underlying_global(module, aliasee);
        };
        chain.drain(..).for_each(|id| bases[id.index()] = base);
    }
    bases
}

/// The global that a constant address is at an offset from.
pub fn underlying_global(module: &Module, mut value: Value) -> Option<GlobalId> {
    while let Some(constant) = module.constant(value) {
        let ConstantKind::Expression { op, .. } = constant.kind else { return None };
        value = match (op, constant.operands) {
            (Op::Binary(BinaryOp::Add), &[left, right]) if module.as_u64(left).is_some() => right,
            (Op::Cast(_) | Op::GetElementPtr { .. } | Op::Binary(BinaryOp::Add | BinaryOp::Sub), &[base, ..]) => base,
            _ => return None,
        };
    }
    value.as_global()
}
