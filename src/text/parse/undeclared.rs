//! What a text uses without defining it. LLVM allows that for calls of intrinsics, and incomplete IR for anything.

use hashbrown::HashSet;

use super::findings::UndefinedUse;
use super::lexer::Token;
use super::parser::Parser;
use super::passes::Passes;
use super::symbols::Name;
use crate::Error;
use crate::ir::metadata::Metadata;
use crate::ir::{Function, Global, GlobalId, GlobalKind, Op, TypeId, TypeKind, Value, Variable};
use crate::version::upgrade::is_intrinsic;

impl Passes<'_> {
    /// Declares all undefined globals if that is allowed, and tells whether their users have to be parsed again.
    pub fn declare_undefined_globals(&mut self) -> bool {
        let source = self.symbols.source;
        if self.findings().failure.is_some() || self.findings().undefined_globals.is_empty() {
            return false;
        }
        let uses = std::mem::take(&mut self.findings().undefined_globals);
        let mut uses: Vec<_> =
            uses.into_iter().map(|found| (Name::of(&Token::at(source, found.offset)), found)).collect();
        uses.sort_unstable_by(|(left, first), (right, second)| (left, first.offset).cmp(&(right, second.offset)));
        for uses in uses.chunk_by(|left, right| left.0 == right.0) {
            let name = &uses[0].0;
            let calls_intrinsic = |(_, found): &(_, UndefinedUse)| {
                found.function_type.is_some_and(|ty| is_intrinsic(&self.module, name.text(), ty))
            };
            if let Some((_, other)) = uses.iter().find(|found| !calls_intrinsic(found)) {
                if self.symbols.allow_incomplete_ir {
                    let call = uses.iter().map(|(_, found)| found).find(|found| found.function_type.is_some());
                    let id = self.declare(name, call.unwrap_or(other));
                    self.symbols.globals.insert(name.clone(), id);
                } else {
                    self.findings().undefined_globals.push(*other);
                }
                continue;
            }
            for (function_type, found) in uses.iter().filter_map(|(_, found)| Some((found.function_type?, found))) {
                if !self.symbols.intrinsics.contains_key(&(name.clone(), function_type)) {
                    let id = self.declare(name, found);
                    self.symbols.intrinsics.insert((name.clone(), function_type), id);
                }
            }
        }
        self.findings().forget_contents();
        self.findings().undefined_globals.is_empty()
    }

    fn declare(&mut self, name: &Name<'_>, found: &UndefinedUse) -> GlobalId {
        let (value_type, kind) = match found.function_type {
            Some(function_type) => (function_type, GlobalKind::Function(Function::default())),
            None => (TypeId::I8, GlobalKind::Variable(Variable::default())),
        };
        self.module.globals.push(Global::new(self.module.strings.intern(name.text()), found.ty, value_type, kind))
    }

    /// In incomplete IR, drops the references to comdats and nodes that are not defined, and says so.
    pub fn drop_unknown_references(&mut self) {
        let Some(offset) = self.findings().undefined.take() else { return };
        let unknown = self.symbols.unknown_node.get().copied();
        let is_known = |node: Metadata| unknown.is_none() || node.as_node() != unknown;
        for global in self.module.globals.by_id_mut() {
            global.attachments.retain(|attachment| is_known(attachment.node));
            if let Some(body) = global.body_mut() {
                body.attachments.retain(|(_, attachment)| is_known(attachment.node));
                body.debug_records.retain(|record| is_known(record.variable) && is_known(record.location));
            }
        }
        self.module.named_metadata.iter_mut().for_each(|named| named.operands.retain(|&node| is_known(node)));
        let first = self.parser().spelling(offset);
        let message = format!("leaving out the metadata and comdats that are not defined, the first of them {first}");
        self.module.warnings.push(Error::new(message).in_file(&self.module.name));
    }
}

impl Parser<'_, '_> {
    /// In incomplete IR, the result of an operation that cannot be checked, since it works on a struct with no body.
    #[cold]
    pub fn unchecked_result_type(&self, mut op: Op, stated: TypeId, operand_types: &[TypeId]) -> Option<TypeId> {
        let types = &self.module.types;
        let mut pending: Vec<_> = operand_types.iter().copied().chain([stated]).chain(op.type_mut().copied()).collect();
        let mut seen = HashSet::new();
        while !matches!(types.kind(*pending.last()?), TypeKind::IdentifiedStruct { opaque: true, .. }) {
            let parts = types.get(pending.pop()?).parts;
            pending.extend(parts.iter().filter(|&&part| seen.insert(part)));
        }
        match (op, operand_types) {
            (Op::Load(_) | Op::Store(_) | Op::Phi | Op::VaArg, _) => Some(stated),
            (Op::GetElementPtr { .. }, &[base, ..]) => Some(base).filter(|&base| types.address_space(base).is_some()),
            (Op::InsertValue, &[aggregate, _, _, ..]) => Some(aggregate),
            // Its first use tells better; see `adopt_type`.
            (Op::ExtractValue, [_, _, ..]) => pending.pop(),
            _ => None,
        }
    }

    /// In incomplete IR, gives a member of an unknown struct the type that it is used as.
    #[cold]
    pub fn adopt_type(&mut self, value: Value, ty: TypeId) -> bool {
        let Some(id) = value.as_instruction().filter(|_| self.symbols.allow_incomplete_ir) else { return false };
        let member = &mut self.body[id];
        if member.op == Op::ExtractValue && !self.module.types.is_first_class(member.ty) {
            member.ty = ty;
        }
        member.ty == ty
    }
}
