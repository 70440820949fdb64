//! Attributes and calling conventions.

use super::printer::{BAD_REFERENCE, Printer};
use crate::ir::attribute_values::{
    ALLOC_KINDS, ALLOC_SIZE_NO_COUNT, CAPTURE_COMPONENTS, FLOAT_CLASSES, UWTABLE_SYNC, denormal, memory,
};
use crate::ir::{Attribute, AttributeKind, AttributeSetId, CallingConvention, StringId};

impl Printer<'_> {
    /// Each attribute of a parameter or a result, after a space.
    #[inline(always)]
    pub fn attribute_set(&mut self, set: AttributeSetId) -> &mut Self {
        if set != AttributeSetId::EMPTY && !self.attribute_set_texts.copy(set.index(), &mut self.out) {
            self.new_attribute_set(set);
        }
        self
    }

    #[inline(never)]
    fn new_attribute_set(&mut self, set: AttributeSetId) {
        let start = self.out.len();
        for &attribute in self.module.attributes.get(set) {
            self.text(" ").attribute(attribute);
        }
        self.attribute_set_texts.remember(set.index(), &self.out.0[start..]);
    }

    /// ` #N`, unless the set is empty.
    #[inline]
    pub fn group_reference(&mut self, set: AttributeSetId) -> &mut Self {
        match self.slots.groups.get(set.index()) {
            Some(slot) => self.text(" #").unsigned(slot),
            None if self.context.is_self_contained => self.attribute_set(set),
            None => {
                self.text_if(set != AttributeSetId::EMPTY, " #").text_if(set != AttributeSetId::EMPTY, BAD_REFERENCE)
            }
        }
    }

    /// `attributes #N = { ... }`
    pub fn group_definition(&mut self, set: AttributeSetId) -> &mut Self {
        use AttributeKind::{Alignment, Dereferenceable, DereferenceableOrNull, StackAlignment};
        self.text("attributes").group_reference(set).text(" = {");
        for &attribute in self.module.attributes.get(set) {
            match attribute {
                Attribute::Integer(
                    kind @ (Alignment | StackAlignment | Dereferenceable | DereferenceableOrNull),
                    bytes,
                ) => self.text(" ").text(kind.keyword()).text("=").unsigned(bytes),
                _ => self.text(" ").attribute(attribute),
            };
        }
        self.text(" }")
    }

    pub fn attribute(&mut self, attribute: Attribute) -> &mut Self {
        self.text(attribute.kind().map_or("", AttributeKind::keyword));
        match attribute {
            Attribute::Flag(_) => self,
            Attribute::Integer(kind, _) | Attribute::Type(kind, _) if !self.context.version.has_argument_of(kind) => {
                self
            }
            Attribute::Integer(AttributeKind::Alignment, bytes) => self.text(" ").unsigned(bytes),
            Attribute::Integer(AttributeKind::UWTable, kind) => self.text_if(kind == UWTABLE_SYNC, "(sync)"),
            Attribute::Integer(kind, number) => self.text("(").attribute_fields(kind, number).text(")"),
            Attribute::Type(_, ty) => self.text("(").ty(ty).text(")"),
            Attribute::Range(_, [lower, upper]) => {
                let ty = self.module.type_of(lower);
                self.text("(").ty(ty).text(" ");
                self.bare_integer(lower, true).text(", ").bare_integer(upper, true).text(")")
            }
            Attribute::RangeList(_, list) => {
                let ranges = Attribute::ranges(&self.module.strings, list);
                self.text("(").list(ranges, |this, range| this.text("(").list(range, Self::signed).text(")")).text(")")
            }
            Attribute::String { key, value } if value.is_empty() => self.attribute_key(key),
            Attribute::String { key, value } => self.attribute_key(key).text("=").quoted(value),
        }
    }

    /// LLVM escapes nothing in a key. That is followed only where the text still reads back, and is safe to show.
    fn attribute_key(&mut self, key: StringId) -> &mut Self {
        let is_inert = |text: &&str| !text.contains(|found: char| found.is_control() || found == '"' || found == '\\');
        match str::from_utf8(&self.module.strings[key]).ok().filter(is_inert) {
            Some(text) => self.text("\"").text(text).text("\""),
            None => self.quoted(key),
        }
    }

    /// What stands in the parentheses of an integer attribute.
    fn attribute_fields(&mut self, kind: AttributeKind, number: u64) -> &mut Self {
        let (high, low) = (number >> 32, number & u64::from(u32::MAX));
        match kind {
            AttributeKind::AllocKind => self.text("\"").bit_names(ALLOC_KINDS, number, ",", "").text("\""),
            AttributeKind::AllocSize if low == ALLOC_SIZE_NO_COUNT => self.unsigned(high),
            AttributeKind::AllocSize | AttributeKind::VScaleRange => self.unsigned(high).text(",").unsigned(low),
            AttributeKind::Captures => self.captures(number >> 4 & 0xf, number & 0xf),
            AttributeKind::DenormalFpEnv => {
                let (all, float) = (number & 0xf, number >> 4);
                let pairs =
                    [(all != 0 || float == all).then_some(("", all)), (float != all).then_some(("float: ", float))];
                self.list(pairs.into_iter().flatten(), |this, (label, pair)| {
                    let [output, input] = [pair, pair >> 2].map(|mode| denormal::MODES[mode as usize & 3]);
                    this.text(label).text(output).text_if(input != output, "|").text_if(input != output, input)
                })
            }
            AttributeKind::Memory => self.memory_effects(number),
            AttributeKind::NoFPClass => self.bit_names(FLOAT_CLASSES, number, " ", "none"),
            _ => self.unsigned(number),
        }
    }

    /// The names of the `rows` that make up `bits`, or else `none`.
    fn bit_names(&mut self, rows: &[(&str, u64)], bits: u64, separator: &str, none: &str) -> &mut Self {
        let left = self.out.bit_names(rows, bits, separator);
        self.text_if(left == bits, none)
    }

    fn captures(&mut self, otherwise: u64, by_returning: u64) -> &mut Self {
        if otherwise != 0 || by_returning == 0 {
            self.bit_names(CAPTURE_COMPONENTS, otherwise, ", ", "none").text_if(otherwise != by_returning, ", ");
        }
        if otherwise != by_returning {
            self.text("ret: ").bit_names(CAPTURE_COMPONENTS, by_returning, ", ", "none");
        }
        self
    }

    fn memory_effects(&mut self, effects: u64) -> &mut Self {
        let other = memory::access(effects, memory::OTHER);
        let exceptions = (0..memory::LOCATIONS.len()).filter(|&location| memory::access(effects, location) != other);
        let shows_other = other != 0 || exceptions.clone().next().is_none();
        self.list(shows_other.then_some(memory::OTHER).into_iter().chain(exceptions), |this, location| {
            this.text(memory::LOCATIONS[location]).text_if(location != memory::OTHER, ": ");
            this.text(memory::ACCESSES[memory::access(effects, location)])
        })
    }

    /// The convention after a space, unless it is C's.
    #[inline]
    pub fn calling_convention(&mut self, convention: CallingConvention) -> &mut Self {
        match (convention, convention.keyword()) {
            (CallingConvention::C, _) => self,
            // LLVM spells these two with a space at the end.
            (CallingConvention::AVR_INTR | CallingConvention::AVR_SIGNAL, Some(keyword)) => {
                self.text(" ").text(keyword).text(" ")
            }
            (_, Some(keyword)) => self.text(" ").text(keyword),
            (_, None) => self.text(" cc").unsigned(convention.0),
        }
    }
}
