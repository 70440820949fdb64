//! `call`, `invoke` and `callbr`, and their operand bundles.

use smallvec::SmallVec;

use super::super::entry;
use super::super::globals::calling_convention;
use super::super::values::Typed;
use super::FunctionReader;
use super::operands::{Head, untyped};
use crate::bitcode::codes::function as code;
use crate::bitcode::encoding::{BUNDLE_METADATA_MARKER, call};
use crate::bitstream::read::Fields;
use crate::ir::{Call, CallForm, Op, TailKind, TypeId, Value, ValueKind};
use crate::{Result, bail};

impl FunctionReader<'_> {
    /// `[tag, operands...]`, before the call that it belongs to.
    pub(super) fn read_bundle(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let &tag = entry(&self.tables.bundle_tags, "operand bundle tag", fields.take()?)?;
        self.buffers.bundles.push(untyped(Value::new(ValueKind::BundleTag(tag))));
        while let Some(&first) = fields.0.first() {
            let operand = if first == BUNDLE_METADATA_MARKER {
                fields.take()?;
                self.value_of_type(fields, TypeId::METADATA.into())?
            } else {
                self.value(fields)?
            };
            self.buffers.bundles.push(operand);
        }
        Ok(())
    }

    /// `[attributes, convention and markers, flags or destinations, function type, callee, arguments...]`
    #[inline]
    pub(super) fn read_call(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let [attributes, markers] = fields.take_array()?;
        let (mut flags, mut tail, mut trailing) = (0, TailKind::None, SmallVec::<[Typed; 2]>::new());
        let convention_bits = 0x3ff;
        let (form, convention, has_type) = match code {
            code::INST_CALL => {
                if markers & call::HAS_FAST_MATH != 0 {
                    flags = fields.take()?;
                }
                tail = match () {
                    () if markers & call::NO_TAIL != 0 => TailKind::NoTail,
                    () if markers & call::MUST_TAIL != 0 => TailKind::MustTail,
                    () if markers & call::TAIL != 0 => TailKind::Tail,
                    () => TailKind::None,
                };
                (CallForm::Call, markers >> call::CONVENTION_SHIFT, markers & call::EXPLICIT_TYPE != 0)
            }
            code::INST_INVOKE => {
                trailing = SmallVec::from_buf([self.block(fields)?, self.block(fields)?]);
                (CallForm::Invoke, markers, markers & call::INVOKE_EXPLICIT_TYPE != 0)
            }
            _ => {
                trailing.push(self.block(fields)?);
                for _ in 0..fields.take()? {
                    trailing.push(self.block(fields)?);
                }
                trailing.push(untyped(Value::immediate(trailing.len() as u32)));
                (CallForm::CallBr, markers >> call::CONVENTION_SHIFT, markers & call::EXPLICIT_TYPE != 0)
            }
        };
        let stated = has_type.then(|| self.ty(fields)).transpose()?;
        let callee = self.push_value(fields)?;
        let (module, tables) = (self.module, self.tables);
        let ty = stated.map_or_else(|| tables.types.pointee(callee.ty), Ok)?;
        let Some((_, parameters, vararg)) = module.types.signature(ty.id) else {
            bail!("a call does not have a function type");
        };
        for (index, &parameter) in parameters.iter().enumerate() {
            let typed = tables.types.has_typed_pointers.then(|| tables.types.part(ty.origin, index + 1));
            self.push_value_of_type(fields, typed.flatten().unwrap_or(parameter.into()))?;
        }
        while vararg && !fields.is_empty() {
            self.push_value(fields)?;
        }
        if !fields.is_empty() {
            bail!("a call has more arguments than its function type has parameters");
        }

        let mut attributes = tables.attributes.list(module, attributes, |index| self.argument_pointee(index))?;
        if tables.types.has_typed_pointers {
            attributes = self.add_element_types(callee.value, attributes)?;
        }
        self.buffers.operands.append(&mut self.buffers.bundles);
        self.buffers.operands.extend_from_slice(&trailing);
        let calling_convention = calling_convention(convention & convention_bits)?;
        Ok(Head { op: Op::Call(Call { form, tail, calling_convention, function_type: ty.id, attributes }), flags, ty })
    }
}
