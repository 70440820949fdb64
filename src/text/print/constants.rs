//! Constants, and the names of globals as operands.

use super::locals::Locals;
use super::printer::{BAD_REFERENCE, Printer};
use crate::ir::{
    Bits, BlockId, Constant, ConstantKind, Flags, GlobalId, InlineAsm, Op, StringId, TypeId, TypeKind, Value, ValueKind,
};
use crate::version::Feature;

impl Printer<'_> {
    /// `@name` or `@0`
    pub fn global_name(&mut self, id: GlobalId) -> &mut Self {
        match self.module.globals[id].name {
            StringId::EMPTY => match self.context.global_number(id) {
                Some(number) => self.text("@").unsigned(number),
                None => self.text(BAD_REFERENCE),
            },
            name => self.text("@").name(name),
        }
    }

    /// A constant or a global, after its type.
    pub fn typed_constant(&mut self, value: Value) -> &mut Self {
        self.ty(self.module.type_of(value)).text(" ").constant(value)
    }

    /// A constant or a global.
    pub fn constant(&mut self, value: Value) -> &mut Self {
        match value.kind() {
            ValueKind::Global(id) => self.global_name(id),
            ValueKind::Constant(id) => match self.module.constants.get(id) {
                Constant { ty, kind: ConstantKind::Number(bits), .. } => self.number(ty, bits),
                constant => self.compound(value, constant),
            },
            _ => self.text(BAD_REFERENCE),
        }
    }

    #[inline]
    fn number(&mut self, ty: TypeId, bits: Bits) -> &mut Self {
        match (self.module.types.kind(ty), bits) {
            (TypeKind::Integer { bits: 1 }, _) => self.text(if bits == Bits::Word(0) { "false" } else { "true" }),
            (TypeKind::Integer { bits: width } | TypeKind::Byte { bits: width }, _) => self.signed_bits(bits, width),
            (TypeKind::Float(format), _) => {
                self.out.float(format, bits.to_u128(&self.module.strings));
                self
            }
            _ => self.text(BAD_REFERENCE),
        }
    }

    #[inline]
    fn signed_bits(&mut self, bits: Bits, width: u32) -> &mut Self {
        match bits {
            Bits::Word(word) if width > 64 => self.unsigned(word),
            Bits::Word(word) => self.signed((word as i64) << (64 - width) >> (64 - width)),
            Bits::Wide(_) => self.text(&bits.to_signed(&self.module.strings, width).to_string()),
        }
    }

    /// An integer constant as a bare number, also if it is an `i1`.
    pub fn bare_integer(&mut self, value: Value, is_signed: bool) -> &mut Self {
        let Some(Constant { ty, kind: ConstantKind::Number(bits), .. }) = self.module.constant(value) else {
            return self.constant(value);
        };
        match (self.module.types.integer_bits(ty).filter(|_| is_signed), bits) {
            (Some(width), _) => self.signed_bits(bits, width),
            (None, Bits::Word(word)) => self.unsigned(word),
            (None, Bits::Wide(_)) => self.text(&bits.to_unsigned(&self.module.strings).to_string()),
        }
    }

    /// Any constant but a number.
    fn compound(&mut self, value: Value, Constant { ty, kind, operands }: Constant<'_>) -> &mut Self {
        let type_kind = self.module.types.kind(ty);
        if matches!(type_kind, TypeKind::Vector { .. })
            && matches!(kind, ConstantKind::Data(_) | ConstantKind::Aggregate | ConstantKind::Expression { .. })
            && self.has(Feature::PrintedSplats)
            && let Some(lane) = self.module.splat_value(value)
            && self.module.constant(lane).is_some_and(|lane| matches!(lane.kind, ConstantKind::Number(_)))
        {
            return self.text("splat (").typed_constant(lane).text(")");
        }
        match kind {
            ConstantKind::Null => match type_kind {
                TypeKind::Pointer { .. } | TypeKind::TypedPointer { .. } => self.text("null"),
                TypeKind::Token => self.text("none"),
                _ => self.text("zeroinitializer"),
            },
            ConstantKind::Undef => self.text("undef"),
            ConstantKind::Poison => self.text("poison"),
            ConstantKind::Number(bits) => self.number(ty, bits),
            ConstantKind::Data(bytes) => self.data(ty, bytes),
            ConstantKind::Aggregate => match type_kind {
                TypeKind::Struct { packed } | TypeKind::IdentifiedStruct { packed, .. } => {
                    self.braced(packed, operands, Self::typed_constant)
                }
                _ => self.sequence(ty, operands.iter().copied(), Self::typed_constant),
            },
            ConstantKind::Expression { op, flags, in_range } => self.expression(ty, op, flags, in_range, operands),
            ConstantKind::BlockAddress(block) => self.block_address(operands[0], block),
            ConstantKind::DsoLocalEquivalent => self.text("dso_local_equivalent ").constant(operands[0]),
            ConstantKind::NoCfi => self.text("no_cfi ").constant(operands[0]),
            ConstantKind::PtrAuth => {
                const ALWAYS_SHOWN: usize = 2;
                let last_set = operands.iter().rposition(|&operand| !self.module.is_null(operand));
                let shown = operands.iter().copied().take(last_set.map_or(0, |last| last + 1).max(ALWAYS_SHOWN));
                self.text("ptrauth (").list(shown, Self::typed_constant).text(")")
            }
            ConstantKind::InlineAsm(asm) => self.inline_asm(asm),
        }
    }

    /// The elements of an array or a vector, in its brackets.
    fn sequence<T>(
        &mut self,
        ty: TypeId,
        elements: impl Iterator<Item = T>,
        print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let (open, close) = if self.module.types.lanes(ty).is_some() { ("<", ">") } else { ("[", "]") };
        self.text(open).list(elements, print).text(close)
    }

    fn data(&mut self, ty: TypeId, bytes: StringId) -> &mut Self {
        let module = self.module;
        let Some((element, size)) = module.types.member(ty, 0).zip(module.data_element_size(ty)) else {
            return self.text(BAD_REFERENCE);
        };
        if size == 1 && module.types.lanes(ty).is_none() {
            return self.text("c").quoted(bytes);
        }
        self.sequence(ty, module.strings[bytes].chunks_exact(size), |this, bytes| {
            this.ty(element).text(" ").number(element, Bits::from_le_bytes(&module.strings, bytes))
        })
    }

    fn expression(
        &mut self,
        ty: TypeId,
        op: Op,
        flags: Flags,
        in_range: Option<[Value; 2]>,
        operands: &[Value],
    ) -> &mut Self {
        self.text(op.keyword()).flags(flags);
        if let Op::Compare(predicate) = op {
            self.text(" ").text(predicate.keyword());
        }
        if let Some([start, end]) = in_range {
            self.text(" inrange(").bare_integer(start, true).text(", ").bare_integer(end, true).text(")");
        }
        self.text(" (");
        if let Op::GetElementPtr { source_type } = op {
            self.ty(source_type).text(", ");
        }
        self.list(operands.iter().enumerate(), |this, (index, &operand)| match operand.as_immediate() {
            Some(number) => this.unsigned(number),
            None if op == Op::ShuffleVector && index == 2 => this.shuffle_mask(operand),
            None => this.typed_constant(operand),
        });
        if let Op::Cast(_) = op {
            self.text(" to ").ty(ty);
        }
        self.text(")")
    }

    /// Each of an operation's flags, after a space.
    #[inline]
    pub fn flags(&mut self, mut flags: Flags) -> &mut Self {
        if flags.contains(Flags::FAST) {
            flags.remove(Flags::FAST);
            self.text(" fast");
        }
        while !flags.is_empty() {
            let Some(row) = Flags::ROWS.get(flags.bits().trailing_zeros() as usize) else { break };
            flags.remove(row.flag);
            self.text(" ").text(row.keyword);
        }
        self
    }

    /// LLVM holds a mask as a list of numbers, so it is never a `splat`, and `undef` is the same as `poison`.
    pub fn shuffle_mask(&mut self, mask: Value) -> &mut Self {
        let (module, unselected) = (self.module, if self.has(Feature::PoisonMasks) { "poison" } else { "undef" });
        let ty = module.type_of(mask);
        let lanes: Vec<_> = match module.constant(mask).map(|mask| mask.kind) {
            Some(ConstantKind::Data(_) | ConstantKind::Aggregate) => {
                let lanes = (0..).map_while(|index| module.member(mask, index));
                lanes.map(|lane| module.as_i64(lane).filter(|&lane| lane != -1)).collect()
            }
            Some(ConstantKind::Undef | ConstantKind::Poison) => Vec::new(),
            _ => return self.typed_constant(mask),
        };
        self.ty(ty).text(" ");
        if lanes.iter().all(Option::is_none) {
            return self.text(unselected);
        }
        self.sequence(ty, lanes.into_iter(), |this, lane| match lane {
            Some(lane) => this.text("i32 ").signed(lane),
            None => this.text("i32 ").text(unselected),
        })
    }

    fn block_address(&mut self, function: Value, block: BlockId) -> &mut Self {
        let module = self.module;
        self.text("blockaddress(").constant(function).text(", ");
        match function.as_global().and_then(|id| Some((id, module.globals[id].body()?))) {
            Some((id, body)) if block.index() < body.block_ends.len() => {
                let locals = self.foreign_locals.entry(id).or_insert_with(|| Locals::of(module, body));
                locals.copy(block.into(), &mut self.out);
                self.text(")")
            }
            _ => self.text(BAD_REFERENCE).text(")"),
        }
    }

    fn inline_asm(&mut self, asm: InlineAsm) -> &mut Self {
        self.text("asm ").text_if(asm.side_effects, "sideeffect ").text_if(asm.align_stack, "alignstack ");
        self.text_if(asm.intel_dialect, "inteldialect ").text_if(asm.can_unwind, "unwind ");
        self.quoted(asm.text).text(", ").quoted(asm.constraints)
    }
}
