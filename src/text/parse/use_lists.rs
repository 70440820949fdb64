//! `uselistorder` directives. They are checked, and those of blocks are kept for the `; preds =` comments.

use hashbrown::HashMap;

use super::findings::{Failure, Parsed};
use super::lexer::Kind;
use super::parser::Parser;
use super::passes::Passes;
use crate::ir::{BlockId, ConstantKind, GlobalId, Module, TypeId, Value};

/// One directive.
pub(super) struct UseListOrder {
    offset: usize,
    value: Value,
    /// The function that `value` is a block of, where the directive stands outside it.
    function: Option<GlobalId>,
    indexes: Vec<u32>,
}

impl UseListOrder {
    /// Holds the directive against the count of its value's uses, of which `unsure` more may exist.
    fn check(&self, uses: usize, unsure: usize) -> Parsed {
        if !(uses..=uses.saturating_add(unsure)).contains(&self.indexes.len()) {
            fail!(self.offset, "this order has {} indexes, and its value has {uses} uses", self.indexes.len());
        }
        Ok(())
    }
}

impl Parser<'_, '_> {
    fn use_list_order(&mut self) -> Parsed<UseListOrder> {
        let (offset, is_of_block) = (self.token.start, self.token.word() == b"uselistorder_bb");
        self.advance();
        let (function, value) = match is_of_block {
            true => self
                .function_and_block(TypeId::PTR)?
                .map_or((None, self.module.poison(TypeId::PTR)), |(function, block)| (Some(function), block.into())),
            false => (None, self.ty().and_then(|ty| self.value(ty))?),
        };
        self.expect(Kind::Comma)?;
        let (start, mut indexes) = (self.token.start, Vec::new());
        self.expect(Kind::OpenBrace)?;
        self.list(Kind::CloseBrace, |parser| parser.unsigned_32().map(|index| indexes.push(index)))?;
        let mut sorted = indexes.clone();
        sorted.sort_unstable();
        if !sorted.iter().copied().eq(0..sorted.len() as u32) {
            fail!(start, "expected each index from 0 to {} once", indexes.len() - 1);
        } else if sorted == indexes {
            fail!(start, "these indexes do not change the order");
        }
        Ok(UseListOrder { offset, value, function, indexes })
    }

    /// The directives at the end of a body.
    pub fn local_use_list_orders(&mut self) -> Parsed<Vec<UseListOrder>> {
        let mut orders = Vec::new();
        while self.token.word() == b"uselistorder" {
            orders.push(self.use_list_order()?);
        }
        Ok(orders)
    }

    /// Checks the directives of the finished body, apart from those of constants, which other functions use too.
    pub fn apply_local_use_list_orders(&mut self, orders: Vec<UseListOrder>) -> Parsed {
        if orders.is_empty() || self.is_probing {
            return Ok(());
        }
        let body = &mut self.body;
        let mut uses = HashMap::<Value, usize>::new();
        for instruction in &body.instructions {
            for (position, &operand) in body.operands(instruction).iter().enumerate() {
                // The blocks of a phi are not uses.
                *uses.entry(operand).or_default() +=
                    usize::from(instruction.op != crate::ir::Op::Phi || position % 2 == 0);
            }
        }
        for order in orders {
            let value = self.locals.resolve(order.value);
            if value.is_constant() {
                self.symbols.findings().use_list_orders.push(order);
                continue;
            }
            // A `blockaddress` is one more use of its block.
            order.check(uses.get(&value).copied().unwrap_or(0), usize::from(value.as_block().is_some()))?;
            if let Some(block) = value.as_block() {
                body.block_use_orders.push((block, order.indexes));
            }
        }
        Ok(())
    }
}

impl Passes<'_> {
    /// Checks the directives that stand outside functions, and those of constants.
    pub fn use_list_orders(&mut self) {
        let outer = self.parse(&self.outline.use_list_orders, |parser| parser.use_list_order());
        let orders: Vec<_> = self.findings().use_list_orders.drain(..).chain(outer.into_iter().flatten()).collect();
        if orders.is_empty() || self.findings().failure.is_some() || !self.findings().undefined_globals.is_empty() {
            return;
        }
        let uses = count_uses(&self.module);
        for order in orders {
            if let Err(failure) = self.apply_use_list_order(order, &uses) {
                self.findings().fail(failure);
            }
        }
    }

    fn apply_use_list_order(&mut self, order: UseListOrder, uses: &Uses) -> Result<(), Failure> {
        let count = uses.get(&(order.function, order.value)).copied().unwrap_or(0);
        if let Some((function, block)) = order.function.zip(order.value.as_block()) {
            order.check(count, 0)?;
            let orders: Option<&mut Vec<(BlockId, _)>> =
                self.module.globals[function].body_mut().map(|body| &mut body.block_use_orders);
            orders.into_iter().for_each(|orders| orders.push((block, order.indexes.clone())));
            return Ok(());
        }
        // Since LLVM 21, plain data has no list of uses.
        let has_list = self.module.constant(order.value).is_none_or(|constant| !constant.operands.is_empty());
        let is_in_function =
            self.outline.use_list_orders.binary_search_by_key(&order.offset, |entity| entity.start).is_err();
        match (has_list, is_in_function) {
            (false, _) => Ok(()),
            // It counts the uses so far, and later functions may add more.
            (true, true) if order.indexes.len() <= count => Ok(()),
            (true, _) => order.check(count, 0),
        }
    }
}

/// The count of the uses of each constant, global and block. A block has its function beside it.
type Uses = HashMap<(Option<GlobalId>, Value), usize>;

fn count_uses(module: &Module) -> Uses {
    let mut uses = Uses::new();
    for (id, global) in module.globals.iter() {
        global.operands().for_each(|operand| *uses.entry((None, operand)).or_default() += 1);
        let Some(body) = global.body() else { continue };
        for instruction in &body.instructions {
            for &operand in body.operands(instruction) {
                if operand.is_constant() || operand.as_block().is_some() && instruction.op != crate::ir::Op::Phi {
                    *uses.entry((operand.as_block().map(|_| id), operand)).or_default() += 1;
                }
            }
        }
    }
    for constant in
        (0..module.constants.id_bound()).map(|index| module.constants.get(crate::ir::ConstantId::new(index)))
    {
        if let ConstantKind::BlockAddress(block) = constant.kind {
            *uses.entry((constant.operands[0].as_global(), block.into())).or_default() += 1;
        } else {
            constant.operands.iter().for_each(|&operand| *uses.entry((None, operand)).or_default() += 1);
        }
    }
    uses
}
