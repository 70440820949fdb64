//! Variables, functions, aliases, ifuncs and comdats.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::findings::Parsed;
use super::lexer::{Kind, Token};
use super::outline::Entity;
use super::parser::Parser;
use super::symbols::Name;
use crate::ir::{
    Align, Attribute, AttributeKind, AttributePlaces, AttributeSetId, CodeModel, Comdat, ComdatKind, DllStorage,
    Function, FunctionBody, Global, GlobalKind, Linkage, SanitizerFlags, StringId, ThreadLocalMode, TypeId, TypeKind,
    UnnamedAddr, Variable, Visibility,
};

impl<'a> Parser<'a, '_> {
    /// `$name = comdat kind`
    pub fn comdat_definition(&mut self) -> Parsed<(Cow<'a, [u8]>, Comdat)> {
        let name = self.token.unescaped();
        self.advance();
        self.expect(Kind::Equals)?;
        self.expect_word("comdat")?;
        // LLVM 13 renamed it.
        let kind = |word: &[u8]| {
            ComdatKind::from_keyword(word).or((word == b"noduplicates").then_some(ComdatKind::NoDeduplicate))
        };
        let kind = self.expect_keyword("a kind of comdat, such as `any`", kind)?;
        let comdat = Comdat { name: self.module.strings.intern(&name), kind };
        Ok((name, comdat))
    }

    /// What the uses of a global need before it is parsed: its name, its kind and its type as an operand.
    ///
    /// Whatever is wrong here is reported when the global is parsed.
    pub fn global_head(&mut self, entity: &Entity) -> (Name<'a>, Global) {
        let module = self.module;
        let is_function = self.source[entity.start] != b'@';
        let kind = if is_function {
            GlobalKind::Function(Function::default())
        } else {
            GlobalKind::Variable(Variable::default())
        };
        let mut address_space = if is_function { self.symbols.layout.program_address_space } else { 0 };
        let mut value_type = TypeId::VOID;
        if let Some(offset) = entity.address_space {
            self.seek(offset);
            if let Ok(Some(stated)) = self.address_space() {
                address_space = stated;
            } else {
                let mut alias = Global::new(StringId::EMPTY, TypeId::PTR, value_type, kind.clone());
                self.is_probing = true;
                if self.alias(&mut alias).is_ok() {
                    (address_space, value_type) = (module.types.address_space(alias.ty).unwrap_or(0), alias.value_type);
                }
                self.is_probing = false;
            }
        }
        let global = Global::new(StringId::EMPTY, module.types.pointer(address_space), value_type, kind);
        (Name::of(&Token::at(self.source, entity.name)), global)
    }

    pub fn global_definition(&mut self) -> Parsed<Global> {
        if self.at(Kind::Word) {
            return self.function();
        }
        let name = self.global_name()?;
        self.expect(Kind::Equals)?;
        let (mut global, states_linkage) = self.symbol_properties()?;
        global.name = name;
        if self.eat_word("thread_local") {
            let what = "`localdynamic`, `initialexec` or `localexec`";
            global.thread_local = Some(match self.at(Kind::OpenParen) {
                true => self.parenthesized(|parser| parser.expect_keyword(what, ThreadLocalMode::from_keyword))?,
                false => ThreadLocalMode::GeneralDynamic,
            });
        }
        global.unnamed_addr = self.unnamed_addr();
        if matches!(self.token.word(), b"alias" | b"ifunc") {
            self.alias(&mut global)?;
        } else {
            let is_declaration = states_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            self.variable(&mut global, is_declaration)?;
        }
        Ok(global)
    }

    fn global_name(&mut self) -> Parsed<StringId> {
        if !matches!(self.token.kind, Kind::Global | Kind::GlobalNumber) {
            return self.expected("the name of the function");
        }
        let name = self.module.strings.intern(Name::of(&self.token).text());
        self.advance();
        Ok(name)
    }

    /// A global with its linkage, preemption, visibility and DLL storage, and whether the linkage is spelled out.
    fn symbol_properties(&mut self) -> Parsed<(Global, bool)> {
        let start = self.token.start;
        let mut global =
            Global::new(StringId::EMPTY, TypeId::PTR, TypeId::VOID, GlobalKind::Variable(Variable::default()));
        let linkage = self.keyword(Linkage::from_keyword);
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.visibility = self.keyword(Visibility::from_keyword).unwrap_or(Visibility::Default);
        global.dll_storage = self.keyword(DllStorage::from_keyword).unwrap_or(DllStorage::Default);
        if global.dso_local && global.dll_storage == DllStorage::Import {
            fail!(start, "a `dllimport` symbol cannot be `dso_local`");
        } else if global.linkage.is_local() && global.visibility != Visibility::Default {
            fail!(start, "a symbol with local linkage has to have default visibility");
        } else if global.linkage.is_local() && global.dll_storage != DllStorage::Default {
            fail!(start, "a symbol with local linkage cannot be imported or exported");
        }
        global.dso_local |= global.implies_dso_local();
        Ok((global, linkage.is_some()))
    }

    fn unnamed_addr(&mut self) -> UnnamedAddr {
        self.keyword(UnnamedAddr::from_keyword).unwrap_or(UnnamedAddr::None)
    }

    fn variable(&mut self, global: &mut Global, is_declaration: bool) -> Parsed {
        let types = &self.module.types;
        global.ty = types.pointer(self.address_space()?.unwrap_or(0));
        let mut variable =
            Variable { externally_initialized: self.eat_word("externally_initialized"), ..Variable::default() };
        variable.is_constant = self.eat_word("constant");
        if !variable.is_constant && !self.eat_word("global") {
            return self.expected("`global`, `constant`, `alias` or `ifunc`");
        }
        let start = self.token.start;
        global.value_type = self.ty()?;
        use TypeKind::{Function, Label, Metadata, Token, X86Amx};
        if matches!(types.kind(global.value_type), Function { .. } | Label | Metadata | Token | X86Amx) {
            fail!(start, "a variable cannot have the type {}", self.type_name(global.value_type));
        } else if !is_declaration {
            variable.initializer = Some(self.constant(global.value_type)?);
        }
        while self.eat(Kind::Comma) {
            let sanitizer = |word: &[u8]| SanitizerFlags::KEYWORDS.into_iter().find(|row| row.1.as_bytes() == word);
            if self.at(Kind::MetadataName) {
                global.attachments.push(self.attachment()?);
            } else if self.eat_word("code_model") {
                let model = CodeModel::from_keyword(self.token.text).filter(|_| self.at(Kind::String));
                variable.code_model =
                    Some(model.map_or_else(|| self.expected(r#"a code model, such as "small""#), Ok)?);
                self.advance();
            } else if let Some((flag, _)) = self.keyword(sanitizer) {
                variable.sanitizer |= flag;
            } else if !self.placement(global)? {
                return self.expected("a property of a variable, such as `align` or `section`");
            }
        }
        variable.attributes = self.function_attributes()?;
        global.kind = GlobalKind::Variable(variable);
        Ok(())
    }

    /// Takes `section`, `partition`, `comdat` or `align`, if one is next.
    fn placement(&mut self, global: &mut Global) -> Parsed<bool> {
        let start = self.token.start;
        if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("section") {
            global.section = self.interned_string()?;
        } else if self.eat_word("partition") {
            global.partition = self.interned_string()?;
        } else if self.eat_word("comdat") {
            let (offset, name) = if self.at(Kind::OpenParen) {
                let name = self.peek();
                self.parenthesized(
                    |parser| if parser.eat(Kind::Comdat) { Ok(()) } else { parser.expected("a comdat") },
                )?;
                (name.start, name.unescaped())
            } else if global.name.is_empty() {
                fail!(start, "a global with no name has to name its comdat");
            } else {
                (start, Cow::Borrowed(&self.module.strings[global.name]))
            };
            global.comdat = self.symbols.comdats.get(&*name).copied();
            if global.comdat.is_none() {
                self.symbols.findings().note_undefined(offset);
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// What follows the properties of an alias or an ifunc.
    fn alias(&mut self, global: &mut Global) -> Parsed {
        let (module, start, is_alias) = (self.module, self.token.start, self.token.word() == b"alias");
        if is_alias && matches!(global.linkage, Linkage::Appending | Linkage::Common | Linkage::ExternWeak) {
            fail!(start, "an alias cannot have {} linkage", global.linkage.keyword());
        }
        self.advance();
        // LLVM 3.7 has no type before the target, since that is a typed pointer.
        let first = self.token;
        let stated = self.ty().ok().filter(|_| self.eat(Kind::Comma));
        if stated.is_none() {
            self.token = first;
        }
        let (start, mut pointee) = (self.token.start, None);
        let target = match self.token.word() {
            // These give their own type.
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr" => self.constant_expression()?,
            _ => None,
        };
        let target = match target {
            Some(target) => target,
            None => self.ty().and_then(|ty| {
                pointee = self.pointee;
                self.constant(ty)
            })?,
        };
        let Some(value_type) = stated.or(pointee).or(self.pointee) else {
            fail!(start, "expected the type of the value and `,` before the target");
        };
        global.value_type = value_type;
        global.ty = module.type_of(target);
        if module.types.address_space(global.ty).is_none() {
            fail!(start, "expected a pointer, and found {}", self.type_name(global.ty));
        }
        global.kind =
            if is_alias { GlobalKind::Alias { aliasee: target } } else { GlobalKind::IFunc { resolver: target } };
        while !self.is_probing && self.eat(Kind::Comma) {
            if !is_alias && self.at(Kind::MetadataName) {
                global.attachments.push(self.attachment()?);
            } else {
                self.expect_word("partition")?;
                global.partition = self.interned_string()?;
            }
        }
        Ok(())
    }

    /// `define` or `declare`, with all that follows.
    pub fn function(&mut self) -> Parsed<Global> {
        let (module, is_definition) = (self.module, self.token.text == b"define");
        let mut attachments = Vec::new();
        self.advance();
        while !is_definition && self.at(Kind::MetadataName) {
            attachments.push(self.attachment()?);
        }
        let start = self.token.start;
        let (mut global, _) = self.symbol_properties()?;
        let is_allowed = match global.linkage {
            Linkage::External => true,
            Linkage::Appending | Linkage::Common => false,
            linkage => (linkage != Linkage::ExternWeak) == is_definition,
        };
        if !is_allowed {
            let what = if is_definition { "definition" } else { "declaration" };
            fail!(start, "the {what} of a function cannot have {} linkage", global.linkage.keyword());
        }
        let mut function = Function { calling_convention: self.calling_convention()?, ..Function::default() };
        let mut sets = self.function_signature(&mut global)?;
        global.unnamed_addr = self.unnamed_addr();
        global.ty = module.types.pointer(self.address_space()?.unwrap_or(self.symbols.layout.program_address_space));
        sets[0] = self.own_function_attributes(&mut global)?;
        function.attributes = module.attributes.add_list(&sets);
        while self.placement(&mut global)? {}
        if self.eat_word("gc") {
            function.gc = self.interned_string()?;
        }
        let operands = [&mut function.prefix, &mut function.prologue, &mut function.personality];
        for (keyword, operand) in ["prefix", "prologue", "personality"].into_iter().zip(operands) {
            if self.eat_word(keyword) {
                *operand = Some(self.typed_constant()?);
            }
        }
        if is_definition {
            while self.at(Kind::MetadataName) {
                attachments.push(self.attachment()?);
            }
            function.body = FunctionBody::Loaded(Box::new(self.function_body(global.value_type)?));
        }
        (global.attachments, global.kind) = (attachments, GlobalKind::Function(function));
        Ok(global)
    }

    /// The result, the name and the parameters. It gives the sets of an attribute list, with none for the function.
    fn function_signature(&mut self, global: &mut Global) -> Parsed<SmallVec<[AttributeSetId; 16]>> {
        self.pointee = None;
        let mut sets: SmallVec<_> = smallvec![AttributeSetId::EMPTY, self.value_attributes(AttributePlaces::RESULT)?];
        let mut offsets: SmallVec<[_; 16]> = smallvec![self.token.start];
        let mut parts: SmallVec<[_; 16]> = smallvec![self.type_or_void()?];
        global.name = self.global_name()?;
        let mut vararg = false;
        self.start_function();
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| {
            vararg = parser.eat_ellipsis()?;
            if vararg {
                return Ok(());
            }
            offsets.push(parser.token.start);
            let (argument, ty) = (crate::ir::Value::argument(parts.len() - 1), parser.ty()?);
            parts.push(ty);
            sets.push(parser.value_attributes(AttributePlaces::PARAMETER)?);
            let name = parser.token;
            let has_name = parser.eat(Kind::LocalNumber) || parser.eat(Kind::Local);
            parser.define(has_name.then_some(&name), name.start, argument, ty)
        })?;
        global.value_type = self.signature(&parts, vararg, |index| offsets[index])?;
        let has_sret = |&set: &AttributeSetId| self.module.attributes.find(set, AttributeKind::StructRet).is_some();
        if parts[0] != TypeId::VOID && sets.get(2).is_some_and(has_sret) {
            fail!(offsets[0], "a function with an `sret` parameter has to return void");
        }
        Ok(sets)
    }

    /// The attributes of a function, less its alignment, which goes to `global`.
    fn own_function_attributes(&mut self, global: &mut Global) -> Parsed<AttributeSetId> {
        let (module, set) = (self.module, self.function_attributes()?);
        let Some(alignment @ Attribute::Integer(_, bytes)) = module.attributes.find(set, AttributeKind::Alignment)
        else {
            return Ok(set);
        };
        global.align = Align::from_bytes(bytes);
        let mut others = module.attributes.get(set).iter().copied().filter(|&other| other != alignment).collect();
        Ok(module.attributes.add_set(&module.strings, &mut others))
    }
}
