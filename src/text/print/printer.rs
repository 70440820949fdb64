//! The state of printing: what all threads share, and what each has for itself.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::buffer::{Buffer, Snippets};
use super::locals::Locals;
use super::slots::Slots;
use super::struct_order;
use crate::ir::{DataLayout, GlobalId, GlobalKind, LlvmVersion, Module, StringId, TypeId, TypeKind};
use crate::version::Feature;

/// What is known about the whole module. Most of it is worked out when it is first needed.
pub(super) struct Context<'a> {
    pub module: &'a Module,
    /// The release whose syntax is used.
    pub version: LlvmVersion,
    /// Whether metadata and attribute groups that have no number are spelled where they are used.
    pub is_self_contained: bool,
    /// The identified structs in the order of their first use.
    pub structs: OnceLock<Vec<TypeId>>,
    struct_numbers: OnceLock<HashMap<TypeId, u32>>,
    global_numbers: OnceLock<HashMap<GlobalId, u32>>,
    program_address_space: OnceLock<u32>,
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, version: LlvmVersion) -> Self {
        Context {
            module,
            version,
            is_self_contained: false,
            structs: OnceLock::new(),
            struct_numbers: OnceLock::new(),
            global_numbers: OnceLock::new(),
            program_address_space: OnceLock::new(),
        }
    }

    pub fn structs(&self) -> &[TypeId] {
        self.structs.get_or_init(|| struct_order::find_serially(self.module))
    }

    /// The number of a struct that has no name.
    pub fn struct_number(&self, ty: TypeId) -> Option<u32> {
        let is_unnamed = |&ty: &TypeId| {
            matches!(self.module.types.kind(ty), TypeKind::IdentifiedStruct { name: StringId::EMPTY, .. })
        };
        let number_all = || self.structs().iter().copied().filter(is_unnamed).zip(0..).collect();
        self.struct_numbers.get_or_init(number_all).get(&ty).copied()
    }

    /// The number of a global that has no name.
    pub fn global_number(&self, id: GlobalId) -> Option<u32> {
        let number_all = || {
            let mut unnamed: Vec<_> = self.module.globals.iter().filter(|(_, global)| global.name.is_empty()).collect();
            unnamed.sort_by_key(|(_, global)| section_of(&global.kind));
            unnamed.into_iter().map(|(id, _)| id).zip(0..).collect()
        };
        self.global_numbers.get_or_init(number_all).get(&id).copied()
    }

    /// Whether a function or a callee in this address space has to say so.
    #[inline]
    pub fn spells_code_address_space(&self, address_space: u32) -> bool {
        let parse = || DataLayout::parse(&self.module.data_layout).map_or(0, |layout| layout.program_address_space);
        address_space != 0 || *self.program_address_space.get_or_init(parse) != 0
    }
}

/// Globals are printed by kind, in the order of these numbers.
pub(super) fn section_of(kind: &GlobalKind) -> usize {
    match kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias { .. } => 1,
        GlobalKind::IFunc { .. } => 2,
        GlobalKind::Function(_) => 3,
    }
}

/// What LLVM prints for a reference to something that is not in the module.
pub(super) const BAD_REFERENCE: &str = "<badref>";

/// One thread's printer. Its methods, which the other files hold, append to `out`.
pub(super) struct Printer<'a> {
    pub module: &'a Module,
    pub context: &'a Context<'a>,
    pub slots: &'a Slots,
    pub out: Buffer,
    pub type_texts: Snippets,
    pub attribute_set_texts: Snippets,
    /// The names in the functions that a `blockaddress` has referred to.
    pub foreign_locals: HashMap<GlobalId, Locals>,
    /// How many tuples that are spelled in place are open.
    pub depth: usize,
}

impl<'a> Printer<'a> {
    /// A printer for a few lines, which costs nothing to make.
    pub fn new(context: &'a Context<'a>, slots: &'a Slots) -> Self {
        Printer {
            module: context.module,
            context,
            slots,
            out: Buffer::default(),
            type_texts: Snippets::default(),
            attribute_set_texts: Snippets::default(),
            foreign_locals: HashMap::new(),
            depth: 0,
        }
    }

    /// A printer for many lines, which remembers how it spelled types and attributes.
    pub fn with_memory(context: &'a Context<'a>, slots: &'a Slots) -> Self {
        let mut printer = Self::new(context, slots);
        printer.type_texts.reset(context.module.types.id_bound());
        printer.attribute_set_texts.reset(context.module.attributes.set_id_bound());
        printer
    }

    /// Runs `print` with `buffer` as the output.
    pub fn print_into(&mut self, buffer: &mut Vec<u8>, print: impl FnOnce(&mut Self)) {
        std::mem::swap(&mut self.out.0, buffer);
        print(self);
        std::mem::swap(&mut self.out.0, buffer);
    }

    /// Whether the syntax that is used has `feature`.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.context.version.has(feature)
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.text(text);
        self
    }

    #[inline(always)]
    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    #[inline(always)]
    pub fn unsigned(&mut self, number: impl Into<u64>) -> &mut Self {
        self.out.unsigned(number);
        self
    }

    #[inline]
    pub fn signed(&mut self, number: i64) -> &mut Self {
        self.out.signed(number);
        self
    }

    #[inline]
    pub fn name(&mut self, name: StringId) -> &mut Self {
        self.out.name(&self.module.strings[name]);
        self
    }

    #[inline]
    pub fn quoted(&mut self, string: StringId) -> &mut Self {
        self.out.quoted(&self.module.strings[string]);
        self
    }

    /// Prints `items` with commas between them.
    #[inline(always)]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            self.out.text_if(index > 0, ", ");
            print(self, item);
        }
        self
    }
}
