//! Taking some definitions out of a module, or removing them from it, as llvm-extract does.

use bitweld_ir::demangle::{self, Demangled};
use bitweld_ir::ir::metadata::Metadata;
use bitweld_ir::ir::metadata::schema::compile_unit;
use bitweld_ir::ir::{ConstantKind, Global, GlobalId, GlobalKind, Linkage, Module, Op, Value, Visibility};
use bitweld_ir::{Error, Escaped, Result, bail, symbols, transform};
use hashbrown::HashSet;

use crate::liveness::{Liveness, values_needed_by};

/// The kinds of global that can be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A function.
    Function,
    /// A variable.
    Variable,
    /// An alias or an ifunc.
    Alias,
}

impl Kind {
    fn of(global: &Global) -> Self {
        match global.kind {
            GlobalKind::Function(_) => Kind::Function,
            GlobalKind::Variable(_) => Kind::Variable,
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => Kind::Alias,
        }
    }

    fn noun(self) -> &'static str {
        ["function", "variable", "alias"][self as usize]
    }
}

fn names_of_kind(module: &Module, kind: Kind) -> impl Iterator<Item = (GlobalId, &[u8])> {
    module.globals.iter().filter(move |(_, global)| Kind::of(global) == kind).map(|(id, _)| (id, module.name_of(id)))
}

/// The global with this name, or else those that have it once demangled. It is an error if there is none.
pub fn find(module: &Module, kind: Kind, name: &[u8]) -> Result<Vec<GlobalId>> {
    let exact = module.find_global(name);
    if let Some(id) = exact.filter(|&id| Kind::of(&module.globals[id]) == kind) {
        return Ok(vec![id]);
    }
    let all: Vec<_> = names_of_kind(module, kind).collect();
    let found = demangle::filter(&all, |global| global.1, name);
    if !found.is_empty() {
        return Ok(found.into_iter().map(|global| global.0).collect());
    }
    let hint = match exact {
        Some(id) => {
            Some(format!("; it has a {} of that name", Kind::of(&module.globals[id]).noun()).replace(" a a", " an a"))
        }
        None => {
            demangle::suggest(name, all.iter().map(|global| global.1)).map(|name| format!("; did you mean '{name}'?"))
        }
    };
    Err(Error::new(format!("it has no {} '{}'{}", kind.noun(), Escaped(name), hint.unwrap_or_default()))
        .in_file(&module.name))
}

/// The globals whose names `matches` accepts. It is an error, which mentions `pattern`, if there is none.
pub fn find_matching(
    module: &Module,
    kind: Kind,
    pattern: &str,
    matches: impl Fn(&[u8]) -> bool,
) -> Result<Vec<GlobalId>> {
    let found: Vec<_> = names_of_kind(module, kind).filter(|(_, name)| matches(name)).map(|(id, _)| id).collect();
    if found.is_empty() {
        return Err(
            Error::new(format!("no {} matches '{}'", kind.noun(), Escaped(pattern.as_bytes()))).in_file(&module.name)
        );
    }
    Ok(found)
}

/// How to [`extract`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtractOptions {
    /// Removes the chosen definitions, and keeps the others.
    pub delete: bool,
    /// Also chooses the functions that chosen ones call, and so on.
    pub recursive: bool,
    /// Keeps the values of constant variables.
    pub keep_constants: bool,
    /// The result is only to be read: its definitions keep their linkage, and its compile units list nothing.
    pub for_display: bool,
}

/// Leaves only the `chosen` definitions in `module`, and makes them visible to the rest. Only their bodies are loaded.
///
/// What cannot do without another definition brings it along: an alias its target, a `blockaddress` its function.
pub fn extract(module: &mut Module, chosen: &[GlobalId], options: ExtractOptions) -> Result<()> {
    let mut is_chosen = vec![false; module.globals.id_bound()];
    reach(module, chosen.to_vec(), &mut is_chosen, |module, global| {
        if options.recursive { callees(module, global) } else { Vec::new() }
    })?;
    let bases = symbols::base_objects(module);
    let is_wanted = |&id: &GlobalId| {
        let is_constant = module.globals[id].as_variable().is_some_and(|variable| variable.is_constant);
        let has_lost_target = options.delete && bases[id.index()].is_some_and(|base| is_chosen[base.index()]);
        (is_chosen[id.index()] != options.delete && !has_lost_target) || (options.keep_constants && is_constant)
    };
    let wanted: Vec<_> = module.globals.order.iter().copied().filter(is_wanted).collect();
    let (mut is_kept, mut seen) = (vec![false; is_chosen.len()], HashSet::new());
    reach(module, wanted, &mut is_kept, |module, global| inseparable(module, global, &mut seen))?;

    for id in module.globals.order.clone() {
        let global = &module.globals[id];
        if options.delete && is_chosen[id.index()] && is_kept[id.index()] && global.as_function().is_some() {
            bail!(
                "cannot delete '{}': a block of it has its address taken, or it resolves an ifunc",
                Demangled(module.name_of(id))
            );
        }
        // As in LLVM, the declaration that stands in for an alias has none of its properties.
        let was_local = global.linkage.is_local() && (is_kept[id.index()] || Kind::of(global) != Kind::Alias);
        if !is_kept[id.index()] && !global.is_declaration() {
            let mut global = std::mem::replace(&mut module.globals[id], placeholder());
            transform::make_declaration(module, &mut global);
            module.globals[id] = global;
        }
        if !(options.for_display && is_kept[id.index()]) {
            make_visible(&mut module.globals[id], was_local);
        }
    }
    module.materialize_all()?;
    if !options.delete {
        (module.inline_asm, module.assembly_properties) = Default::default();
    }
    if options.for_display {
        empty_compile_units(module);
    }
    let is_root = |global: &Global| {
        !global.is_declaration() && (options.delete || options.for_display || !global.is_declaration_for_linker())
    };
    let roots = module.globals.iter().filter(|(_, global)| is_root(global)).map(|(id, _)| id);
    Liveness::new(module, roots).remove_dead(module);
    transform::strip_dead_debug_info(module);
    (module.summary, module.hash) = (None, None);
    Ok(())
}

fn placeholder() -> Global {
    use bitweld_ir::ir::{StringId, TypeId, Variable};
    Global::new(StringId::EMPTY, TypeId::PTR, TypeId::I8, GlobalKind::Variable(Variable::default()))
}

/// Marks `wave` and all that `next` leads to from there, loading their bodies.
fn reach(
    module: &mut Module,
    mut wave: Vec<GlobalId>,
    is_reached: &mut [bool],
    mut next: impl FnMut(&Module, &Global) -> Vec<GlobalId>,
) -> Result<()> {
    while !wave.is_empty() {
        wave.retain(|id| !std::mem::replace(&mut is_reached[id.index()], true));
        module.materialize(&wave)?;
        wave = wave.iter().flat_map(|&id| next(module, &module.globals[id])).collect();
    }
    Ok(())
}

fn callees(module: &Module, global: &Global) -> Vec<GlobalId> {
    let Some(body) = global.body() else { return Vec::new() };
    let calls = body.instructions.iter().filter(|instruction| matches!(instruction.op, Op::Call(_)));
    let callees = calls.filter_map(|call| body.operands(call)[0].as_global());
    callees.filter(|&id| module.globals[id].as_function().is_some() && !module.globals[id].is_declaration()).collect()
}

/// The definitions that `global` would be invalid or wrong without.
fn inseparable(module: &Module, global: &Global, seen: &mut HashSet<(Value, bool)>) -> Vec<GlobalId> {
    let is_alias = Kind::of(global) == Kind::Alias;
    let (mut stack, mut found) = (values_needed_by(module, global), Vec::new());
    while let Some(value) = stack.pop() {
        match module.constant(value) {
            None => found.extend(value.as_global().filter(|_| is_alias)),
            Some(constant) if matches!(constant.kind, ConstantKind::BlockAddress(_)) => {
                found.extend(constant.operands[0].as_global())
            }
            Some(constant) if seen.insert((value, is_alias)) => stack.extend(constant.operands),
            Some(_) => {}
        }
    }
    found
}

/// Lets the two halves of a module refer to each other.
fn make_visible(global: &mut Global, was_local: bool) {
    global.linkage = match global.linkage {
        _ if was_local => Linkage::External,
        Linkage::LinkOnce => Linkage::Weak,
        Linkage::LinkOnceOdr => Linkage::WeakOdr,
        linkage => linkage,
    };
    if was_local {
        (global.visibility, global.dso_local) = (Visibility::Hidden, true);
    }
}

fn empty_compile_units(module: &Module) {
    for id in module.named_metadata_operands(b"llvm.dbg.cu").iter().filter_map(|unit| unit.as_node()) {
        let mut unit = module.nodes.get(id).to_builder();
        let lists = [
            compile_unit::ENUMS,
            compile_unit::RETAINED_TYPES,
            compile_unit::GLOBALS,
            compile_unit::IMPORTS,
            compile_unit::MACROS,
        ];
        if unit.node().kind == lists[0].kind {
            lists.into_iter().for_each(|list| unit.set_operand(list, Metadata::NULL));
            module.nodes.writer().set(id, unit.node());
        }
    }
}
