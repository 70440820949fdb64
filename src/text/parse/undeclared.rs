//! Declaring the globals that a text uses without defining them. LLVM allows that for calls of intrinsics.

use super::lexer::Token;
use super::passes::Passes;
use super::symbols::Name;
use crate::intrinsics::Intrinsic;
use crate::ir::{Function, Global, GlobalKind};

impl Passes<'_> {
    /// Declares all undefined globals if that is allowed, and tells whether their users have to be parsed again.
    pub fn declare_undefined_globals(&mut self) -> bool {
        let source = self.symbols.source;
        if self.findings().failure.is_some() {
            return false;
        }
        let uses = std::mem::take(&mut self.findings().undefined_globals);
        let mut uses: Vec<_> =
            uses.into_iter().map(|found| (Name::of(&Token::at(source, found.offset)), found)).collect();
        uses.sort_unstable_by(|(left, first), (right, second)| (left, first.offset).cmp(&(right, second.offset)));
        for (name, found) in &uses {
            let (Some(function_type), Some(_)) = (found.function_type, Intrinsic::find(name.text())) else {
                self.findings().undefined_globals.push(*found);
                continue;
            };
            self.symbols.intrinsics.entry((name.clone(), function_type)).or_insert_with(|| {
                let (name, kind) = (self.module.strings.intern(name.text()), GlobalKind::Function(Function::default()));
                self.module.globals.push(Global::new(name, found.ty, function_type, kind))
            });
        }
        self.findings().use_list_orders.retain(|_| uses.is_empty());
        !uses.is_empty() && self.findings().undefined_globals.is_empty()
    }
}
