//! The names that globals have in an object file.

use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, CallingConvention, DataLayout, DllStorage, Global, Linkage, Module,
    StringId,
};

/// Names the globals of one module, in the order of its symbol table, by which unnamed ones are numbered.
pub(super) struct Mangler<'a> {
    module: &'a Module,
    layout: Option<DataLayout>,
    unnamed_count: usize,
}

impl<'a> Mangler<'a> {
    pub fn new(module: &'a Module) -> Self {
        Mangler { module, layout: DataLayout::parse(&module.data_layout).ok(), unnamed_count: 0 }
    }

    /// The symbol of `global`, which is the object `base` or an alias of it.
    pub fn name(&mut self, global: &Global, base: Option<&Global>) -> StringId {
        let strings = &self.module.strings;
        let import: &[u8] = if global.dll_storage == DllStorage::Import { b"__imp_" } else { b"" };
        let style = self.layout.as_ref().and_then(|layout| layout.mangling).unwrap_or_default();
        let is_windows = matches!(style, b'w' | b'x');
        let numbered;
        let name = match &strings[global.name] {
            [1, literal @ ..] => return strings.intern(&[import, literal].concat()),
            [] => {
                self.unnamed_count += 1;
                numbered = format!("__unnamed_{}", self.unnamed_count);
                numbered.as_bytes()
            }
            name => name,
        };
        let private: &[u8] = match style {
            _ if global.linkage != Linkage::Private => b"",
            b'e' | b'w' => b".L",
            b'l' => b"L#",
            b'm' => b"$",
            b'o' | b'x' => b"L",
            b'a' => b"L..",
            _ => b"",
        };
        let plain_prefix: &[u8] = if matches!(style, b'o' | b'x') { b"_" } else { b"" };
        let convention = base.and_then(Global::as_function).map(|function| function.calling_convention);
        let (prefix, separator): (&[u8], _) = match convention {
            // Microsoft's C++ names are complete as they are.
            _ if is_windows && name.starts_with(b"?") => (b"", None),
            Some(CallingConvention::X86_VECTORCALL) => (b"", Some("@@")),
            Some(CallingConvention::X86_FASTCALL) if style == b'x' => (b"@", Some("@")),
            Some(CallingConvention::X86_STDCALL) if style == b'x' => (plain_prefix, Some("@")),
            _ => (plain_prefix, None),
        };
        let suffix = separator.and_then(|separator| Some(format!("{separator}{}", self.argument_bytes(base?)?)));
        let parts = [import, private, prefix, name, suffix.as_deref().unwrap_or_default().as_bytes()];
        let is_unchanged = !global.name.is_empty() && parts.iter().map(|part| part.len()).sum::<usize>() == name.len();
        if is_unchanged { global.name } else { strings.intern(&parts.concat()) }
    }

    /// The stack space of a function's arguments, unless that varies.
    fn argument_bytes(&self, global: &Global) -> Option<u64> {
        let (module, layout, attributes) = (self.module, self.layout.as_ref()?, global.as_function()?.attributes);
        let (_, parameters, vararg) = module.types.signature(global.value_type)?;
        let word = u64::from(layout.pointer(0).bits).div_ceil(8).max(1);
        let find = |index, kind| {
            module.attributes.find(module.attributes.set_at(attributes, AttributeIndex::Parameter(index)), kind)
        };
        let mut total = 0u64;
        for (index, &ty) in parameters.iter().enumerate() {
            if find(index, AttributeKind::StructRet).is_some() {
                continue;
            }
            let by_value = [AttributeKind::ByVal, AttributeKind::InAlloca, AttributeKind::Preallocated];
            let ty = match by_value.into_iter().find_map(|kind| find(index, kind)) {
                Some(Attribute::Type(_, pointee)) => pointee,
                _ => ty,
            };
            total = total.checked_add(layout.layout_of(module, ty)?.alloc_size().checked_next_multiple_of(word)?)?;
        }
        (!vararg || total == 0).then_some(total)
    }
}
