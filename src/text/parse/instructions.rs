//! Instructions, apart from calls and those that access memory.

use hashbrown::HashSet;

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::{
    BinaryOp, CallForm, CastOp, Flags, InstructionId, MAX_ENTRIES, Op, Predicate, TailKind, TypeId, TypeKind, Value,
};

/// An instruction whose operands are on the parser's stack.
pub(super) struct Operation {
    pub op: Op,
    pub flags: Flags,
    /// The type of the result, where the text gives it.
    pub stated: TypeId,
}

impl Operation {
    #[inline]
    pub fn typed(op: Op, stated: TypeId) -> Self {
        Operation { op, flags: Flags::empty(), stated }
    }
}

impl From<Op> for Operation {
    #[inline]
    fn from(op: Op) -> Self {
        Operation::typed(op, TypeId::VOID)
    }
}

impl Parser<'_, '_> {
    /// Adds the next instruction to the body.
    #[inline]
    pub fn instruction(&mut self) -> Parsed<InstructionId> {
        let start = self.token.start;
        let Operation { op, flags, stated } = self.operation()?;
        let ty = self.result_type(op, stated, 0, start)?;
        if flags.intersects(Flags::FAST) && !op.allowed_flags(&self.module.types, ty).contains(flags) {
            fail!(start, "fast-math flags need a floating-point result, and this one is {}", self.type_name(ty));
        }
        let id = self.body.push(op, flags, ty, &self.operands);
        self.drop_operands(0);
        Ok(id)
    }

    fn operation(&mut self) -> Parsed<Operation> {
        let token = self.token;
        if !self.eat(Kind::Word) {
            return self.expected_instruction();
        }
        match token.text {
            b"call" => self.call(CallForm::Call, TailKind::None),
            b"invoke" => self.call(CallForm::Invoke, TailKind::None),
            b"callbr" => self.call(CallForm::CallBr, TailKind::None),
            b"tail" | b"musttail" | b"notail" => {
                self.expect_word("call")?;
                self.call(CallForm::Call, TailKind::from_keyword(token.text).unwrap_or(TailKind::None))
            }
            b"alloca" => self.alloca(),
            b"load" => self.load(),
            b"store" => self.store(),
            b"getelementptr" => self.get_element_ptr(),
            b"fence" => self.fence(),
            b"cmpxchg" => self.compare_exchange(),
            b"atomicrmw" => self.read_modify_write(),
            b"ret" => self.ret(),
            b"br" => self.branch(),
            b"switch" => self.switch(),
            b"indirectbr" => {
                self.operand()?;
                self.expect(Kind::Comma)?;
                self.destinations().map(|()| Op::IndirectBr.into())
            }
            b"unreachable" => Ok(Op::Unreachable.into()),
            b"resume" => self.plain(Op::Resume, 1),
            b"icmp" | b"fcmp" => {
                let is_float = token.text == b"fcmp";
                let flags = self.flags(if is_float { Flags::FAST } else { Flags::SAME_SIGN });
                let op = Op::Compare(self.predicate(is_float)?);
                self.pair().map(|()| Operation { flags, ..op.into() })
            }
            b"phi" => self.phi(),
            b"select" | b"fneg" => {
                let flags = self.flags(Flags::FAST);
                let operation =
                    if token.text == b"select" { self.plain(Op::Select, 3) } else { self.plain(Op::FNeg, 1) };
                Ok(Operation { flags, ..operation? })
            }
            b"freeze" => self.plain(Op::Freeze, 1),
            b"extractelement" => self.plain(Op::ExtractElement, 2),
            b"insertelement" => self.plain(Op::InsertElement, 3),
            b"shufflevector" => self.plain(Op::ShuffleVector, 3),
            b"extractvalue" => self.member_access(Op::ExtractValue, 1),
            b"insertvalue" => self.member_access(Op::InsertValue, 2),
            b"va_arg" => {
                self.operand()?;
                self.expect(Kind::Comma)?;
                Ok(Operation::typed(Op::VaArg, self.ty()?))
            }
            b"landingpad" => self.landing_pad(),
            b"cleanuppad" => self.pad(Op::CleanupPad),
            b"catchpad" => self.pad(Op::CatchPad),
            b"catchswitch" => {
                self.parent_pad()?;
                if self.peek().kind == Kind::CloseBracket {
                    fail!(self.token.start, "a `catchswitch` needs a handler");
                }
                self.destinations()?;
                Ok(Op::CatchSwitch { has_unwind_destination: self.unwind_destination()? }.into())
            }
            b"cleanupret" | b"catchret" => {
                self.expect_word("from")?;
                self.operand_of(TypeId::TOKEN)?;
                if token.text == b"cleanupret" {
                    return self.unwind_destination().map(|_| Op::CleanupRet.into());
                }
                self.expect_word("to")?;
                self.plain(Op::CatchRet, 1)
            }
            word => {
                let Some(op) =
                    BinaryOp::from_keyword(word).map(Op::Binary).or(CastOp::from_keyword(word).map(Op::Cast))
                else {
                    self.token = token;
                    return self.expected_instruction();
                };
                let flags = self.flags(op.allowed_flags(&self.module.types, TypeId::VOID));
                if let Op::Binary(_) = op {
                    return self.pair().map(|()| Operation { flags, ..op.into() });
                }
                self.operand()?;
                self.expect_word("to")?;
                Ok(Operation { op, flags, stated: self.ty()? })
            }
        }
    }

    #[cold]
    fn expected_instruction<T>(&self) -> Parsed<T> {
        let has_open_block = self.body.instructions.len() > self.body.block_ends.last().map_or(0, |&end| end as usize);
        match self.token.kind {
            Kind::CloseBrace | Kind::Label | Kind::LabelNumber if has_open_block => {
                self.expected("an instruction, since the block does not end with a terminator such as `br` or `ret`")
            }
            _ => self.expected("an instruction"),
        }
    }

    /// Takes the flags among `allowed` that come next.
    #[inline]
    pub fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        while self.at(Kind::Word) {
            let flag = match self.token.text {
                b"fast" => Flags::FAST,
                word => Flags::from_keyword(word).unwrap_or_default(),
            };
            // LLVM takes the flags of some operations only once.
            let is_repeated = flags.contains(flag) && allowed != Flags::FAST && allowed != Flags::GEP;
            if flag.is_empty() || !allowed.contains(flag) || is_repeated {
                break;
            }
            flags |= flag;
            self.advance();
        }
        if flags.contains(Flags::INBOUNDS) { flags - Flags::NO_UNSIGNED_SIGNED_WRAP } else { flags }
    }

    pub fn predicate(&mut self, is_float: bool) -> Parsed<Predicate> {
        let what =
            if is_float { "a predicate of `fcmp`, such as `oeq`" } else { "a predicate of `icmp`, such as `eq`" };
        self.expect_keyword(what, |word| Predicate::parse(word, is_float))
    }

    fn plain(&mut self, op: Op, operand_count: usize) -> Parsed<Operation> {
        self.operand_list(operand_count).map(|_| op.into())
    }

    /// A type and two values of it.
    #[inline]
    fn pair(&mut self) -> Parsed {
        let ty = self.operand()?;
        self.expect(Kind::Comma)?;
        self.operand_of(ty)
    }

    fn ret(&mut self) -> Parsed<Operation> {
        let start = self.token.start;
        let ty = self.type_or_void()?;
        let result = self.module.types.get(self.body.function_type).parts[0];
        if ty != result {
            fail!(start, "the function returns {}, and not {}", self.type_name(result), self.type_name(ty));
        } else if ty != TypeId::VOID {
            self.operand_of(ty)?;
        }
        Ok(Op::Ret.into())
    }

    fn branch(&mut self) -> Parsed<Operation> {
        if self.operand()? != TypeId::LABEL {
            self.expect(Kind::Comma)?;
            self.operand_list(2)?;
        }
        Ok(Op::Br.into())
    }

    fn switch(&mut self) -> Parsed<Operation> {
        self.operand_list(2)?;
        self.expect(Kind::OpenBracket)?;
        let mut cases = HashSet::new();
        while !self.eat(Kind::CloseBracket) {
            let start = self.token.start;
            self.operand_list(2)?;
            if !cases.insert(self.operands[self.operands.len() - 2]) {
                fail!(start, "this `switch` already has a case for this value");
            }
        }
        Ok(Op::Switch.into())
    }

    /// `[label %a, label %b]`
    pub fn destinations(&mut self) -> Parsed {
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, Self::destination)
    }

    /// `label %a`
    pub fn destination(&mut self) -> Parsed {
        let start = self.token.start;
        let ty = self.operand()?;
        self.check_same_type(start, TypeId::LABEL, ty)
    }

    fn phi(&mut self) -> Parsed<Operation> {
        let flags = self.flags(Flags::FAST);
        let stated = self.ty()?;
        let mut has_more = self.at(Kind::OpenBracket);
        while has_more {
            self.expect(Kind::OpenBracket)?;
            self.operand_of(stated)?;
            self.expect(Kind::Comma)?;
            self.operand_of(TypeId::LABEL)?;
            self.expect(Kind::CloseBracket)?;
            has_more = self.eat_inner_comma();
        }
        Ok(Operation { op: Op::Phi, flags, stated })
    }

    fn member_access(&mut self, op: Op, operand_count: usize) -> Parsed<Operation> {
        self.operand_list(operand_count)?;
        self.expect(Kind::Comma)?;
        self.member_index()?;
        while self.eat_inner_comma() {
            self.member_index()?;
        }
        Ok(op.into())
    }

    /// An index of `extractvalue` or `insertvalue`.
    pub fn member_index(&mut self) -> Parsed {
        let start = self.token.start;
        let index = self.unsigned(MAX_ENTRIES as u64 - 1)?;
        self.push_operand(Value::immediate(index as u32), TypeId::VOID, start);
        Ok(())
    }

    fn landing_pad(&mut self) -> Parsed<Operation> {
        let stated = self.ty()?;
        let cleanup = self.eat_word("cleanup");
        while let clause @ (b"catch" | b"filter") = self.token.word() {
            self.advance();
            let start = self.token.start;
            let value = self.typed_constant()?;
            let ty = self.module.type_of(value);
            if matches!(self.module.types.kind(ty), TypeKind::Array { .. }) != (clause == b"filter") {
                fail!(start, "a `filter` takes an array, and a `catch` anything else");
            }
            self.push_operand(value, ty, start);
        }
        Ok(Operation::typed(Op::LandingPad { cleanup }, stated))
    }

    fn parent_pad(&mut self) -> Parsed {
        self.expect_word("within")?;
        if !matches!(self.token.kind, Kind::Local | Kind::LocalNumber) && self.token.word() != b"none" {
            return self.expected("a pad or `none`");
        }
        self.operand_of(TypeId::TOKEN)
    }

    fn pad(&mut self, op: Op) -> Parsed<Operation> {
        self.parent_pad()?;
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, |parser| parser.ty().and_then(|ty| parser.argument_of(ty)))?;
        Ok(op.into())
    }

    /// Tells whether a block follows `unwind`, and not `to caller`.
    fn unwind_destination(&mut self) -> Parsed<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") { self.expect_word("caller").map(|()| false) } else { self.destination().map(|()| true) }
    }
}
