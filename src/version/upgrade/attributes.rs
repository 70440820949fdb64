//! Attributes that have been renamed, have moved elsewhere, or are no longer allowed where old bitcode has them.

use hashbrown::HashSet;

use crate::intrinsics::PREFIX;
use crate::ir::metadata::{Attachment, AttachmentKind};
use crate::ir::{
    AtomicRmwOp, Attribute, AttributeIndex, AttributeKind, AttributeListId, AttributeSetId, Body, Global, GlobalId,
    InstructionId, Module, Op, TypeId,
};

const KEEP_FRAME_POINTER: &str = "no-frame-pointer-elim";
const KEEP_FRAME_POINTER_IN_NON_LEAVES: &str = "no-frame-pointer-elim-non-leaf";
const NULL_IS_VALID: &str = "null-pointer-is-valid";
const IMPLICIT_SECTION: &str = "implicit-section-name";
const UNSAFE_ATOMICS: &str = "amdgpu-unsafe-fp-atomics";
/// What a floating-point `atomicrmw` says in place of [`UNSAFE_ATOMICS`].
const UNSAFE_ATOMIC_KINDS: [&str; 3] =
    ["amdgpu.no.fine.grained.host.memory", "amdgpu.no.remote.memory.access", "amdgpu.ignore.denormal.mode"];

/// The string attributes of a function, as they are being changed.
pub(crate) struct FunctionStrings<'a> {
    module: &'a Module,
    pub list: AttributeListId,
}

impl<'a> FunctionStrings<'a> {
    pub fn new(module: &'a Module, list: AttributeListId) -> Self {
        FunctionStrings { module, list }
    }

    /// Runs `edit` on each function of a module.
    pub fn edit_all(module: &mut Module, mut edit: impl FnMut(&Global, &mut FunctionStrings<'_>)) {
        update_functions(module, |module, id, list| {
            let mut strings = FunctionStrings::new(module, list);
            edit(&module.globals[id], &mut strings);
            strings.list
        });
    }

    pub fn get(&self, key: &str) -> Option<&'a [u8]> {
        let Module { attributes, strings, .. } = self.module;
        attributes.find_string(strings, attributes.set_at(self.list, AttributeIndex::Function), key.as_bytes())
    }

    pub fn set(&mut self, key: &str, value: &[u8]) {
        let strings = &self.module.strings;
        let attribute = Attribute::String { key: strings.intern(key.as_bytes()), value: strings.intern(value) };
        self.edit(|set| set.push(attribute));
    }

    /// Sets an attribute that the function does not have.
    pub fn set_default(&mut self, key: &str, value: &str) {
        if self.get(key).is_none() {
            self.set(key, value.as_bytes());
        }
    }

    /// Removes an attribute, and returns its value.
    pub fn remove(&mut self, key: &str) -> Option<&'a [u8]> {
        let (value, removed) = (self.get(key)?, self.module.strings.find(key.as_bytes())?);
        self.edit(|set| set.retain(|attribute| !matches!(*attribute, Attribute::String { key, .. } if key == removed)));
        Some(value)
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Vec<Attribute>)) {
        self.list = self.module.attributes.edit(&self.module.strings, self.list, AttributeIndex::Function, edit);
    }
}

/// Replaces each function's attributes by what `change` makes of them.
fn update_functions(
    module: &mut Module,
    mut change: impl FnMut(&Module, GlobalId, AttributeListId) -> AttributeListId,
) {
    for position in 0..module.globals.order.len() {
        let id = module.globals.order[position];
        let list = module.globals[id].as_function().map(|function| change(module, id, function.attributes));
        if let (Some(list), Some(function)) = (list, module.globals[id].as_function_mut()) {
            function.attributes = list;
        }
    }
}

/// What is left to do to the attributes in the bodies.
pub(super) struct BodyUpgrades {
    /// For each list, the one with today's keys. It is empty if none has old ones.
    renamed: Vec<AttributeListId>,
    has_strict_fp: bool,
    drops_misfits: bool,
    with_unsafe_atomics: HashSet<GlobalId>,
}

/// Upgrades the attributes of the functions. With `drops_misfits`, those that do not fit their type are removed.
pub(super) fn upgrade(module: &mut Module, drops_misfits: bool) -> BodyUpgrades {
    // The sets are few, and show at once that there is nothing to do.
    let sets = (0..module.attributes.set_id_bound()).map(AttributeSetId::new);
    let is_used = |key: &str| {
        let is_key = |id| move |attribute: &Attribute| matches!(*attribute, Attribute::String { key, .. } if key == id);
        module
            .strings
            .find(key.as_bytes())
            .is_some_and(|id| sets.clone().any(|set| module.attributes.get(set).iter().any(is_key(id))))
    };
    let has_old_keys = [KEEP_FRAME_POINTER, KEEP_FRAME_POINTER_IN_NON_LEAVES, NULL_IS_VALID].into_iter().any(is_used);
    let has_moved_keys = is_used(IMPLICIT_SECTION) || is_used(UNSAFE_ATOMICS);
    let lists = (0..if has_old_keys { module.attributes.list_id_bound() } else { 0 }).map(AttributeListId::new);
    let mut upgrades = BodyUpgrades {
        has_strict_fp: sets.clone().any(|set| module.attributes.find(set, AttributeKind::StrictFP).is_some()),
        renamed: lists.map(|list| with_new_keys(module, list)).collect(),
        drops_misfits,
        with_unsafe_atomics: HashSet::new(),
    };
    if has_old_keys || drops_misfits {
        update_functions(module, |module, id, list| {
            let types = module.types.get(module.globals[id].value_type).parts;
            upgrades.upgraded(module, list, |position| types.get(position).copied())
        });
    }
    if has_moved_keys {
        upgrades.move_keys(module);
    }
    upgrades
}

fn with_new_keys(module: &Module, list: AttributeListId) -> AttributeListId {
    let mut strings = FunctionStrings::new(module, list);
    match (strings.remove(KEEP_FRAME_POINTER), strings.remove(KEEP_FRAME_POINTER_IN_NON_LEAVES)) {
        (Some(b"true"), _) => strings.set("frame-pointer", b"all"),
        (_, Some(_)) => strings.set("frame-pointer", b"non-leaf"),
        (Some(_), None) => strings.set("frame-pointer", b"none"),
        (None, None) => {}
    }
    if strings.remove(NULL_IS_VALID) == Some(b"true") {
        strings.edit(|set| set.push(Attribute::Flag(AttributeKind::NullPointerIsValid)));
    }
    strings.list
}

impl BodyUpgrades {
    /// Takes the attributes that are now said in another way off the functions.
    fn move_keys(&mut self, module: &mut Module) {
        let mut sections = Vec::new();
        update_functions(module, |module, id, list| {
            let mut strings = FunctionStrings::new(module, list);
            sections.extend(strings.remove(IMPLICIT_SECTION).map(|section| (id, module.strings.intern(section))));
            if !module.globals[id].is_declaration() && strings.remove(UNSAFE_ATOMICS) == Some(b"true") {
                self.with_unsafe_atomics.insert(id);
            }
            strings.list
        });
        sections.into_iter().for_each(|(id, section)| module.globals[id].section = section);
        for kind in UNSAFE_ATOMIC_KINDS.iter().filter(|_| !self.with_unsafe_atomics.is_empty()) {
            let kind = module.strings.intern(kind.as_bytes());
            if !module.custom_attachment_kinds.contains(&kind) {
                module.custom_attachment_kinds.push(kind);
            }
        }
    }

    /// Upgrades a list. `type_at` gives the type of the result, and then of each parameter.
    fn upgraded(
        &self,
        module: &Module,
        list: AttributeListId,
        type_at: impl Fn(usize) -> Option<TypeId>,
    ) -> AttributeListId {
        let mut list = self.renamed.get(list.index()).copied().unwrap_or(list);
        if !self.drops_misfits {
            return list;
        }
        for (position, &set) in module.attributes.sets(list).iter().enumerate().skip(1) {
            let Some(ty) = (set != AttributeSetId::EMPTY).then(|| type_at(position - 1)).flatten() else { continue };
            let fits = |attribute: &Attribute| module.attribute_fits(*attribute, ty);
            if !module.attributes.get(set).iter().all(fits) {
                list = module
                    .attributes
                    .edit(&module.strings, list, AttributeIndex::from_position(position), |set| set.retain(fits));
            }
        }
        list
    }

    /// Upgrades the attributes of a body's calls, and marks its atomics as its function's attribute did.
    pub fn apply(&self, module: &Module, function: GlobalId, body: &mut Body) {
        let is_strict = |list| module.attributes.has(list, AttributeIndex::Function, AttributeKind::StrictFP);
        let is_lax =
            self.has_strict_fp && module.globals[function].as_function().is_some_and(|own| !is_strict(own.attributes));
        if is_lax || self.drops_misfits || !self.renamed.is_empty() {
            for id in (0..body.instructions.len()).map(InstructionId::new) {
                let Op::Call(mut call) = body[id].op else { continue };
                if call.attributes == AttributeListId::EMPTY {
                    continue;
                }
                let operands = body.call_operands(&body[id]);
                call.attributes = self.upgraded(module, call.attributes, |position| match position.checked_sub(1) {
                    Some(index) => operands.arguments.get(index).map(|&argument| body.type_of(module, argument)),
                    None => Some(body[id].ty),
                });
                // Before LLVM 10, `strictfp` on a call alone kept it from being folded, as `nobuiltin` does.
                let name = operands.callee.as_global().and_then(|callee| module.name_of(callee).strip_prefix(PREFIX));
                if is_lax
                    && is_strict(call.attributes)
                    && !name.is_some_and(|name| name.starts_with(b"experimental.constrained."))
                {
                    call.attributes =
                        module.attributes.edit(&module.strings, call.attributes, AttributeIndex::Function, |set| {
                            set.retain(|attribute| attribute.kind() != Some(AttributeKind::StrictFP));
                            set.push(Attribute::Flag(AttributeKind::NoBuiltin));
                        });
                }
                body[id].op = Op::Call(call);
            }
        }
        if self.with_unsafe_atomics.contains(&function) {
            mark_unsafe_atomics(module, body);
        }
    }
}

fn mark_unsafe_atomics(module: &Module, body: &mut Body) {
    use AtomicRmwOp::{FAdd, FMax, FMaximum, FMin, FMinimum, FSub};
    let kinds = UNSAFE_ATOMIC_KINDS.map(|name| AttachmentKind::from_name(&module.strings, name.as_bytes()));
    let is_float = |op| matches!(op, Op::AtomicRmw { op: FAdd | FSub | FMax | FMin | FMaximum | FMinimum, .. });
    body.attachments
        .retain(|(id, attachment)| !(is_float(body.instructions[id.index()].op) && kinds.contains(&attachment.kind)));
    for (index, _) in body.instructions.iter().enumerate().filter(|(_, instruction)| is_float(instruction.op)) {
        let node = module.nodes.tuple(&[]);
        body.attachments.extend(kinds.map(|kind| (InstructionId::new(index), Attachment { kind, node })));
    }
    body.attachments.sort_by_key(|(id, _)| *id);
}
