//! The types and constants that a release has no way to express.

use super::{refusal, require};
use crate::ir::{Body, CastOp, ConstantId, ConstantKind, LlvmVersion, Module, Op, Type, TypeId, TypeKind, Value};
use crate::text::print::Describer;
use crate::version::Feature;
use crate::{Error, ErrorKind, Result};

/// Something that came with a later release.
pub(super) type Lack = (&'static str, LlvmVersion);

pub(super) struct Support {
    pub version: LlvmVersion,
    /// By type, and by constant. One that was made later lacks nothing.
    types: Vec<Option<Lack>>,
    constants: Vec<Option<Lack>>,
    /// By type: whether the release would lay it out differently in memory.
    misfits: Vec<bool>,
    has_scalable_structs: bool,
    /// Whether no entry of the tables says anything, which spares looking at the bodies.
    is_all_supported: bool,
}

impl Support {
    pub fn new(module: &Module, version: LlvmVersion, misfits: Vec<bool>) -> Self {
        let has_scalable_structs =
            (0..module.types.id_bound()).any(|index| is_scalable_struct(module, TypeId::new(index)));
        let mut support = Support {
            version,
            types: Vec::new(),
            constants: Vec::new(),
            misfits,
            has_scalable_structs,
            is_all_supported: false,
        };
        let mut known = vec![None; module.types.id_bound()];
        support.types =
            (0..known.len()).map(|index| type_lack(module, version, TypeId::new(index), &mut known)).collect();
        // A constant is made after its operands, so its id is greater.
        for id in (0..module.constants.id_bound()).map(ConstantId::new) {
            let constant = module.constants.get(id);
            let own = match constant.kind {
                ConstantKind::DsoLocalEquivalent => Some(("dso_local_equivalent", Feature::DsoLocalEquivalent.since())),
                ConstantKind::NoCfi => Some(("no_cfi", Feature::NoCfi.since())),
                ConstantKind::PtrAuth if !module.is_null(constant.operands[4]) => {
                    Some(("deactivation symbols", Feature::DeactivationSymbols.since()))
                }
                ConstantKind::PtrAuth => Some(("ptrauth constants", Feature::PtrAuthConstants.since())),
                ConstantKind::InlineAsm(asm) if asm.can_unwind => {
                    Some(("assembly that unwinds", Feature::UnwindingAsm.since()))
                }
                ConstantKind::Expression { op: Op::Cast(op @ CastOp::PtrToAddr), .. } => {
                    Some(("ptrtoaddr in a constant", op.since()))
                }
                ConstantKind::Expression { op: Op::ShuffleVector, .. } if is_scalable(module, constant.ty) => {
                    Some(("splats of scalable vectors", Feature::ScalableSplats.since()))
                }
                ConstantKind::Expression { op: Op::GetElementPtr { source_type }, .. } => support.of_type(source_type),
                _ => None,
            };
            let inherited = || constant.operands.iter().find_map(|&operand| support.of_value(operand));
            let lack = own.filter(|lack| lack.1 > version).or(support.of_type(constant.ty)).or_else(inherited);
            support.constants.push(lack);
        }
        support.is_all_supported = support.types.iter().chain(&support.constants).all(Option::is_none)
            && !support.misfits.contains(&true)
            && !has_scalable_structs;
        support
    }

    fn of_type(&self, ty: TypeId) -> Option<Lack> {
        *self.types.get(ty.index())?
    }

    fn of_value(&self, value: Value) -> Option<Lack> {
        *self.constants.get(value.as_constant()?.index())?
    }

    fn check(&self, lack: Option<Lack>) -> Result<()> {
        lack.map_or(Ok(()), |(what, since)| Err(refusal(self.version, what, since)))
    }

    pub fn check_type(&self, ty: TypeId) -> Result<()> {
        self.check(self.of_type(ty))
    }

    pub fn check_value(&self, value: Value) -> Result<()> {
        self.check(self.of_value(value))
    }

    /// For a type whose size or offsets matter.
    pub fn check_in_memory(&self, module: &Module, ty: TypeId) -> Result<()> {
        if self.misfits.get(ty.index()) == Some(&true) {
            let (version, name) = (self.version, Describer::new(module).ty(ty));
            let since = super::data_layout::aligned_i128_since(module.triple());
            return Err(Error::new(format!(
                "{version} would lay out {name} differently; the first to align i128 to 16 bytes is {since}"
            ))
            .of_kind(ErrorKind::NeedsRelease(since)));
        }
        if self.has_scalable_structs && is_scalable_struct(module, ty) {
            require(self.version, "structs of scalable vectors in memory", Feature::StoredScalableStructs.since())?;
        }
        self.check_type(ty)
    }

    pub fn check_body(&self, module: &Module, body: &Body) -> Result<()> {
        if self.is_all_supported {
            return Ok(());
        }
        for instruction in &body.instructions {
            let operands = body.operands(instruction);
            match instruction.op {
                Op::Alloca { allocated_type: ty, .. } | Op::GetElementPtr { source_type: ty } => {
                    self.check_in_memory(module, ty)?
                }
                Op::Load(_) => self.check_in_memory(module, instruction.ty)?,
                Op::Store(_) => self.check_in_memory(module, body.type_of(module, operands[0]))?,
                _ => {}
            }
            self.check_type(instruction.ty)?;
            operands.iter().try_for_each(|&operand| self.check_value(operand))?;
        }
        Ok(())
    }
}

fn is_scalable(module: &Module, ty: TypeId) -> bool {
    module.types.lanes(ty).is_some_and(|(_, scalable)| scalable)
}

fn is_scalable_struct(module: &Module, ty: TypeId) -> bool {
    module.types.is_struct(ty) && module.types.get(ty).parts.iter().any(|&field| is_scalable(module, field))
}

fn type_lack(module: &Module, version: LlvmVersion, id: TypeId, known: &mut [Option<Option<Lack>>]) -> Option<Lack> {
    if let Some(lack) = known[id.index()] {
        return lack;
    }
    let Type { kind, parts } = module.types.get(id);
    let own = match kind {
        TypeKind::Float(format) => Some((format.keyword(), format.since())),
        TypeKind::Vector { scalable: true, .. } => Some(("scalable vectors", Feature::ScalableVectors.since())),
        TypeKind::X86Amx => Some(("x86_amx", Feature::AmxType.since())),
        TypeKind::Target { .. } => Some(("target extension types", Feature::TargetTypes.since())),
        TypeKind::Byte { .. } => Some(("byte types", Feature::ByteTypes.since())),
        TypeKind::Array { .. } if is_scalable(module, parts[0]) => {
            Some(("arrays of scalable vectors", Feature::ScalableArrays.since()))
        }
        _ if is_scalable_struct(module, id) => Some(("structs of scalable vectors", Feature::ScalableStructs.since())),
        _ => None,
    };
    let lack = own
        .filter(|lack| lack.1 > version)
        .or_else(|| parts.iter().find_map(|&part| type_lack(module, version, part, known)));
    *known[id.index()].insert(lack)
}
