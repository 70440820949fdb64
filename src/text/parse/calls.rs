//! `call`, `invoke` and `callbr`.

use smallvec::{SmallVec, smallvec};

use super::findings::{Parsed, UndefinedUse};
use super::instructions::Operation;
use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::symbols::Name;
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributePlaces, AttributeSetId, Call, CallForm, ConstantKind, Flags,
    InlineAsm, Op, TailKind, TypeId, Value, ValueKind,
};
use crate::version::upgrade::retired;

/// A callee, some kinds of which need the type of the function, which may follow from the arguments.
enum Callee<'a> {
    Value(Value),
    Undeclared(Token<'a>),
    InlineAsm(InlineAsm),
}

impl<'a> Parser<'a, '_> {
    pub fn call(&mut self, form: CallForm, tail: TailKind) -> Parsed<Operation> {
        let module = self.module;
        let flags = if form == CallForm::Call { self.flags(Flags::FAST) } else { Flags::empty() };
        let calling_convention = self.calling_convention()?;
        self.pointee = None;
        let mut sets: SmallVec<[_; 16]> =
            smallvec![AttributeSetId::EMPTY, self.value_attributes(AttributePlaces::RESULT)?];
        let address_space = self.address_space()?.unwrap_or(self.symbols.layout.program_address_space);
        let mut callee_type = module.types.pointer(address_space);
        let type_start = self.token.start;
        let stated = self.type_or_void()?;
        let callee_start = self.token.start;
        let (callee_name, callee) = (self.token.text, self.callee(callee_type)?);
        if let Callee::InlineAsm(_) = callee {
            callee_type = TypeId::PTR;
        }
        self.push_operand(Value::immediate(0), callee_type, callee_start);

        let mut parts: SmallVec<[_; 16]> = smallvec![stated];
        let (mut forwards_arguments, mut pointees) = (false, Vec::new());
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| {
            if tail == TailKind::MustTail && parser.eat_ellipsis()? {
                forwards_arguments = true;
                return Ok(());
            }
            let ty = parser.ty()?;
            pointees.extend(parser.pointee.map(|pointee| (parts.len() - 1, pointee)));
            parts.push(ty);
            sets.push(match ty {
                TypeId::METADATA => AttributeSetId::EMPTY,
                _ => parser.value_attributes(AttributePlaces::PARAMETER)?,
            });
            parser.argument_of(ty)
        })?;
        if tail == TailKind::MustTail
            && module.types.signature(self.body.function_type).is_some_and(|(.., vararg)| vararg != forwards_arguments)
        {
            fail!(callee_start, "the arguments of a `musttail` call end with `...` just if the caller's parameters do");
        }
        let function_type = match module.types.signature(stated) {
            Some(_) => stated,
            None => self.signature(
                &parts,
                false,
                |index| if index == 0 { type_start } else { self.operand_place(index).1 },
            )?,
        };
        if !pointees.is_empty() {
            self.add_element_types(&callee, callee_name, &pointees, &mut sets);
        }
        self.operands[0] = match callee {
            Callee::Value(value) => value,
            Callee::Undeclared(token) => self.undeclared_callee(&token, callee_type, function_type),
            Callee::InlineAsm(asm) => {
                module.constants.add(callee_type, ConstantKind::InlineAsm(InlineAsm { function_type, ..asm }), &[])
            }
        };

        sets[0] = self.function_attributes()?;
        if self.at(Kind::OpenBracket) {
            self.operand_bundles()?;
        }
        self.call_destinations(form)?;
        let call =
            Call { form, tail, calling_convention, function_type, attributes: module.attributes.add_list(&sets) };
        Ok(Operation { flags, ..Op::Call(call).into() })
    }

    /// Says what the typed pointers among the arguments point to, where that is now needed.
    fn add_element_types(
        &self,
        callee: &Callee<'_>,
        name: &[u8],
        pointees: &[(usize, TypeId)],
        sets: &mut [AttributeSetId],
    ) {
        let (attributes, strings) = (&self.module.attributes, &self.module.strings);
        let arguments: Vec<_> = match callee {
            Callee::InlineAsm(asm) => retired::indirect_arguments(&strings[asm.constraints]).collect(),
            _ => retired::element_typed_argument(name).into_iter().collect(),
        };
        for &(index, pointee) in pointees.iter().filter(|(index, _)| arguments.binary_search(index).is_ok()) {
            let set = &mut sets[AttributeIndex::Parameter(index).position()];
            // One that is spelled out comes later, and so counts.
            let mut with_type =
                [&[Attribute::Type(AttributeKind::ElementType, pointee)], attributes.get(*set)].concat();
            *set = attributes.add_set(strings, &mut with_type);
        }
    }

    fn callee(&mut self, ty: TypeId) -> Parsed<Callee<'a>> {
        let token = self.token;
        if matches!(token.kind, Kind::Global | Kind::GlobalNumber) {
            let found = self.find_global();
            self.advance();
            let Some(id) = found else { return Ok(Callee::Undeclared(token)) };
            return self.check_use(token.start, ty, self.module.globals[id].ty).map(|()| Callee::Value(id.into()));
        } else if !self.eat_word("asm") {
            return self.value(ty).map(Callee::Value);
        }
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let text = self.interned_string()?;
        self.expect(Kind::Comma)?;
        let (constraints, function_type) = (self.interned_string()?, TypeId::VOID);
        let asm = InlineAsm { function_type, text, constraints, side_effects, align_stack, intel_dialect, can_unwind };
        Ok(Callee::InlineAsm(asm))
    }

    #[cold]
    fn undeclared_callee(&self, name: &Token<'a>, ty: TypeId, function_type: TypeId) -> Value {
        match self.symbols.intrinsics.get(&(Name::of(name), function_type)) {
            Some(&id) => id.into(),
            None => self.undefined_global(UndefinedUse { offset: name.start, ty, function_type: Some(function_type) }),
        }
    }

    /// Parses a value of type `ty`, which may be `metadata`, as the next operand.
    #[inline]
    pub fn argument_of(&mut self, ty: TypeId) -> Parsed {
        if ty != TypeId::METADATA {
            return self.operand_of(ty);
        }
        let start = self.token.start;
        self.metadata_argument().map(|value| self.push_operand(value, ty, start))
    }

    fn operand_bundles(&mut self) -> Parsed {
        self.advance();
        if self.at(Kind::CloseBracket) {
            return self.expected("an operand bundle");
        }
        self.list(Kind::CloseBracket, |parser| {
            let start = parser.token.start;
            let tag = Value::new(ValueKind::BundleTag(parser.interned_string()?));
            parser.push_operand(tag, TypeId::VOID, start);
            parser.expect(Kind::OpenParen)?;
            parser.list(Kind::CloseParen, |parser| parser.ty().and_then(|ty| parser.argument_of(ty)))
        })
    }

    fn call_destinations(&mut self, form: CallForm) -> Parsed {
        if form == CallForm::Call {
            return Ok(());
        }
        let first = self.operands.len();
        self.expect_word("to")?;
        self.destination()?;
        if form == CallForm::Invoke {
            self.expect_word("unwind")?;
            return self.destination();
        }
        self.destinations()?;
        self.push_operand(Value::immediate((self.operands.len() - first) as u32), TypeId::VOID, self.token.start);
        Ok(())
    }
}
