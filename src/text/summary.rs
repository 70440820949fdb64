//! The grammar of summary entries (`^0 = ...`), stated once for printing and parsing.
//!
//! Each rule visits the parts of a value in the order of the text. A [`Syntax`] that prints reads them, and one that
//! parses fills them in.

use crate::ir::StringId;
use crate::ir::summary::{
    Access, Allocation, CallEdge, CallSite, CompatibleVtables, Devirtualization, Digest160, Entry, EntryKind,
    FunctionSummary, ParameterAccess, Symbol, TypeIdResolution, VirtualCall,
};

pub(super) type Step<S, T = ()> = Result<T, <S as Syntax>::Error>;

/// The steps that rules are made of. Where one takes `shown`, printing follows it and parsing follows the text.
pub(super) trait Syntax: Sized {
    type Error;

    /// One of `([])`.
    fn bracket(&mut self, bracket: u8) -> Step<Self>;
    /// A comma, if there is one.
    fn comma(&mut self, shown: bool) -> Step<Self, bool>;
    /// `label:` if it is there, after a comma unless it starts a group or an item.
    fn optional(&mut self, label: &str, shown: bool) -> Step<Self, bool>;
    /// `word`, if it is there.
    fn word(&mut self, word: &str, shown: bool) -> Step<Self, bool>;
    /// Fails where parsing has not found `what`.
    fn missing(&mut self, what: &str) -> Step<Self>;
    /// Runs `fields`, which are all optional. Parsing repeats that for as long as it finds any.
    fn any_order(&mut self, fields: impl FnMut(&mut Self) -> Step<Self>) -> Step<Self>;
    fn number(&mut self, number: &mut u64, max: u64) -> Step<Self>;
    fn signed(&mut self, number: &mut i64) -> Step<Self>;
    fn string(&mut self, string: &mut StringId) -> Step<Self>;
    /// `^N` or `null`
    fn symbol(&mut self, symbol: &mut Symbol) -> Step<Self>;
    /// `^N`
    fn module(&mut self, index: &mut u64) -> Step<Self>;
    /// `^N`, if the type identifier has an entry.
    fn type_id_reference(&mut self, guid: &mut u64) -> Step<Self, bool>;
}

/// A run of bits in a word of flags: its label, its lowest bit, its width, and the names of its values if it has any.
type BitField = (&'static str, u32, u32, &'static [&'static str]);

const LINKAGES: &[&str] = &[
    "external",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "appending",
    "internal",
    "private",
    "extern_weak",
    "common",
];

const SYMBOL_FLAGS: &[BitField] = &[
    ("linkage", 0, 4, LINKAGES),
    ("visibility", 8, 2, &["default", "hidden", "protected"]),
    ("notEligibleToImport", 4, 1, &[]),
    ("live", 5, 1, &[]),
    ("dsoLocal", 6, 1, &[]),
    ("canAutoHide", 7, 1, &[]),
    ("importType", 10, 1, &["definition", "declaration"]),
    ("noRenameOnPromotion", 11, 1, &[]),
];

const FUNCTION_FLAGS: &[BitField] = &[
    ("readNone", 0, 1, &[]),
    ("readOnly", 1, 1, &[]),
    ("noRecurse", 2, 1, &[]),
    ("returnDoesNotAlias", 3, 1, &[]),
    ("noInline", 4, 1, &[]),
    ("alwaysInline", 5, 1, &[]),
    ("noUnwind", 6, 1, &[]),
    ("mayThrow", 7, 1, &[]),
    ("hasUnknownCall", 8, 1, &[]),
    ("mustBeUnreachable", 9, 1, &[]),
];

const VARIABLE_FLAGS: &[BitField] =
    &[("readonly", 0, 1, &[]), ("writeonly", 1, 1, &[]), ("constant", 2, 1, &[]), ("vcall_visibility", 3, 2, &[])];

const HOTNESS: &[&str] = &["unknown", "cold", "none", "hot", "critical"];
const ALLOCATION_KINDS: &[&str] = &["none", "notcold", "cold", "", "hot"];
const TEST_KINDS: &[&str] = &["unsat", "byteArray", "inline", "single", "allOnes", "unknown"];
const DEVIRTUALIZATION_KINDS: &[&str] = &["indir", "singleImpl", "branchFunnel"];
const BY_ARGUMENT_KINDS: &[&str] = &["indir", "uniformRetVal", "uniqueRetVal", "virtualConstProp"];

impl<S: Syntax> Grammar for S {}

/// The rules.
pub(super) trait Grammar: Syntax {
    /// A label that has to be there.
    fn label(&mut self, label: &str) -> Step<Self, &mut Self> {
        if !self.optional(label, true)? {
            self.missing(&format!("`{label}:`"))?;
        }
        Ok(self)
    }

    fn required_comma(&mut self) -> Step<Self, &mut Self> {
        if !self.comma(true)? {
            self.missing("`,`")?;
        }
        Ok(self)
    }

    fn group(&mut self, contents: impl FnOnce(&mut Self) -> Step<Self>) -> Step<Self> {
        self.bracket(b'(')?;
        contents(self)?;
        self.bracket(b')')
    }

    /// `(item, item)`
    fn items<T: Default>(
        &mut self,
        items: &mut Vec<T>,
        mut rule: impl FnMut(&mut Self, &mut T) -> Step<Self>,
    ) -> Step<Self> {
        self.bracket(b'(')?;
        let (mut index, mut has_more) = (0, !self.word(")", items.is_empty())?);
        while has_more {
            items.resize_with(items.len().max(index + 1), T::default);
            rule(self, &mut items[index])?;
            index += 1;
            has_more = self.comma(index < items.len())?;
        }
        if index > 0 { self.bracket(b')') } else { Ok(()) }
    }

    /// `label: (item, item)`, unless there are none.
    fn optional_items<T: Default>(
        &mut self,
        label: &str,
        items: &mut Vec<T>,
        rule: impl FnMut(&mut Self, &mut T) -> Step<Self>,
    ) -> Step<Self> {
        if self.optional(label, !items.is_empty())? { self.items(items, rule) } else { Ok(()) }
    }

    fn wide(&mut self, number: &mut u64) -> Step<Self> {
        self.number(number, u64::MAX)
    }

    /// `label: number`, unless it is zero.
    fn nonzero(&mut self, label: &str, number: &mut u64, max: u64) -> Step<Self> {
        if self.optional(label, *number != 0)? { self.number(number, max) } else { Ok(()) }
    }

    /// The name of a value, or else its number.
    fn named(&mut self, value: &mut u64, names: &[&str], max: u64) -> Step<Self> {
        for (name, named) in names.iter().zip(0..).filter(|(name, _)| !name.is_empty()) {
            if self.word(name, *value == named)? {
                *value = named;
                return Ok(());
            }
        }
        self.number(value, max)
    }

    /// The first `always_shown` of `fields` are printed even if they are zero.
    fn bit_fields(
        &mut self,
        flags: &mut u64,
        fields: &[BitField],
        is_shown: impl Fn(usize, u64) -> bool,
    ) -> Step<Self> {
        self.group(|this| {
            this.any_order(|this| {
                for (index, &(label, shift, width, names)) in fields.iter().enumerate() {
                    let max = (1 << width) - 1;
                    let mut value = *flags >> shift & max;
                    if this.optional(label, is_shown(index, value))? {
                        // Any number but zero sets a flag.
                        this.named(&mut value, names, if width == 1 && names.is_empty() { u64::MAX } else { max })?;
                        *flags = *flags & !(max << shift) | value.min(max) << shift;
                    }
                }
                Ok(())
            })
        })
    }

    /// What follows `module:`.
    fn module_entry(&mut self, (path, hash): &mut (StringId, Digest160)) -> Step<Self> {
        self.group(|this| {
            this.label("path")?.string(path)?;
            this.label("hash")?.group(|this| {
                for (index, word) in hash.iter_mut().enumerate() {
                    let mut number = u64::from(*word);
                    if index > 0 { this.required_comma()? } else { &mut *this }.number(&mut number, u32::MAX.into())?;
                    *word = number as u32;
                }
                Ok(())
            })
        })
    }

    /// One of a symbol's `summaries:`.
    fn definition(&mut self, entry: &mut Entry) -> Step<Self> {
        let kind = &mut entry.kind;
        if self.optional("function", matches!(kind, EntryKind::Function(_)))? {
            if !matches!(kind, EntryKind::Function(_)) {
                *kind = EntryKind::Function(Box::default());
            }
        } else if self.optional("variable", matches!(kind, EntryKind::Variable { .. }))? {
            if !matches!(kind, EntryKind::Variable { .. }) {
                *kind = EntryKind::Variable { flags: 0, virtual_functions: Vec::new() };
            }
        } else if !self.optional("alias", true)? {
            self.missing("`function:`, `variable:` or `alias:`")?;
        }
        self.group(|this| {
            this.label("module")?.module(&mut entry.module)?;
            this.label("flags")?.bit_fields(&mut entry.flags, SYMBOL_FLAGS, |index, value| {
                index < SYMBOL_FLAGS.len() - 1 || value != 0
            })?;
            match kind {
                EntryKind::Alias { aliasee } => this.label("aliasee")?.symbol(aliasee),
                EntryKind::Function(function) => {
                    this.label("insts")?.number(&mut function.instruction_count, u32::MAX.into())?;
                    this.any_order(|this| {
                        this.function_fields(function).and_then(|()| this.references(&mut entry.references))
                    })
                }
                EntryKind::Variable { flags, virtual_functions } => {
                    // As in LLVM, `vcall_visibility` is shown only beside the functions that it is about.
                    let shown = VARIABLE_FLAGS.len() - usize::from(virtual_functions.is_empty());
                    this.label("varFlags")?.bit_fields(flags, VARIABLE_FLAGS, |index, _| index < shown)?;
                    this.any_order(|this| {
                        this.optional_items("vTableFuncs", virtual_functions, Self::virtual_function)?;
                        this.references(&mut entry.references)
                    })
                }
            }
        })
    }

    fn references(&mut self, references: &mut Vec<(Access, Symbol)>) -> Step<Self> {
        self.optional_items("refs", references, |this, (access, symbol)| {
            for (word, named) in [("readonly ", Access::ReadOnly), ("writeonly ", Access::WriteOnly)] {
                if this.word(word, *access == named)? {
                    *access = named;
                }
            }
            this.symbol(symbol)
        })
    }

    fn virtual_function(&mut self, (function, offset): &mut (Symbol, u64)) -> Step<Self> {
        self.group(|this| {
            this.label("virtFunc")?.symbol(function)?;
            this.label("offset")?.wide(offset)
        })
    }

    fn function_fields(&mut self, function: &mut FunctionSummary) -> Step<Self> {
        if self.optional("funcFlags", function.flags != 0)? {
            self.bit_fields(&mut function.flags, FUNCTION_FLAGS, |_, _| true)?;
        }
        self.optional_items("calls", &mut function.calls, Self::call_edge)?;
        let mut virtual_calls = function.virtual_calls.iter().chain(&function.constant_virtual_calls);
        if self
            .optional("typeIdInfo", !function.type_tests.is_empty() || virtual_calls.any(|calls| !calls.is_empty()))?
        {
            self.group(|this| this.any_order(|this| this.type_id_uses(function)))?;
        }
        self.optional_items("allocs", &mut function.allocations, Self::allocation)?;
        self.optional_items("callsites", &mut function.call_sites, Self::call_site)?;
        self.optional_items("params", &mut function.parameters, Self::parameter_access)
    }

    fn call_edge(&mut self, edge: &mut CallEdge) -> Step<Self> {
        self.group(|this| {
            this.label("callee")?.symbol(&mut edge.callee)?;
            this.any_order(|this| {
                if this.optional("hotness", edge.hotness != 0)? {
                    this.named(&mut edge.hotness, HOTNESS, 7)?;
                }
                this.nonzero("relbf", &mut edge.relative_frequency, (1 << 28) - 1)?;
                this.nonzero("tail", &mut edge.tail, 1)
            })
        })
    }

    fn type_id_uses(&mut self, function: &mut FunctionSummary) -> Step<Self> {
        self.optional_items("typeTests", &mut function.type_tests, |this, guid| {
            if this.type_id_reference(guid)? { Ok(()) } else { this.wide(guid) }
        })?;
        for (label, calls) in ["typeTestAssumeVCalls", "typeCheckedLoadVCalls"].iter().zip(&mut function.virtual_calls)
        {
            self.optional_items(label, calls, Self::virtual_slot)?;
        }
        let labels = ["typeTestAssumeConstVCalls", "typeCheckedLoadConstVCalls"];
        labels.iter().zip(&mut function.constant_virtual_calls).try_for_each(|(label, calls)| {
            self.optional_items(label, calls, |this, call| {
                this.group(|this| {
                    this.virtual_slot(call)?;
                    this.optional_items("args", &mut call.arguments, Self::wide)
                })
            })
        })
    }

    fn virtual_slot(&mut self, call: &mut VirtualCall) -> Step<Self> {
        self.label("vFuncId")?.group(|this| {
            if !this.type_id_reference(&mut call.type_id)? {
                this.label("guid")?.wide(&mut call.type_id)?;
            }
            this.label("offset")?.wide(&mut call.offset)
        })
    }

    fn parameter_access(&mut self, access: &mut ParameterAccess) -> Step<Self> {
        self.group(|this| {
            this.parameter_offsets(&mut access.parameter, &mut access.offsets)?;
            this.optional_items("calls", &mut access.calls, |this, (callee, parameter, offsets)| {
                this.group(|this| {
                    this.label("callee")?.symbol(callee)?;
                    this.parameter_offsets(parameter, offsets)
                })
            })
        })
    }

    /// The text gives the last offset of a range, and not its end.
    fn parameter_offsets(&mut self, parameter: &mut u64, [start, end]: &mut [i64; 2]) -> Step<Self> {
        let mut last = end.wrapping_sub(1);
        self.label("param")?.wide(parameter)?;
        self.label("offset")?.bracket(b'[')?;
        self.signed(start)?;
        self.required_comma()?.signed(&mut last)?;
        *end = last.wrapping_add(1);
        self.bracket(b']')
    }

    fn allocation(&mut self, allocation: &mut Allocation) -> Step<Self> {
        let kind = |this: &mut Self, kind: &mut u64| this.named(kind, ALLOCATION_KINDS, 7);
        self.group(|this| {
            this.label("versions")?.items(&mut allocation.versions, kind)?;
            this.label("memProf")?.items(&mut allocation.contexts, |this, context| {
                this.group(|this| {
                    kind(this.label("type")?, &mut context.kind)?;
                    this.label("stackIds")?.items(&mut context.stack_ids, Self::wide)
                })
            })
        })
    }

    fn call_site(&mut self, site: &mut CallSite) -> Step<Self> {
        self.group(|this| {
            this.label("callee")?.symbol(&mut site.callee)?;
            this.label("clones")?.items(&mut site.clones, Self::wide)?;
            this.label("stackIds")?.items(&mut site.stack_ids, Self::wide)
        })
    }

    /// What follows `typeid:`.
    fn type_id_entry(&mut self, type_id: &mut TypeIdResolution) -> Step<Self> {
        let [kind, bit_width, details @ ..] = &mut type_id.test;
        self.group(|this| {
            this.label("name")?.string(&mut type_id.name)?;
            this.label("summary")?.group(|this| {
                this.label("typeTestRes")?.group(|this| {
                    this.label("kind")?.named(kind, TEST_KINDS, u64::MAX)?;
                    this.label("sizeM1BitWidth")?.wide(bit_width)?;
                    this.any_order(|this| {
                        let mut fields =
                            ["alignLog2", "sizeM1", "bitMask", "inlineBits"].iter().zip(details.iter_mut());
                        fields.try_for_each(|(label, value)| {
                            this.nonzero(label, value, if *label == "bitMask" { u32::MAX.into() } else { u64::MAX })
                        })
                    })
                })?;
                this.optional_items("wpdResolutions", &mut type_id.devirtualizations, Self::devirtualization)
            })
        })
    }

    fn devirtualization(&mut self, slot: &mut Devirtualization) -> Step<Self> {
        self.group(|this| {
            this.label("offset")?.wide(&mut slot.offset)?;
            this.label("wpdRes")?.group(|this| {
                this.label("kind")?.named(&mut slot.kind, DEVIRTUALIZATION_KINDS, u64::MAX)?;
                this.any_order(|this| {
                    if this.optional("singleImplName", !slot.implementation.is_empty())? {
                        this.string(&mut slot.implementation)?;
                    }
                    this.optional_items("resByArg", &mut slot.by_arguments, Self::by_arguments)
                })
            })
        })
    }

    fn by_arguments(&mut self, (arguments, [kind, info, byte, bit]): &mut (Vec<u64>, [u64; 4])) -> Step<Self> {
        self.label("args")?.items(arguments, Self::wide)?;
        self.label("byArg")?.group(|this| {
            this.label("kind")?.named(kind, BY_ARGUMENT_KINDS, u64::MAX)?;
            let returns_info = BY_ARGUMENT_KINDS.get(*kind as usize).is_some_and(|name| name.ends_with("RetVal"));
            let has_place = *byte != 0 || *bit != 0;
            this.any_order(|this| {
                for (label, shown, value) in
                    [("info", returns_info, &mut *info), ("byte", has_place, byte), ("bit", has_place, bit)]
                {
                    if this.optional(label, shown)? {
                        this.wide(value)?;
                    }
                }
                Ok(())
            })
        })
    }

    /// What follows `typeidCompatibleVTable:`.
    fn compatible_vtables_entry(&mut self, compatible: &mut CompatibleVtables) -> Step<Self> {
        self.group(|this| {
            this.label("name")?.string(&mut compatible.name)?;
            this.label("summary")?.items(&mut compatible.vtables, |this, (offset, vtable)| {
                this.group(|this| {
                    this.label("offset")?.wide(offset)?;
                    this.required_comma()?.symbol(vtable)
                })
            })
        })
    }
}
