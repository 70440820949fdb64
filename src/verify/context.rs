//! What all checks of a module share: tables that are filled once, and then only read.

use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::attributes::AttributeFacts;
use super::constants::FaultyConstants;
use super::debug_info::Graph;
use super::intrinsics::Declaration;
use super::types::TypeFacts;
use super::{Checked, globals};
use crate::intrinsics::PREFIX;
use crate::ir::metadata::{FixedKind, Metadata, NodeId};
use crate::ir::{
    Arch, AttributeListId, ConstantKind, DataLayout, Global, GlobalId, Module, StringId, TypeId, Value, ValueKind,
};
use crate::text::print::Describer;

pub(super) struct Context<'a> {
    pub module: &'a Module,
    pub layout: DataLayout,
    pub arch: Arch,
    pub types: TypeFacts,
    pub attributes: AttributeFacts,
    pub globals: Vec<GlobalFacts>,
    pub constants: FaultyConstants,
    pub graph: Graph<'a>,
    /// How many allocas each function passes to `llvm.localescape`.
    pub escaped_counts: OnceLock<HashMap<GlobalId, usize>>,
    has_semantic_interposition: bool,
    by_name: OnceLock<HashMap<StringId, GlobalId>>,
    pub describer: Describer<'a>,
}

/// What the users of a global need to know, packed so that they need not visit it.
pub(super) struct GlobalFacts {
    pub ty: TypeId,
    pub value_type: TypeId,
    /// Only a function has them.
    pub attributes: Option<AttributeListId>,
    pub role: Role,
}

pub(super) enum Role {
    Plain,
    /// It is no longer part of the module.
    Removed,
    /// `llvm.used` or another list that only LLVM reads.
    SpecialList,
    /// A function whose name starts with `llvm.`, whether or not LLVM knows it.
    Intrinsic(Box<Declaration>),
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, layout: DataLayout) -> Self {
        let tables = || {
            let globals = global_facts(module);
            let constants = FaultyConstants::new(module, &layout, &globals);
            (TypeFacts::new(module, &layout), AttributeFacts::new(module), globals, constants)
        };
        let ((types, attributes, globals, constants), graph) = rayon::join(tables, || Graph::new(module));
        Context {
            module,
            layout,
            arch: module.triple().arch(),
            types,
            attributes,
            globals,
            constants,
            graph,
            escaped_counts: OnceLock::new(),
            has_semantic_interposition: module.integer_flag(b"SemanticInterposition").is_some_and(|flag| flag != 0),
            by_name: OnceLock::new(),
            describer: Describer::new(module),
        }
    }

    /// The declaration that `value` is, if it is a function whose name starts with `llvm.`.
    #[inline]
    pub fn intrinsic(&self, value: Value) -> Option<&Declaration> {
        match &self.globals[value.as_global()?.index()].role {
            Role::Intrinsic(declaration) => Some(declaration),
            _ => None,
        }
    }

    /// The global that `value` is.
    pub fn global(&self, value: Value) -> Option<&'a Global> {
        value.as_global().map(|id| &self.module.globals[id])
    }

    pub fn find_global(&self, name: &[u8]) -> Option<&'a Global> {
        let globals = &self.module.globals;
        let by_name = self.by_name.get_or_init(|| globals.iter().map(|(id, global)| (global.name, id)).collect());
        by_name.get(&self.module.strings.find(name).filter(|name| !name.is_empty())?).map(|&id| &globals[id])
    }

    /// Whether another definition may take the place of this one when the program is linked or loaded.
    pub fn is_interposable(&self, global: &Global) -> bool {
        global.linkage.is_interposable() || (self.has_semantic_interposition && !global.dso_local)
    }

    /// Checks a use of a constant or a global, other than as a callee.
    #[inline]
    pub fn check_constant(&self, value: Value) -> Checked {
        match value.kind() {
            ValueKind::Global(id) => super::constants::check_global_use(self.module, &self.globals, id),
            ValueKind::Constant(id) => self.constants.check(id),
            _ => Ok(()),
        }
    }

    #[cold]
    pub fn type_name(&self, ty: TypeId) -> String {
        self.describer.ty(ty)
    }
}

/// Shorthands for taking constants and metadata apart.
impl<'a> Context<'a> {
    pub fn constant_kind(&self, value: Value) -> Option<ConstantKind> {
        self.module.constant(value).map(|constant| constant.kind)
    }

    /// Whether `value` is a scalar integer constant, of any width.
    pub fn is_integer(&self, value: Value) -> bool {
        self.module.constant(value).is_some_and(|constant| {
            matches!(constant.kind, ConstantKind::Number(_)) && self.module.types.integer_bits(constant.ty).is_some()
        })
    }

    /// The operands of a node. Other metadata has none.
    #[inline]
    pub fn operands(&self, metadata: Metadata) -> &'a [Metadata] {
        self.module.nodes.resolve(metadata).map_or(&[], |node| node.operands())
    }

    pub fn string(&self, metadata: Metadata) -> Option<&'a [u8]> {
        metadata.as_string().map(|id| &self.module.strings[id])
    }

    /// The integer constant that `metadata` wraps.
    pub fn integer(&self, metadata: Metadata) -> Option<Value> {
        metadata.as_constant().filter(|&value| self.is_integer(value))
    }

    /// The number that `metadata` wraps, or the greatest one if it is wider.
    pub fn number(&self, metadata: Metadata) -> Option<u64> {
        self.integer(metadata).map(|value| self.module.as_u64(value).unwrap_or(u64::MAX))
    }
}

fn global_facts(module: &Module) -> Vec<GlobalFacts> {
    let mut is_present = vec![false; module.globals.id_bound()];
    module.globals.order.iter().for_each(|id| is_present[id.index()] = true);
    let facts = is_present.par_iter().enumerate().with_min_len(1024).map(|(index, &is_present)| {
        let global = &module.globals[GlobalId::new(index)];
        let name = &module.strings[global.name];
        let attributes = global.as_function().map(|function| function.attributes);
        let role = match attributes {
            _ if !is_present => Role::Removed,
            _ if !name.starts_with(PREFIX) => Role::Plain,
            Some(_) => Role::Intrinsic(Box::new(Declaration::new(module, name, global.value_type))),
            None if global.as_variable().is_some() && globals::is_special_list(name) => Role::SpecialList,
            None => Role::Plain,
        };
        GlobalFacts { ty: global.ty, value_type: global.value_type, attributes, role }
    });
    facts.collect()
}

/// What one thread has found to be right already, so that it does not check it again.
#[derive(Default)]
pub(super) struct Memo {
    passed: HashSet<Subject>,
    /// Whether each type-based alias analysis node is a scalar type.
    pub scalar_types: HashMap<NodeId, bool>,
}

/// Something that many instructions or functions share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    /// The attributes of a function or a call, with its type.
    Attributes(AttributeListId, TypeId, super::attributes::Callee),
    /// The attributes of the function itself, as far as they do not depend on its type.
    FunctionAttributes(crate::ir::AttributeSetId),
    /// An attachment, with the type that it has to fit, if any.
    Attachment(FixedKind, Metadata, TypeId),
    /// An attachment that may hold no source location.
    WithoutLocations(Metadata),
}

impl Memo {
    /// Runs `check` unless `subject` has passed it before.
    #[inline]
    pub fn once(&mut self, subject: Subject, check: impl FnOnce(&mut Self) -> Checked) -> Checked {
        if !self.passed.contains(&subject) {
            check(self)?;
            self.passed.insert(subject);
        }
        Ok(())
    }
}
