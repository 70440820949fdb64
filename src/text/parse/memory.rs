//! The instructions that allocate, address and access memory.

use super::findings::Parsed;
use super::instructions::Operation;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::AtomicOrdering::{self, Acquire, AcquireRelease, Monotonic, NotAtomic, Release, Unordered};
use crate::ir::{Align, AtomicRmwOp, Flags, MemoryAccess, Op, OrderingPair, StringId, TypeId, TypeLayout};

impl Parser<'_, '_> {
    /// The layout of the type `ty`, which stands at `offset` and has to have a size.
    fn layout_of(&self, offset: usize, ty: TypeId) -> Parsed<TypeLayout> {
        match self.symbols.layout.layout_of(self.module, ty) {
            Some(layout) => Ok(layout),
            None if self.symbols.allow_incomplete_ir => self.layout_of(offset, TypeId::I8),
            None => fail!(offset, "{} has no size", self.type_name(ty)),
        }
    }

    /// Checks the type that a `getelementptr` with so many operands steps over.
    #[inline]
    pub fn check_indexable(&mut self, offset: usize, source_type: TypeId, operand_count: usize) -> Parsed {
        if operand_count > 1 && source_type != TypeId::I8 && self.sized_types.insert(source_type) {
            self.layout_of(offset, source_type).inspect_err(|_| self.sized_types.clear())?;
        }
        Ok(())
    }

    /// The `, align N` at the end of an instruction.
    #[inline]
    fn trailing_alignment(&mut self) -> Parsed<Option<Align>> {
        let mut align = None;
        while self.eat_inner_comma() {
            if !self.eat_word("align") {
                return self.expected("`align` or an attachment");
            }
            align = Some(self.alignment()?);
        }
        Ok(align)
    }

    pub fn alloca(&mut self) -> Parsed<Operation> {
        let (inalloca, swifterror) = (self.eat_word("inalloca"), self.eat_word("swifterror"));
        let start = self.token.start;
        let allocated_type = self.ty()?;
        let is_function = self.module.types.signature(allocated_type).is_some();
        if is_function || matches!(allocated_type, TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN) {
            fail!(start, "{} cannot be allocated", self.type_name(allocated_type));
        }
        let (mut align, mut address_space) = (None, None);
        while address_space.is_none() && self.eat_inner_comma() {
            match self.token.word() {
                b"addrspace" => address_space = self.address_space()?,
                b"align" if align.is_none() => {
                    self.advance();
                    align = Some(self.alignment()?);
                }
                _ if align.is_none() && self.operands.is_empty() => drop(self.operand()?),
                _ => return self.expected("`align`, `addrspace` or an attachment"),
            }
        }
        if self.operands.is_empty() {
            let one = self.word_constant(TypeId::I32, 1);
            self.push_operand(one, TypeId::I32, start);
        }
        let align =
            align.map_or_else(|| self.layout_of(start, allocated_type).map(|layout| layout.preferred_align), Ok)?;
        let op = Op::Alloca { allocated_type, align, inalloca, swifterror };
        Ok(Operation::typed(op, self.module.types.pointer(address_space.unwrap_or(0))))
    }

    pub fn load(&mut self) -> Parsed<Operation> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let start = self.token.start;
        let ty = self.ty()?;
        if !self.eat(Kind::Comma) {
            return self.expected_pointer_after_type();
        }
        self.operand()?;
        let access = self.access(start, ty, volatile, atomic.then_some(&[Release, AcquireRelease]))?;
        Ok(Operation::typed(Op::Load(access), ty))
    }

    #[cold]
    fn expected_pointer_after_type<T>(&self) -> Parsed<T> {
        if self.pointee.is_some() {
            fail!(
                self.token.start,
                "a pointer with no type before it is the syntax of LLVM 3.6, and text is read from 3.7 on"
            );
        }
        self.expected("`,` and a pointer")
    }

    pub fn store(&mut self) -> Parsed<Operation> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        self.operand_list(2)?;
        let (ty, start) = self.operand_place(0);
        Ok(Op::Store(self.access(start, ty, volatile, atomic.then_some(&[Acquire, AcquireRelease]))?).into())
    }

    /// What follows the operands of a `load` or `store` of `ty`. An atomic one has orderings that it `refuses`.
    #[inline]
    fn access(
        &mut self,
        start: usize,
        ty: TypeId,
        volatile: bool,
        refuses: Option<&[AtomicOrdering; 2]>,
    ) -> Parsed<MemoryAccess> {
        let (scope, ordering) = match refuses {
            Some(refused) => (self.scope()?, self.ordering(refused)?),
            None => (StringId::EMPTY, NotAtomic),
        };
        let align = match self.trailing_alignment()? {
            Some(align) => align,
            None if ordering != NotAtomic => fail!(start, "an atomic access has to give its alignment"),
            None => self.layout_of(start, ty)?.abi_align,
        };
        Ok(MemoryAccess { align, volatile, ordering, scope })
    }

    fn scope(&mut self) -> Parsed<StringId> {
        // Before LLVM 5 this was the only scope.
        if self.eat_word("singlethread") {
            return Ok(self.module.strings.intern(b"singlethread"));
        }
        if self.eat_word("syncscope") { self.parenthesized(Self::interned_string) } else { Ok(StringId::EMPTY) }
    }

    fn ordering(&mut self, refused: &[AtomicOrdering]) -> Parsed<AtomicOrdering> {
        let start = self.token.start;
        let ordering = self.expect_keyword("an ordering, such as `seq_cst`", AtomicOrdering::from_keyword)?;
        if refused.contains(&ordering) {
            fail!(start, "the ordering cannot be `{}` here", ordering.keyword());
        }
        Ok(ordering)
    }

    pub fn get_element_ptr(&mut self) -> Parsed<Operation> {
        let flags = self.flags(Flags::GEP);
        let start = self.token.start;
        let source_type = self.ty()?;
        if !self.eat(Kind::Comma) {
            return self.expected_pointer_after_type();
        }
        self.operand()?;
        while self.eat_inner_comma() {
            self.operand()?;
        }
        self.check_indexable(start, source_type, self.operands.len())?;
        Ok(Operation { flags, ..Op::GetElementPtr { source_type }.into() })
    }

    pub fn fence(&mut self) -> Parsed<Operation> {
        let scope = self.scope()?;
        Ok(Op::Fence { scope, ordering: self.ordering(&[Unordered, Monotonic])? }.into())
    }

    pub fn compare_exchange(&mut self) -> Parsed<Operation> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        self.operand_list(3)?;
        let scope = self.scope()?;
        let success = self.ordering(&[Unordered])?;
        let orderings = OrderingPair::new(success, self.ordering(&[Unordered, Release, AcquireRelease])?);
        Ok(Op::CmpXchg { align: self.atomic_alignment()?, volatile, weak, orderings, scope }.into())
    }

    pub fn read_modify_write(&mut self) -> Parsed<Operation> {
        let volatile = self.eat_word("volatile");
        let op = self.expect_keyword("an operation, such as `add` or `xchg`", AtomicRmwOp::from_keyword)?;
        self.operand_list(2)?;
        let (scope, ordering) = (self.scope()?, self.ordering(&[Unordered])?);
        Ok(Op::AtomicRmw { op, align: self.atomic_alignment()?, volatile, ordering, scope }.into())
    }

    /// The alignment of `cmpxchg` or `atomicrmw`, which is by default the size of the value.
    fn atomic_alignment(&mut self) -> Parsed<Align> {
        let (ty, start) = self.operand_place(1);
        let stated = self.trailing_alignment()?;
        match stated.or(Align::from_bytes(self.layout_of(start, ty)?.store_size())) {
            Some(align) => Ok(align),
            None => fail!(start, "the size of an atomic value has to be a power of two"),
        }
    }
}
