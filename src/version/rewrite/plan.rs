//! Choosing the rules for a module's declarations, and declaring what they call.

use hashbrown::HashMap;

use super::{Rewriter, Rule};
use crate::intrinsics::{Intrinsic, PREFIX};
use crate::ir::metadata::AttachmentKind;
use crate::ir::{
    AttributeListId, CallingConvention, DataLayout, Function, Global, GlobalId, GlobalKind, LlvmVersion, Module,
    StringId, TypeId,
};
use crate::version::Feature;

/// A declaration whose calls may have to be rewritten.
#[derive(Clone, Copy)]
pub(crate) struct Declaration<'a> {
    full_name: &'a [u8],
    /// The name without `llvm.`.
    pub name: &'a [u8],
    pub ty: TypeId,
    pub result: TypeId,
    pub parameters: &'a [TypeId],
}

impl<'a> Declaration<'a> {
    /// The declaration with this name and function type.
    pub fn new(module: &'a Module, name: &'a [u8], ty: TypeId) -> Option<Self> {
        let (result, parameters, _) = module.types.signature(ty)?;
        Some(Declaration { full_name: name, name: name.strip_prefix(PREFIX)?, ty, result, parameters })
    }

    /// The intrinsic that a release takes it for, whatever its type.
    pub fn intrinsic_in(self, release: LlvmVersion) -> Option<Intrinsic> {
        Intrinsic::find_in(release, self.full_name)
    }

    /// Whether the name is `stem`, with or without further dotted components.
    pub fn is(self, stem: &str) -> bool {
        matches!(self.name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]))
    }

    /// Whether it [is](Self::is) any of `stems`.
    pub fn is_any(self, stems: &[&str]) -> bool {
        stems.iter().any(|stem| self.is(stem))
    }

    /// What the first row whose stem it [is](Self::is) holds.
    pub fn look_up<T: Copy>(self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(stem, _)| self.is(stem)).map(|row| row.1)
    }
}

/// A declaration that a rule can call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callee {
    pub id: GlobalId,
    pub ty: TypeId,
}

/// Collects the changes to a module's declarations, which it leaves as they are until [`Plan::commit`].
pub(crate) struct Planner<'a> {
    pub module: &'a Module,
    /// The release whose intrinsics are declared.
    pub release: LlvmVersion,
    /// The declarations that are right for the release.
    callees: HashMap<StringId, Callee>,
    layout: std::cell::OnceCell<Option<DataLayout>>,
    plan: Plan,
}

/// The changes that a [`Planner`] has collected.
#[derive(Default)]
pub(crate) struct Plan {
    /// Each with whether it stays if nothing uses it.
    added: Vec<(Global, bool)>,
    attributes: Vec<(GlobalId, AttributeListId)>,
    attachment_kinds: Vec<StringId>,
    rewriter: Rewriter,
}

impl<'a> Planner<'a> {
    pub fn new(module: &'a Module, release: LlvmVersion) -> Self {
        Planner { module, release, callees: HashMap::new(), layout: Default::default(), plan: Plan::default() }
    }

    /// The module's data layout, unless it is malformed.
    pub fn layout(&self) -> Option<&DataLayout> {
        self.layout.get_or_init(|| DataLayout::parse(&self.module.data_layout).ok()).as_ref()
    }

    /// Lets rules call a declaration that is already right.
    pub fn offer(&mut self, id: GlobalId) {
        let global = &self.module.globals[id];
        self.callees.insert(global.name, Callee { id, ty: global.value_type });
    }

    /// Replaces the attributes of a declaration.
    pub fn set_attributes(&mut self, id: GlobalId, attributes: AttributeListId) {
        self.plan.attributes.push((id, attributes));
    }

    /// Declares an intrinsic if a rule comes to call it, unless the release has none of this stem and type.
    pub fn callee(&mut self, stem: &str, result: TypeId, parameters: &[TypeId]) -> Option<Callee> {
        self.callee_of_type(stem, self.module.types.function(result, parameters, false))
    }

    /// As [`Self::callee`], for a whole function type.
    pub fn callee_of_type(&mut self, stem: &str, ty: TypeId) -> Option<Callee> {
        let module = self.module;
        let intrinsic = Intrinsic::named_in(self.release, stem)?;
        let overloads = intrinsic.overloads(module, ty).ok()?;
        let mut global = intrinsic.declaration(module, &overloads)?;
        if intrinsic.has_unnamed_type(module, &overloads) {
            let stem = &module.strings[global.name];
            let numbered =
                (0..).map(|number: u32| module.strings.intern(&[stem, format!(".{number}").as_bytes()].concat()));
            global.name =
                numbered.into_iter().find(|name| self.callees.get(name).is_none_or(|known| known.ty == ty))?;
        }
        global.ty = module.types.pointer(
            self.layout()
                .filter(|_| self.release.has(Feature::FunctionAddressSpaces))
                .map_or(0, |layout| layout.program_address_space),
        );
        let callee = self.callees.entry(global.name).or_insert_with(|| {
            self.plan.added.push((global, false));
            Callee { id: GlobalId::new(module.globals.id_bound() + self.plan.added.len() - 1), ty }
        });
        Some(*callee).filter(|callee| callee.ty == ty)
    }

    /// Declares a function of the C library if a rule comes to call it, unless the module means another by its name.
    pub fn library_function(&mut self, name: &str, result: TypeId, parameters: &[TypeId]) -> Option<Callee> {
        let (module, ty) = (self.module, self.module.types.function(result, parameters, false));
        if let Some(id) = module.find_global(name.as_bytes()) {
            let global = &module.globals[id];
            return (global.value_type == ty && !global.linkage.is_local()).then_some(Callee { id, ty });
        }
        let name = module.strings.intern(name.as_bytes());
        Some(*self.callees.entry(name).or_insert_with(|| {
            self.plan
                .added
                .push((Global::new(name, TypeId::PTR, ty, GlobalKind::Function(Function::default())), false));
            Callee { id: GlobalId::new(module.globals.id_bound() + self.plan.added.len() - 1), ty }
        }))
    }

    /// As [`Self::callee`], for the one that takes a declaration's place, and so stays even if nothing calls it.
    pub fn successor(&mut self, stem: &str, result: TypeId, parameters: &[TypeId]) -> Option<Callee> {
        self.successor_of_type(stem, self.module.types.function(result, parameters, false))
    }

    /// As [`Self::successor`], for a whole function type.
    pub fn successor_of_type(&mut self, stem: &str, ty: TypeId) -> Option<Callee> {
        let callee = self.callee_of_type(stem, ty)?;
        if let Some((_, stays)) = self.added(callee) {
            *stays = true;
        }
        Some(callee)
    }

    /// Sets the calling convention of a declaration, unless the module had it before.
    pub fn set_calling_convention(&mut self, callee: Callee, convention: CallingConvention) {
        if let Some(function) = self.added(callee).and_then(|(global, _)| global.as_function_mut()) {
            function.calling_convention = convention;
        }
    }

    fn added(&mut self, callee: Callee) -> Option<&mut (Global, bool)> {
        self.plan.added.get_mut(callee.id.index().checked_sub(self.module.globals.id_bound())?)
    }

    /// A kind of attachment that a rule can use.
    pub fn attachment_kind(&mut self, name: &str) -> AttachmentKind {
        let kind = AttachmentKind::from_name(&self.module.strings, name.as_bytes());
        if let AttachmentKind::Custom(name) = kind {
            self.plan.attachment_kinds.push(name);
        }
        kind
    }

    /// Has `rule` rewrite every call of a declaration, which then leaves the module.
    pub fn retire(&mut self, id: GlobalId, rule: Rule) {
        self.plan.rewriter.retired.push(id);
        self.redirect(id, rule);
    }

    /// Removes a declaration if nothing uses it in the end.
    pub fn remove_if_unused(&mut self, id: GlobalId) {
        self.plan.rewriter.provisional.push(id);
    }

    /// Runs `rule` on the calls of a function that stays.
    pub fn redirect(&mut self, id: GlobalId, rule: Rule) {
        let Rewriter { rules, rule_of, .. } = &mut self.plan.rewriter;
        rule_of.resize(rule_of.len().max(id.index() + 1), None);
        rule_of[id.index()] = Some(rules.len() as u32);
        rules.push((self.module.globals[id].value_type, rule));
    }

    pub fn finish(self) -> Plan {
        self.plan
    }
}

impl Plan {
    /// Changes the declarations, and returns what changes their calls.
    pub fn commit(self, module: &mut Module) -> Rewriter {
        let Plan { added, attributes, attachment_kinds, mut rewriter } = self;
        for (id, attributes) in attributes {
            if let Some(function) = module.globals[id].as_function_mut() {
                function.attributes = attributes;
            }
        }
        if !rewriter.retired.is_empty() {
            let retired: hashbrown::HashSet<_> = rewriter.retired.iter().collect();
            module.globals.retain(|id, _| !retired.contains(&id));
        }
        if !added.is_empty() {
            make_way(module, added.iter().map(|(global, _)| global.name).collect());
        }
        for (global, stays) in added {
            let id = module.globals.push(global);
            if !stays {
                rewriter.provisional.push(id);
            }
        }
        for kind in attachment_kinds {
            if !module.custom_attachment_kinds.contains(&kind) {
                module.custom_attachment_kinds.push(kind);
            }
        }
        rewriter
    }
}

/// Renames the globals that have one of `names` without being that intrinsic.
fn make_way(module: &mut Module, names: hashbrown::HashSet<StringId>) {
    let in_the_way: Vec<_> =
        module.globals.iter().filter(|(_, global)| names.contains(&global.name)).map(|(id, _)| id).collect();
    if in_the_way.is_empty() {
        return;
    }
    let mut taken: hashbrown::HashSet<_> = module.globals.iter().map(|(_, global)| global.name).chain(names).collect();
    for id in in_the_way {
        let name = &mut module.globals[id].name;
        while !taken.insert(*name) {
            *name = module.strings.intern(&[&module.strings[*name], b".renamed"].concat());
        }
    }
}
