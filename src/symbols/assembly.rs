//! The symbols that module-level assembly defines and uses.
//!
//! This is no assembler. It knows labels, the directives that bind symbols, and enough about registers to tell which
//! operands are symbols. Macros are not expanded, and both sides of a conditional count.

use hashbrown::HashMap;

use super::{Symbol, SymbolFlags};
use crate::ir::{Arch, Module};

const DATA_DIRECTIVES: &str = ".byte .short .hword .value .word .int .long .quad .xword .dword .2byte .4byte .8byte \
    .dc.a .uleb128 .sleb128 .rva .secrel32";
const INSTRUCTION_PREFIXES: &str = "lock rep repe repz repne repnz notrack bnd data16 addr32 rex64 cs ds es fs gs ss";
/// Operands that are no symbols, apart from the numbered registers.
const INTEL_WORDS: &str = "al ah ax eax rax bl bh bx ebx rbx cl ch cx ecx rcx dl dh dx edx rdx sil si esi rsi dil di \
    edi rdi bpl bp ebp rbp spl sp esp rsp rip cs ds es fs gs ss st byte word dword qword tbyte xmmword ymmword \
    zmmword ptr offset flat short";
const RISC_WORDS: &str = "sp wsp lr pc fp ip sb sl ra gp tp zero xzr wzr lsl lsr asr ror rrx msl mul vl uxtb uxth \
    uxtw uxtx sxtb sxth sxtw sxtx eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le al nv sy st ld ish ishst ishld nsh \
    osh c j jc z m r w rw iorw nzcv fpcr fpsr fpscr apsr cpsr spsr daif vcc exec scc off glc slc";

fn is_among(list: &str, word: &[u8]) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    Word(&'a [u8]),
    Quoted(&'a [u8]),
    Mark(u8),
}

impl<'a> Token<'a> {
    fn name(self) -> Option<&'a [u8]> {
        match self {
            Token::Word([b'0'..=b'9', ..] | b".") | Token::Mark(_) => None,
            Token::Word(name) | Token::Quoted(name) => Some(name),
        }
    }
}

/// Splits assembly into statements, without comments.
fn statements(mut text: &[u8], arch: Arch) -> Vec<Vec<Token<'_>>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$?".contains(byte) || !byte.is_ascii();
    let comment = match arch {
        Arch::Arm => b'@',
        Arch::AmdGcn => b';',
        Arch::Sparc => b'!',
        Arch::AArch64 => b'\n',
        _ => b'#',
    };
    let (mut statements, mut statement) = (Vec::new(), Vec::new());
    while let [first, rest @ ..] = text {
        let until = |end: &[u8]| memchr::memmem::find(rest, end).unwrap_or(rest.len());
        let starts_comment = *first == comment || text.starts_with(b"//") || (*first == b'#' && statement.is_empty());
        let skipped = match first {
            _ if *first != b'\n' && starts_comment => until(b"\n"),
            b'\n' | b';' => {
                statements.push(std::mem::take(&mut statement));
                0
            }
            b'/' if rest.starts_with(b"*") => until(b"*/") + 2,
            b'"' => {
                let mut len = 0;
                while rest.get(len).is_some_and(|&byte| byte != b'"') {
                    len += if rest[len] == b'\\' { 2 } else { 1 };
                }
                statement.push(Token::Quoted(&rest[..len.min(rest.len())]));
                len + 1
            }
            _ if *first != b'$' && is_word(first) => {
                // A symbol's version is part of its name, and a relocation's kind is not.
                let has_version = statement.first() == Some(&Token::Word(b".symver"));
                let len = rest.iter().take_while(|byte| is_word(byte) || (has_version && **byte == b'@')).count();
                statement.push(Token::Word(&text[..=len]));
                len
            }
            _ => {
                statement.extend((!first.is_ascii_whitespace()).then_some(Token::Mark(*first)));
                0
            }
        };
        text = rest.get(skipped..).unwrap_or_default();
    }
    statements.push(statement);
    statements
}

#[derive(Clone, Copy, Default)]
struct Binding {
    is_defined: bool,
    is_global: bool,
    is_weak: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    /// In the order of their first mention.
    symbols: Vec<(&'a [u8], Binding)>,
    positions: HashMap<&'a [u8], usize>,
    versions: Vec<[&'a [u8]; 2]>,
    is_x86: bool,
    is_intel_syntax: bool,
    macro_depth: usize,
}

impl<'a> Scanner<'a> {
    fn scan(module: &'a Module) -> Self {
        let arch = module.triple().arch();
        let mut scanner = Scanner { is_x86: matches!(arch, Arch::X86 | Arch::X86_64), ..Scanner::default() };
        // These targets' assembly is passed on as text, and has no symbols that a linker sees.
        if !matches!(arch, Arch::Nvptx | Arch::Spir | Arch::SpirV | Arch::Dxil) {
            statements(&module.inline_asm, arch).iter().for_each(|statement| scanner.statement(statement));
        }
        scanner
    }

    fn mention(&mut self, name: &'a [u8]) -> &mut Binding {
        let position = *self.positions.entry(name).or_insert(self.symbols.len());
        if position == self.symbols.len() {
            self.symbols.push((name, Binding::default()));
        }
        &mut self.symbols[position].1
    }

    fn define(&mut self, token: Token<'a>) {
        if let Some(name) = token.name().filter(|_| self.macro_depth == 0) {
            self.mention(name).is_defined = true;
        }
    }

    fn statement(&mut self, mut tokens: &[Token<'a>]) {
        while let [label, Token::Mark(b':'), rest @ ..] = tokens {
            self.define(*label);
            tokens = rest;
        }
        let [Token::Word(head), operands @ ..] = tokens else { return };
        let mut names = operands.iter().filter_map(|token| token.name());
        match (*head, operands) {
            (b".macro" | b".irp" | b".irpc" | b".rept", _) => self.macro_depth += 1,
            (b".endm" | b".endmacro" | b".endr", _) => self.macro_depth = self.macro_depth.saturating_sub(1),
            _ if self.macro_depth > 0 => {}
            (b".intel_syntax" | b".att_syntax", _) => self.is_intel_syntax = *head == b".intel_syntax",
            (b".globl" | b".global", _) => names.for_each(|name| self.mention(name).is_global = true),
            (b".weak", _) => names.for_each(|name| self.mention(name).is_weak = true),
            (b".comm" | b".lcomm", [name, ..]) => self.define(*name),
            (b".symver", _) => self.versions.extend(names.next().zip(names.next()).map(<[_; 2]>::from)),
            (b".set" | b".equ" | b".equiv", [name, value @ ..]) => {
                self.define(*name);
                self.use_symbols(value, false);
            }
            (_, [Token::Mark(b'='), value @ ..]) => {
                self.define(tokens[0]);
                self.use_symbols(value, false);
            }
            ([b'.', ..], _) if is_among(DATA_DIRECTIVES, head) => self.use_symbols(operands, false),
            ([b'.', ..], _) => {}
            _ => {
                let is_prefix = |token: &&Token| token.name().is_some_and(|word| is_among(INSTRUCTION_PREFIXES, word));
                let prefixes = if self.is_x86 { tokens.iter().take_while(is_prefix).count() } else { 0 };
                self.use_symbols(tokens.get(prefixes + 1..).unwrap_or_default(), true);
            }
        }
    }

    fn use_symbols(&mut self, operands: &[Token<'a>], may_be_registers: bool) {
        for (index, token) in operands.iter().enumerate() {
            let Some(name) = token.name() else { continue };
            let (before, after) = (index.checked_sub(1).map(|index| operands[index]), operands.get(index + 1));
            let is_modifier = matches!(before, Some(Token::Mark(b'%' | b'@'))) || after == Some(&Token::Mark(b':'));
            if !is_modifier && (!may_be_registers || !self.is_register(name)) {
                self.mention(name);
            }
        }
    }

    fn is_register(&self, word: &[u8]) -> bool {
        if self.is_x86 && !self.is_intel_syntax {
            return false;
        }
        let letters = word.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let digits = word[letters..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_numbered = (1..=3).contains(&letters)
            && (1..=3).contains(&digits)
            && matches!(word[letters + digits..], [] | [b'.', ..] | [b'b' | b'w' | b'd']);
        let is_system_register = matches!(word, [.., b'_', b'e' | b'E', b'l' | b'L', b'0'..=b'3']);
        is_numbered || is_system_register || is_among(if self.is_x86 { INTEL_WORDS } else { RISC_WORDS }, word)
    }
}

/// The name and the versioned name of each `.symver` directive in the module's assembly.
pub fn symbol_versions(module: &Module) -> Vec<[&[u8]; 2]> {
    Scanner::scan(module).versions
}

/// The symbols of the module's assembly. A versioned one binds as its plain one does, there or among `in_ir`.
pub(super) fn symbols(module: &Module, in_ir: &[Symbol]) -> Vec<Symbol> {
    if module.inline_asm.is_empty() {
        return Vec::new();
    }
    let mut scanner = Scanner::scan(module);
    let ir_flags: HashMap<_, _> = in_ir.iter().map(|symbol| (&module.strings[symbol.name], symbol.flags)).collect();
    let mut versioned = Vec::new();
    for [name, alias] in std::mem::take(&mut scanner.versions) {
        let mut binding = *scanner.mention(name);
        if let Some(flags) = ir_flags.get(name) {
            binding.is_defined |= !flags.contains(SymbolFlags::UNDEFINED);
            binding.is_weak |= !binding.is_global && flags.contains(SymbolFlags::WEAK);
            binding.is_global |= flags.contains(SymbolFlags::GLOBAL);
        }
        // Three signs mean the default version of a definition, and a plain version of a reference.
        let mut alias = alias.to_vec();
        if let Some(at) = memchr::memmem::find(&alias, b"@@@") {
            alias.drain(at..at + if binding.is_defined { 1 } else { 2 });
        }
        versioned.push((module.strings.intern(&alias), binding));
    }
    let plain = scanner.symbols.iter().map(|&(name, binding)| (module.strings.intern(name), binding));
    let symbol = |(name, binding): (_, Binding)| {
        let mut flags = SymbolFlags::EXECUTABLE;
        flags.set(SymbolFlags::UNDEFINED, !binding.is_defined);
        flags.set(SymbolFlags::GLOBAL, binding.is_global || binding.is_weak || !binding.is_defined);
        flags.set(SymbolFlags::WEAK, binding.is_weak);
        Symbol { name, global: None, flags }
    };
    plain.chain(versioned).map(symbol).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(triple: &str, assembly: &str) -> String {
        let module = Module { target_triple: triple.into(), inline_asm: assembly.into(), ..Module::default() };
        let show = |symbol: &Symbol| format!("{} {}", symbol.nm_letter(&module), module.strings.display(symbol.name));
        symbols(&module, &[]).iter().map(show).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn labels_and_directives_bind_symbols() {
        let assembly = ".globl g; g: call a@PLT # b\n.weak w, x\nw: lock incl c(%rip)\n1: jmp 1b\n\
            .set s, d\n.ascii \"e; f\"\n.quad h+8\n.symver g, g@@@V1\n.macro m\nnot_a_label:\n.endm";
        assert_eq!(listed("x86_64-linux", assembly), "T g, U a, W w, w x, U c, t s, U d, U h, T g@@V1");
    }

    #[test]
    fn registers_are_not_symbols() {
        assert_eq!(listed("aarch64-linux", "f: add x0, sp, :lo12:v // w\nld1 {v0.4s}, [x1]\nbl g"), "t f, U v, U g");
        assert_eq!(listed("x86_64-linux", ".intel_syntax\nmov r8d, dword ptr [rip + v]"), "U v");
    }
}
