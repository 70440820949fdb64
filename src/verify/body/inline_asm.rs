//! Inline assembly: its constraints, against its type and against the call.

use smallvec::SmallVec;

use super::CallSite;
use crate::ir::{AttributeKind, CallForm, InlineAsm, TypeId};
use crate::verify::Checked;
use crate::{Escaped, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

struct Constraint {
    role: Role,
    /// Whether the operand is the address of the value.
    is_indirect: bool,
    /// For an output, the input that shares its place, in each alternative in which one does.
    ties: SmallVec<[(usize, usize); 1]>,
}

impl Constraint {
    fn takes_argument(&self) -> bool {
        self.role == Role::Input || (self.role == Role::Output && self.is_indirect)
    }
}

fn parse(text: &[u8]) -> Result<Vec<Constraint>> {
    let mut constraints = Vec::new();
    for piece in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
        let Some(constraint) = parse_one(piece, &mut constraints) else {
            bail!("the constraint \"{}\" of the inline assembly is malformed", Escaped(piece));
        };
        constraints.push(constraint);
    }
    Ok(constraints)
}

fn parse_one(text: &[u8], earlier: &mut [Constraint]) -> Option<Constraint> {
    let require = |holds: bool| holds.then_some(());
    let (role, text) = match text {
        [b'~', rest @ ..] => (Role::Clobber, rest.starts_with(b"{").then_some(rest)?),
        [b'=', rest @ ..] => (Role::Output, rest),
        [b'!', rest @ ..] => (Role::Label, rest),
        _ => (Role::Input, text),
    };
    let (is_indirect, text) = text.strip_prefix(b"*").map_or((false, text), |rest| (true, rest));
    let (modifiers, mut codes) = text.split_at(text.iter().position(|byte| !b"&%#*".contains(byte))?);
    require(matches!((modifiers, role), (b"" | b"%", _) | (b"&" | b"&%" | b"%&", Role::Output)))?;

    let (position, mut alternative) = (earlier.len(), 0);
    while let Some(&first) = codes.first() {
        let len = match first {
            b'{' => codes.iter().position(|&byte| byte == b'}')? + 1,
            b'^' => 3,
            b'@' => 2 + char::from(*codes.get(1)?).to_digit(10)? as usize,
            b'0'..=b'9' => codes.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            _ => 1,
        };
        let code = codes.split_off(..len)?;
        alternative += usize::from(first == b'|');
        if first.is_ascii_digit() {
            let output = earlier.get_mut(str::from_utf8(code).ok()?.parse::<usize>().ok()?)?;
            require(output.role == Role::Output && role == Role::Input)?;
            match output.ties.iter().find(|tie| tie.0 == alternative) {
                Some(&(_, input)) => require(input == position)?,
                None => output.ties.push((alternative, position)),
            }
        }
    }
    Some(Constraint { role, is_indirect, ties: SmallVec::new() })
}

fn check_order(constraints: &[Constraint]) -> Checked {
    for pair in constraints.windows(2) {
        let (earlier, later) = (pair[0].role, pair[1].role);
        ensure!(later != Role::Output || earlier == Role::Output, "the outputs of inline assembly must come first");
        ensure!(earlier != Role::Clobber || later == Role::Clobber, "the clobbers of inline assembly must come last");
    }
    Ok(())
}

impl CallSite<'_> {
    pub(super) fn check_inline_asm(&self, inline_asm: InlineAsm) -> Checked {
        let (module, types) = (self.context.module, &self.context.module.types);
        let constraints = parse(&module.strings[inline_asm.constraints])?;
        check_order(&constraints)?;
        let count = |fits: fn(&Constraint) -> bool| constraints.iter().filter(|constraint| fits(constraint)).count();

        ensure!(
            inline_asm.function_type == self.call.function_type
                && types.signature(self.call.function_type).is_some_and(|(.., vararg)| !vararg),
            "inline assembly must be called with its own type, which cannot be variadic"
        );
        let outputs = count(|constraint| constraint.role == Role::Output && !constraint.is_indirect);
        let (fits, expected) = match outputs {
            0 => (self.result == TypeId::VOID, "void"),
            1 => (!types.is_struct(self.result), "a value that is no struct"),
            _ => (types.is_struct(self.result) && types.get(self.result).parts.len() == outputs, "a struct of them"),
        };
        ensure!(fits, "inline assembly with {outputs} direct outputs must return {expected}");
        let inputs = count(Constraint::takes_argument);
        ensure!(inputs == self.arguments.len(), "the constraints of the inline assembly ask for {inputs} arguments");

        for (index, constraint) in constraints.iter().filter(|constraint| constraint.takes_argument()).enumerate() {
            let has_element_type = self.has_attribute(index, AttributeKind::ElementType);
            ensure!(
                constraint.is_indirect == has_element_type,
                "argument {} must have elementtype if its constraint is indirect, and only then",
                index + 1
            );
        }
        let labels = count(|constraint| constraint.role == Role::Label);
        if self.call.form != CallForm::CallBr {
            ensure!(labels == 0, "only callbr can have label constraints");
            return Ok(());
        }
        ensure!(
            labels + 1 == self.operands.destinations.len(),
            "callbr needs one label constraint for each indirect destination"
        );
        ensure!(!inline_asm.can_unwind, "the inline assembly of callbr cannot unwind");
        Ok(())
    }
}
