//! The operations of a `DIExpression`.

use super::{Node, dwarf};

/// One operation of an expression.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// A `DW_OP_` number.
    pub code: u64,
    arguments: [u64; 2],
    /// Whether the expression ends before the operation has all of its arguments.
    is_cut_short: bool,
}

impl Operation {
    /// The numbers that follow the code.
    pub fn arguments(&self) -> &[u64] {
        &self.arguments[..argument_count(self.code)]
    }
}

#[allow(non_upper_case_globals)]
fn argument_count(code: u64) -> usize {
    use dwarf::*;
    match code {
        DW_OP_LLVM_convert
        | DW_OP_LLVM_fragment
        | DW_OP_LLVM_extract_bits_sext
        | DW_OP_LLVM_extract_bits_zext
        | DW_OP_bregx => 2,
        DW_OP_breg0..=DW_OP_breg31
        | DW_OP_constu
        | DW_OP_consts
        | DW_OP_deref_size
        | DW_OP_plus_uconst
        | DW_OP_LLVM_tag_offset
        | DW_OP_LLVM_entry_value
        | DW_OP_LLVM_arg
        | DW_OP_regx => 1,
        _ => 0,
    }
}

impl<'a> Node<'a> {
    /// The operations of a `DIExpression`. Missing arguments read as zero.
    pub fn operations(self) -> impl Iterator<Item = Operation> + Clone + 'a {
        let mut elements = self.elements();
        std::iter::from_fn(move || {
            let code = elements.next()?;
            let count = argument_count(code);
            let is_cut_short = elements.len() < count;
            let arguments = std::array::from_fn(|index| if index < count { elements.next().unwrap_or(0) } else { 0 });
            Some(Operation { code, arguments, is_cut_short })
        })
    }

    /// Whether LLVM takes this `DIExpression` as well formed.
    #[allow(non_upper_case_globals)]
    pub fn is_valid_expression(self) -> bool {
        use dwarf::*;
        let starts_with_first_argument = self.elements().take(2).eq([DW_OP_LLVM_arg, 0]);
        let mut operations = self.operations().enumerate().peekable();
        while let Some((position, operation)) = operations.next() {
            let next = operations.peek().map(|(_, next)| next.code);
            let is_in_place = match operation.code {
                _ if operation.is_cut_short => false,
                // LLVM looks no further than a register.
                DW_OP_reg0..=DW_OP_breg31 => return true,
                DW_OP_LLVM_fragment => next.is_none(),
                DW_OP_stack_value => next.is_none_or(|next| next == DW_OP_LLVM_fragment),
                DW_OP_swap => self.elements().len() > 1,
                DW_OP_LLVM_entry_value => {
                    return position == usize::from(starts_with_first_argument) && operation.arguments() == [1];
                }
                DW_OP_deref | DW_OP_constu | DW_OP_consts | DW_OP_dup | DW_OP_over | DW_OP_rot => true,
                DW_OP_xderef..=DW_OP_xor | DW_OP_eq..=DW_OP_ne | DW_OP_lit0 | DW_OP_regx | DW_OP_bregx => true,
                DW_OP_deref_size | DW_OP_push_object_address => true,
                DW_OP_LLVM_convert | DW_OP_LLVM_tag_offset | DW_OP_LLVM_implicit_pointer | DW_OP_LLVM_arg => true,
                DW_OP_LLVM_extract_bits_sext | DW_OP_LLVM_extract_bits_zext => true,
                _ => false,
            };
            if !is_in_place {
                return false;
            }
        }
        true
    }
}
