//! The symbol table of one module or native file, which is all that resolution looks at.

use bitweld_ir::input::{self, ModuleSource, Part, PartKind};
use bitweld_ir::ir::{ComdatKind, DataLayout, Global, Linkage, Module, StringId, Strings, UnnamedAddr, Visibility};
use bitweld_ir::symbols::{self, SymbolFlags};
use bitweld_ir::{Error, Result};
use hashbrown::{HashMap, HashSet};
use object::{Object as _, ObjectComdat, ObjectKind, ObjectSymbol};

use super::reachability::References;
use crate::session::Session;

pub(super) struct Object {
    pub name: String,
    /// Whether it takes part only once it is needed.
    pub is_lazy: bool,
    pub symbols: Vec<Symbol>,
    /// The names of the comdats of which a link keeps only the first copy.
    pub comdats: Vec<StringId>,
    pub kind: Kind,
}

pub(super) enum Kind {
    Module(Box<ModuleFacts>),
    Native,
    SharedLibrary,
}

pub(super) struct ModuleFacts {
    pub source: ModuleSource,
    /// What `resolution.txt` calls it.
    pub label: String,
    pub triple: Vec<u8>,
    /// The libraries that it asks for.
    pub libraries: Vec<StringId>,
    /// What its summary says, if it has one.
    pub references: Option<References>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Undefined,
    Defined,
    Common { size: u64, align: u64 },
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub(super) struct Traits: u8 {
        const WEAK = 1;
        /// Whatever needs it has a copy of its own, and its address cannot matter, so it need not be exported.
        const OMITTABLE = 1 << 1;
        const UNNAMED_ADDR = 1 << 2;
        /// `llvm.used` or `llvm.compiler.used` lists it.
        const USED = 1 << 3;
        const IN_ASSEMBLY = 1 << 4;
        const KERNEL = 1 << 5;
    }
}

/// A symbol that other files can see.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub name: StringId,
    /// What it is resolved as: `f@@V2`, the default version of `f`, is `f`.
    pub key: StringId,
    pub binding: Binding,
    pub traits: Traits,
    pub visibility: Visibility,
    /// Its place in [`Object::comdats`].
    pub comdat: Option<u32>,
    pub section: StringId,
}

/// Whether a linker gets to see a symbol of a module.
pub(super) fn is_linkable(symbol: &symbols::Symbol) -> bool {
    symbol.flags.contains(SymbolFlags::GLOBAL) && !symbol.flags.contains(SymbolFlags::IR_ONLY)
}

impl Object {
    /// The objects of a file or member, which are several if it has several modules.
    pub fn read(part: Part, is_lazy: bool, session: &Session<'_>) -> Result<Vec<Object>> {
        match part.kind {
            PartKind::Ir | PartKind::FatLto => {
                let label = match (&part.member, part.input.name.strip_suffix(')')) {
                    (Some(member), Some(name)) => format!("{name} at {})", member.offset),
                    _ => part.input.name,
                };
                part.modules.into_iter().map(|source| Self::of_module(source, &label, is_lazy, session)).collect()
            }
            PartKind::Native | PartKind::EmbeddedBitcode => {
                let name = part.input.name;
                let native = Self::of_native(&name, &part.input.bytes, is_lazy, &session.strings);
                Ok(vec![native.map_err(|error| Error::new(format!("the object is damaged: {error}")).in_file(&name))?])
            }
            PartKind::OtherTarget | PartKind::Data => Ok(Vec::new()),
        }
    }

    fn of_module(source: ModuleSource, label: &str, is_lazy: bool, session: &Session<'_>) -> Result<Object> {
        let module = source.read_symbols_and_summary(session.strings.clone())?;
        let (all, bases) = (symbols::symbols(&module), symbols::base_objects(&module));
        let (used, kernels): (HashSet<_>, HashSet<_>) =
            (symbols::used(&module).collect(), input::kernels(&module).collect());
        let layout = DataLayout::parse(&module.data_layout).map_err(|error| error.in_file(&module.name))?;
        let convert = |symbol: &symbols::Symbol| {
            let global = symbol.global.map(|id| &module.globals[id]);
            let base = symbol.global.and_then(|id| bases[id.index()]).map(|id| &module.globals[id]);
            let mut traits = Traits::empty();
            traits.set(Traits::WEAK, symbol.flags.contains(SymbolFlags::WEAK));
            traits.set(Traits::OMITTABLE, global.is_some_and(is_omittable));
            traits.set(Traits::UNNAMED_ADDR, global.is_some_and(|global| global.unnamed_addr == UnnamedAddr::Global));
            traits.set(Traits::USED, symbol.global.is_some_and(|id| used.contains(&id)));
            traits.set(Traits::KERNEL, symbol.global.is_some_and(|id| kernels.contains(&id)));
            traits.set(Traits::IN_ASSEMBLY, global.is_none());
            let binding = match global {
                _ if symbol.flags.contains(SymbolFlags::UNDEFINED) => Binding::Undefined,
                Some(global) if global.linkage == Linkage::Common => common(&module, &layout, global),
                _ => Binding::Defined,
            };
            let is_deduplicated =
                |id: &bitweld_ir::ir::ComdatId| module.comdats[id.index()].kind != ComdatKind::NoDeduplicate;
            Symbol {
                name: symbol.name,
                key: without_default_version(&module.strings, symbol.name),
                binding,
                traits,
                visibility: global.map_or(Visibility::Default, |global| global.visibility),
                comdat: base.and_then(|base| base.comdat).filter(is_deduplicated).map(|id| id.index() as u32),
                section: base.map_or(StringId::EMPTY, |base| base.section),
            }
        };
        let symbols = all.iter().filter(|symbol| is_linkable(symbol)).map(convert).collect();
        let references = References::of(&module, &all);
        let library = |&node| module.nodes.resolve(node)?.operands().first()?.as_string();
        let libraries =
            module.named_metadata_operands(Module::DEPENDENT_LIBRARIES).iter().filter_map(library).collect();
        Ok(Object {
            name: source.name.clone(),
            is_lazy,
            symbols,
            comdats: module.comdats.iter().map(|comdat| comdat.name).collect(),
            kind: Kind::Module(Box::new(ModuleFacts {
                source,
                label: label.to_owned(),
                triple: module.target_triple,
                libraries,
                references,
            })),
        })
    }

    fn of_native(name: &str, bytes: &[u8], is_lazy: bool, strings: &Strings) -> object::Result<Object> {
        let file = object::File::parse(bytes)?;
        let is_shared = file.kind() == ObjectKind::Dynamic;
        let (mut comdats, mut section_comdats) = (Vec::new(), HashMap::new());
        for comdat in file.comdats() {
            section_comdats.extend(comdat.sections().map(|section| (section, comdats.len() as u32)));
            comdats.push(strings.intern(comdat.name_bytes()?));
        }
        let mut symbols = Vec::new();
        for symbol in
            if is_shared { file.dynamic_symbols() } else { file.symbols() }.filter(|symbol| symbol.is_global())
        {
            let binding = match () {
                () if symbol.is_common() => Binding::Common { size: symbol.size(), align: 1 },
                () if symbol.is_undefined() => Binding::Undefined,
                () => Binding::Defined,
            };
            let visibility = match symbol.flags() {
                object::SymbolFlags::Elf { st_other, .. } => {
                    [Visibility::Default, Visibility::Hidden, Visibility::Hidden, Visibility::Protected]
                        [usize::from(st_other.0 & 3)]
                }
                _ => Visibility::Default,
            };
            let name = strings.intern(symbol.name_bytes()?);
            symbols.push(Symbol {
                name,
                key: without_default_version(strings, name),
                binding,
                traits: if symbol.is_weak() { Traits::WEAK } else { Traits::empty() },
                visibility,
                comdat: symbol.section_index().and_then(|section| section_comdats.get(&section).copied()),
                section: StringId::EMPTY,
            });
        }
        let kind = if is_shared { Kind::SharedLibrary } else { Kind::Native };
        Ok(Object { name: name.to_owned(), is_lazy: is_lazy && !is_shared, symbols, comdats, kind })
    }

    pub fn module(&self) -> Option<&ModuleFacts> {
        if let Kind::Module(facts) = &self.kind { Some(facts) } else { None }
    }
}

fn without_default_version(strings: &Strings, name: StringId) -> StringId {
    let text = &strings[name];
    // Microsoft's C++ names have `@@` of their own.
    match memchr::memchr(b'@', text).filter(|&at| text[at..].starts_with(b"@@") && !text.starts_with(b"?")) {
        Some(at @ 1..) if !text[at + 2..].iter().all(u8::is_ascii_digit) => strings.intern(&text[..at]),
        _ => name,
    }
}

fn is_omittable(global: &Global) -> bool {
    let is_mutable = global.as_variable().is_some_and(|variable| !variable.is_constant);
    global.linkage == Linkage::LinkOnceOdr
        && (global.unnamed_addr == UnnamedAddr::Global || (global.unnamed_addr == UnnamedAddr::Local && !is_mutable))
}

fn common(module: &Module, layout: &DataLayout, global: &Global) -> Binding {
    let size = layout.layout_of(module, global.value_type).map_or(0, |found| found.alloc_size());
    Binding::Common { size, align: global.align.map_or(0, |align| align.bytes()) }
}
