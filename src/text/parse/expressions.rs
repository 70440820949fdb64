//! Constant expressions, those that LLVM has since dropped included.

use num_bigint::BigInt;

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::{BinaryOp, CastOp, Op, TypeId, Value};

impl Parser<'_, '_> {
    /// The expression that starts here, if one does.
    pub fn constant_expression(&mut self) -> Parsed<Option<Value>> {
        let (start, first) = (self.token.start, self.operands.len());
        let word = self.token.word();
        let mut op = match word {
            b"getelementptr" => Op::GetElementPtr { source_type: TypeId::VOID },
            b"icmp" | b"fcmp" => Op::Compare(crate::ir::Predicate::Eq),
            b"fneg" => Op::FNeg,
            b"select" => Op::Select,
            b"extractelement" => Op::ExtractElement,
            b"insertelement" => Op::InsertElement,
            b"shufflevector" => Op::ShuffleVector,
            b"extractvalue" => Op::ExtractValue,
            b"insertvalue" => Op::InsertValue,
            _ => match CastOp::from_keyword(word).map(Op::Cast).or(BinaryOp::from_keyword(word).map(Op::Binary)) {
                Some(op) => op,
                None => return Ok(None),
            },
        };
        self.advance();
        let allowed = match op {
            Op::Binary(op) if op.is_float() || op == BinaryOp::Or => Default::default(),
            Op::Binary(_) | Op::GetElementPtr { .. } => op.allowed_flags(&self.module.types, TypeId::VOID),
            _ => Default::default(),
        };
        let flags = self.flags(allowed);
        let mut range = None;
        if let Op::Compare(predicate) = &mut op {
            *predicate = self.predicate(word == b"fcmp")?;
        } else if matches!(op, Op::GetElementPtr { .. }) && self.eat_word("inrange") {
            range = Some((self.token.start, self.parenthesized(Self::range_bounds)?));
        }

        self.expect(Kind::OpenParen)?;
        if let Op::GetElementPtr { source_type } = &mut op {
            *source_type = self.ty()?;
            self.expect(Kind::Comma)?;
        }
        loop {
            if matches!(op, Op::ExtractValue | Op::InsertValue) && self.at(Kind::Integer) {
                self.member_index()?;
            } else {
                if matches!(op, Op::GetElementPtr { .. }) && self.operands.len() > first {
                    // Up to LLVM 18 this hint marked an index. Later ones drop it from old bitcode, and so do we.
                    self.eat_word("inrange");
                }
                let ty = self.ty()?;
                let start = self.token.start;
                self.constant(ty).map(|operand| self.push_operand(operand, ty, start))?;
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        let stated = if let Op::Cast(_) = op { self.expect_word("to").and_then(|()| self.ty())? } else { TypeId::VOID };
        self.expect(Kind::CloseParen)?;

        let ty = self.result_type(op, stated, first, start)?;
        let mut in_range = None;
        if let Op::GetElementPtr { source_type } = op {
            self.check_indexable(start, source_type, self.operands.len() - first)?;
            if let Some((start, bounds)) = range {
                in_range = Some(self.in_range(start, bounds, ty)?);
            }
        }
        let value = self.module.expression(op, flags, ty, &self.operands[first..], in_range);
        self.drop_operands(first);
        Ok(Some(value))
    }

    /// Two integers with a comma between them.
    pub fn range_bounds(&mut self) -> Parsed<[BigInt; 2]> {
        let lower = self.big_integer()?;
        self.advance();
        self.expect(Kind::Comma)?;
        let upper = self.big_integer()?;
        self.advance();
        Ok([lower, upper])
    }

    /// The bounds of `inrange`, as offsets for pointers of type `ty`.
    fn in_range(&self, start: usize, bounds: [BigInt; 2], ty: TypeId) -> Parsed<[Value; 2]> {
        let (module, types) = (self.module, &self.module.types);
        let width = self.symbols.layout.pointer(types.address_space(types.scalar(ty)).unwrap_or(0)).index_bits;
        let bounds = bounds.map(|bound| module.big_integer(types.integer(width), &bound));
        let [lower, upper] = bounds.map(|bound| match module.constant(bound)?.kind {
            crate::ir::ConstantKind::Number(bits) => Some(bits.to_signed(&module.strings, width)),
            _ => None,
        });
        if lower >= upper {
            fail!(start, "the end of `inrange` has to be greater than its start");
        }
        Ok(bounds)
    }
}
