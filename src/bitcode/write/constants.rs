//! Blocks of constants.

use hashbrown::{HashMap, HashSet};

use rayon::prelude::*;

use super::numbering::Definition;
use super::{ModuleWriter, push_unless_zero};
use crate::bitcode::codes::{block, constant};
use crate::bitcode::encoding::{encode_flags, encode_signed};
use crate::bitstream::write::{Writer, runs};
use crate::ir::{
    Bits, Constant, ConstantId, ConstantKind, Flags, FloatKind, Global, GlobalId, InlineAsm, LlvmVersion, Module, Op,
    StringId, TypeId, TypeKind, Value,
};
use crate::version::Feature;
use crate::{Result, bail};

impl ModuleWriter<'_> {
    pub(super) fn write_module_constants(&self, out: &mut Writer<'_>) {
        let all = [self.numbers.inner_constants.items.as_slice(), &self.numbers.shared_operands].concat();
        if !all.is_empty() {
            out.enter_block(block::CONSTANTS);
            out.write_runs(&runs(all.len()), |out, run| self.write_constants(&all[run], &mut Vec::new(), out));
            out.end_block();
        }
    }

    pub(super) fn write_constants(&self, constants: &[ConstantId], record: &mut Vec<u64>, out: &mut Writer<'_>) {
        let mut current_type = None;
        for constant in constants.iter().map(|&id| self.module.constants.get(id)) {
            if current_type.replace(constant.ty) != Some(constant.ty) {
                out.record(constant::SETTYPE, &[self.numbers.ty(constant.ty)]);
            }
            match self.as_string(constant) {
                Some([text @ .., 0]) if !text.contains(&0) => out.text(constant::CSTRING, None, text),
                Some(text) => out.text(constant::STRING, None, text),
                None => {
                    record.clear();
                    let code = self.encode_constant(constant, record);
                    out.record(code, record);
                }
            }
        }
    }

    /// The contents of an array of `i8`.
    fn as_string(&self, constant: Constant<'_>) -> Option<&[u8]> {
        let ConstantKind::Data(bytes) = constant.kind else { return None };
        let ty = self.module.types.get(constant.ty);
        (matches!(ty.kind, TypeKind::Array { .. }) && ty.parts == [TypeId::I8]).then(|| &self.module.strings[bytes])
    }

    fn encode_constant(&self, constant: Constant<'_>, record: &mut Vec<u64>) -> u32 {
        let Constant { ty, kind, operands } = constant;
        let numbers = operands.iter().map(|&operand| self.numbers.constant(operand));
        match kind {
            ConstantKind::Null | ConstantKind::Number(Bits::Word(0)) => constant::NULL,
            ConstantKind::Undef => constant::UNDEF,
            ConstantKind::Poison => constant::POISON,
            ConstantKind::Number(bits) => self.encode_number(ty, bits, record),
            ConstantKind::Data(bytes) => {
                let elements = self.module.strings[bytes].chunks(self.module.data_element_size(ty).unwrap_or(1));
                record.extend(elements.map(little_endian));
                constant::DATA
            }
            ConstantKind::Aggregate => {
                record.extend(numbers);
                constant::AGGREGATE
            }
            ConstantKind::Expression { op, flags, in_range } => {
                self.encode_expression(constant, op, flags, in_range, record)
            }
            ConstantKind::BlockAddress(block) => {
                record.extend(self.typed(operands[0]).into_iter().chain([block.index() as u64]));
                constant::BLOCKADDRESS
            }
            ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => {
                record.extend(self.typed(operands[0]));
                if kind == ConstantKind::NoCfi { constant::NO_CFI_VALUE } else { constant::DSO_LOCAL_EQUIVALENT }
            }
            ConstantKind::PtrAuth if self.version.has(Feature::DeactivationSymbols) => {
                record.extend(numbers);
                constant::PTRAUTH2
            }
            ConstantKind::PtrAuth => {
                record.extend(numbers.take(4));
                constant::PTRAUTH
            }
            ConstantKind::InlineAsm(asm) => self.encode_inline_asm(asm, record),
        }
    }

    /// The type and the number of a constant.
    #[inline]
    pub(super) fn typed(&self, value: Value) -> [u64; 2] {
        [self.numbers.ty(self.module.type_of(value)), self.numbers.constant(value)]
    }

    fn encode_number(&self, ty: TypeId, bits: Bits, record: &mut Vec<u64>) -> u32 {
        let width = self.module.types.number_bits(ty).unwrap_or(64);
        match (self.module.types.kind(ty), bits) {
            (TypeKind::Float(format), _) => {
                let bits = bits.to_u128(&self.module.strings);
                match format {
                    FloatKind::X86Fp80 => record.extend([(bits >> 16) as u64, bits as u64 & 0xffff]),
                    FloatKind::Fp128 | FloatKind::PpcFp128 => record.extend([bits as u64, (bits >> 64) as u64]),
                    _ => record.push(bits as u64),
                }
                constant::FLOAT
            }
            (kind, Bits::Word(word)) if width <= 64 => {
                record.push(encode_signed((word as i64) << (64 - width) >> (64 - width)));
                if let TypeKind::Byte { .. } = kind { constant::BYTE } else { constant::INTEGER }
            }
            (kind, _) => {
                record.extend(wide_words(self.module, bits));
                if let TypeKind::Byte { .. } = kind { constant::WIDE_BYTE } else { constant::WIDE_INTEGER }
            }
        }
    }

    fn encode_expression(
        &self,
        Constant { ty, operands, .. }: Constant<'_>,
        op: Op,
        flags: Flags,
        in_range: Option<[Value; 2]>,
        record: &mut Vec<u64>,
    ) -> u32 {
        let number = |index: usize| self.numbers.constant(operands[index]);
        let typed = |index: usize| self.typed(operands[index]);
        let encoded_flags = encode_flags(op.allowed_flags(&self.module.types, ty), flags);
        let (code, fields): (_, &[&[u64]]) = match op {
            Op::GetElementPtr { source_type } => {
                record.push(self.numbers.ty(source_type));
                record.extend(self.version.has(Feature::GepFlags).then_some(encoded_flags));
                in_range.into_iter().for_each(|bounds| push_range(self.module, bounds, record));
                record.extend((0..operands.len()).flat_map(typed));
                return match in_range {
                    Some(_) => constant::CE_GEP_WITH_INRANGE,
                    None if self.version.has(Feature::GepFlags) => constant::CE_GEP,
                    None if flags.contains(Flags::INBOUNDS) => constant::CE_INBOUNDS_GEP,
                    None => constant::CE_GEP_OLD,
                };
            }
            Op::Binary(op) => {
                record.extend([op.code(), number(0), number(1)]);
                push_unless_zero(record, &[encoded_flags]);
                return constant::CE_BINOP;
            }
            Op::Cast(op) => (constant::CE_CAST, &[&[op.code()], &typed(0)]),
            Op::FNeg => (constant::CE_UNOP, &[&[0, number(0)]]),
            Op::Compare(predicate) => (constant::CE_CMP, &[&typed(0), &[number(1), predicate.code()]]),
            Op::Select => (constant::CE_SELECT, &[&[number(0), number(1), number(2)]]),
            Op::ExtractElement => (constant::CE_EXTRACTELT, &[&typed(0), &typed(1)]),
            Op::InsertElement => (constant::CE_INSERTELT, &[&[number(0), number(1)], &typed(2)]),
            Op::ShuffleVector if ty == self.module.type_of(operands[0]) => {
                (constant::CE_SHUFFLEVEC, &[&[number(0), number(1), number(2)]])
            }
            Op::ShuffleVector => (constant::CE_SHUFVEC_EX, &[&typed(0), &[number(1), number(2)]]),
            _ => unreachable!("check_constant_operators refuses the rest"),
        };
        fields.iter().for_each(|fields| record.extend_from_slice(fields));
        code
    }

    fn encode_inline_asm(&self, asm: InlineAsm, record: &mut Vec<u64>) -> u32 {
        let has_type = self.version.has(Feature::AsmFunctionType);
        record.extend(has_type.then(|| self.numbers.ty(asm.function_type)));
        let flags = [asm.side_effects, asm.align_stack, asm.intel_dialect, asm.can_unwind];
        record.push(flags.into_iter().rfold(0, |bits, flag| bits << 1 | u64::from(flag)));
        for text in [asm.text, asm.constraints].map(|text: StringId| &self.module.strings[text]) {
            record.extend([text.len() as u64].into_iter().chain(text.iter().map(|&byte| byte.into())));
        }
        match self.version.has(Feature::UnwindingAsm) {
            true if has_type => constant::INLINEASM,
            true => constant::INLINEASM_OLD3,
            false => constant::INLINEASM_OLD2,
        }
    }

    /// Refuses the constant expressions that the target no longer has, or that bitcode never had.
    pub(super) fn check_constant_operators(&self) -> Result<()> {
        for id in self.numbers.all_constants() {
            let ConstantKind::Expression { op, .. } = self.module.constants.get(id).kind else { continue };
            let Some(last) = LlvmVersion::last_with_constant_operator(op) else { continue };
            let has_record = !matches!(op, Op::ExtractValue | Op::InsertValue);
            if self.version <= last && has_record {
                continue;
            }
            let mut seen = HashSet::new();
            let user = self.module.globals.iter().find(|(_, global)| {
                visit_constants(self.module, global, &mut seen, |_| ());
                seen.contains(&id)
            });
            let name = |global: &Global| format!("@{}", self.module.strings.display(global.name));
            let (user, op) = (user.map_or("metadata".to_owned(), |(_, global)| name(global)), op.keyword());
            if has_record {
                let version = self.version;
                bail!("{user} has a constant `{op}` expression, which {version} lacks; the last to have it is {last}");
            }
            bail!("{user} has a constant `{op}` expression, which bitcode cannot hold");
        }
        Ok(())
    }

    /// For each function, the other ones whose bodies have the address of one of its blocks. A lazy reader has to load
    /// them together.
    pub(super) fn find_block_address_users(&self) -> HashMap<GlobalId, Vec<u64>> {
        let mut users = HashMap::<_, Vec<_>>::new();
        let is_address = |id| matches!(self.module.constants.get(id).kind, ConstantKind::BlockAddress(_));
        if !self.version.has(Feature::BlockAddressUsers) || !self.numbers.all_constants().any(is_address) {
            return users;
        }
        let owners_used_by = |function: &Definition<'_>| {
            let mut owners = Vec::new();
            visit_constants(self.module, &self.module.globals[function.id], &mut HashSet::new(), |constant| {
                if let ConstantKind::BlockAddress(_) = constant.kind {
                    owners.extend(constant.operands[0].as_global().filter(|&owner| owner != function.id));
                }
            });
            (self.numbers.global(function.id), owners)
        };
        for (user, owners) in self.numbers.functions.par_iter().map(owners_used_by).collect::<Vec<_>>() {
            for owner in owners {
                let known = users.entry(owner).or_default();
                known.extend((known.last() != Some(&user)).then_some(user));
            }
        }
        users
    }
}

/// Visits the constants with operands in a global and in its body, apart from those already `seen`.
fn visit_constants(
    module: &Module,
    global: &Global,
    seen: &mut HashSet<ConstantId>,
    mut visit: impl FnMut(Constant<'_>),
) {
    let in_body = global.body().into_iter().flat_map(|body| &body.operand_pool).copied();
    let mut pending: Vec<_> = global.operands().chain(in_body).collect();
    while let Some(value) = pending.pop() {
        if let Some(id) = value.as_constant().filter(|&id| module.constants.depth(value) > 0 && seen.insert(id)) {
            visit(module.constants.get(id));
            pending.extend(module.constants.get(id).operands);
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The words of a number up to the last that is not zero, but at least one, as bitcode holds them.
pub(super) fn wide_words(module: &Module, bits: Bits) -> Vec<u64> {
    let encode = |word: u64| encode_signed(word as i64);
    match bits {
        Bits::Word(word) => vec![encode(word)],
        Bits::Wide(bytes) => module.strings[bytes].chunks(8).map(little_endian).map(encode).collect(),
    }
}

/// The width and the bits of an integer constant. Anything else counts as a zero of one bit.
pub(super) fn width_and_bits(module: &Module, value: Option<Value>) -> (u32, Bits) {
    match value.and_then(|value| module.constant(value)) {
        Some(Constant { ty, kind: ConstantKind::Number(bits), .. }) => {
            (module.types.number_bits(ty).unwrap_or(64), bits)
        }
        _ => (1, Bits::Word(0)),
    }
}

/// Adds the width and the bounds of a range.
pub(super) fn push_range(module: &Module, bounds: [Value; 2], record: &mut Vec<u64>) {
    let (width, _) = width_and_bits(module, Some(bounds[0]));
    record.push(width.into());
    if width <= 64 {
        return record.extend(bounds.map(|bound| encode_signed(module.as_i64(bound).unwrap_or(0))));
    }
    let [lower, upper] = bounds.map(|bound| wide_words(module, width_and_bits(module, Some(bound)).1));
    record.push(lower.len() as u64 | (upper.len() as u64) << 32);
    record.extend(lower.into_iter().chain(upper));
}
