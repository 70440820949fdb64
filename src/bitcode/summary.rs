//! The layouts of summary records in every version, stated once for reading and writing.
//!
//! Each layout visits the parts of a value in the order of the operands. A [`Codec`] that writes reads them, and one
//! that reads fills them in.

use super::codes::summary as code;
use super::encoding::{decode_signed, encode_signed};
use crate::ir::summary::{
    Access, Allocation, CallEdge, CallSite, CompatibleVtables, Entry, EntryKind, ParameterAccess, Symbol,
    TypeIdResolution, VirtualCall,
};
use crate::ir::{LlvmVersion, StringId};
use crate::{Result, bail};

/// The versions of the summary format that changed a layout, named for what each brought.
pub(super) mod version {
    pub const PLAIN_CALL_EDGES: u64 = 2;
    pub const LIVENESS: u64 = 3;
    pub const FUNCTION_FLAGS: u64 = 4;
    pub const READ_ONLY: u64 = 5;
    pub const ENTRY_COUNT: u64 = 6;
    pub const WRITE_ONLY: u64 = 7;
    pub const CONTEXT_COUNT: u64 = 10;
    pub const SPLIT_GUIDS: u64 = 11;
    pub const SPLIT_STACK_IDS: u64 = 12;
    pub const PROFILE_AFTER_FUNCTION: u64 = 13;
    pub const CFI_GUIDS: u64 = 14;
    pub const NEWEST: u64 = 14;
}

/// The version of the format that is written for a release.
pub(super) fn version_for(LlvmVersion(major): LlvmVersion) -> u64 {
    match major {
        ..=7 => 4,
        8 => 6,
        9 => 7,
        10 => 8,
        11..=18 => 9,
        19 => 10,
        _ => 12,
    }
}

/// The records of a function's virtual calls, and of those with constant arguments.
pub(super) const VIRTUAL_CALL_CODES: [u32; 2] = [code::TYPE_TEST_ASSUME_VCALLS, code::TYPE_CHECKED_LOAD_VCALLS];
pub(super) const CONSTANT_CALL_CODES: [u32; 2] =
    [code::TYPE_TEST_ASSUME_CONST_VCALL, code::TYPE_CHECKED_LOAD_CONST_VCALL];
/// The records of [`Summary::cfi_functions`](crate::ir::summary::Summary::cfi_functions).
pub(super) const CFI_CODES: [u32; 2] = [code::CFI_FUNCTION_DEFS, code::CFI_FUNCTION_DECLS];

/// The steps that layouts are made of.
pub(super) trait Codec: Sized {
    /// The version of the format.
    fn version(&self) -> u64;
    /// Whether a list that runs to the end of the record goes on. Writing follows `has_more`.
    fn goes_on(&self, has_more: bool) -> bool;
    fn number(&mut self, number: &mut u64) -> Result<()>;
    /// A value id.
    fn symbol(&mut self, symbol: &mut Symbol) -> Result<()>;
    /// An offset and a length in the string table.
    fn string(&mut self, string: &mut StringId) -> Result<()>;
    /// An index of the record of stack ids.
    fn stack_id(&mut self, id: &mut u64) -> Result<()>;
    /// The stack ids of an allocation's context.
    fn context(&mut self, stack_ids: &mut Vec<u64>) -> Result<()>;
}

impl<C: Codec> Layouts for C {}

/// The layouts.
pub(super) trait Layouts: Codec {
    /// `count` items, or with no count all up to the end of the record. Each has at least one operand.
    fn items<T: Default>(
        &mut self,
        count: Option<u64>,
        items: &mut Vec<T>,
        mut layout: impl FnMut(&mut Self, &mut T) -> Result<()>,
    ) -> Result<()> {
        let mut index = 0;
        while count.map_or_else(|| self.goes_on(index < items.len()), |count| (index as u64) < count) {
            items.resize_with(items.len().max(index + 1), T::default);
            layout(self, &mut items[index])?;
            index += 1;
        }
        Ok(())
    }

    /// A number that follows from the value when it is written.
    fn derived(&mut self, number: usize) -> Result<u64> {
        let mut number = number as u64;
        self.number(&mut number).map(|()| number)
    }

    /// A count, and as many items.
    fn counted<T: Default>(
        &mut self,
        items: &mut Vec<T>,
        layout: impl FnMut(&mut Self, &mut T) -> Result<()>,
    ) -> Result<()> {
        let count = self.derived(items.len())?;
        self.items(Some(count), items, layout)
    }

    /// A number as its high and its low half.
    fn halves(&mut self, number: &mut u64) -> Result<()> {
        let (mut high, mut low) = (*number >> 32, *number & u64::from(u32::MAX));
        self.number(&mut high)?;
        self.number(&mut low)?;
        *number = high << 32 | low;
        Ok(())
    }

    /// A hash, which is in halves from version `split_since` on.
    fn hash(&mut self, number: &mut u64, split_since: u64) -> Result<()> {
        if self.version() >= split_since { self.halves(number) } else { self.number(number) }
    }

    /// The record `code` of a function, a variable or an alias, whose kind `entry` has already.
    fn entry(&mut self, code: u32, entry: &mut Entry) -> Result<()> {
        const NOT_ELIGIBLE_AND_LIVE: u64 = 0x30;
        let is_combined = is_combined(code);
        self.symbol(&mut entry.symbol)?;
        if is_combined {
            self.number(&mut entry.module)?;
        }
        self.number(&mut entry.flags)?;
        if self.version() < version::LIVENESS {
            entry.flags |= NOT_ELIGIBLE_AND_LIVE;
        }
        let reference = |this: &mut Self, (_, symbol): &mut (Access, Symbol)| this.symbol(symbol);
        match &mut entry.kind {
            EntryKind::Alias { aliasee } => self.symbol(aliasee),
            EntryKind::Variable { flags, virtual_functions } if code == code::PERMODULE_VTABLE_GLOBALVAR_INIT_REFS => {
                self.number(flags)?;
                self.counted(&mut entry.references, reference)?;
                self.items(None, virtual_functions, |this, (function, offset)| {
                    this.symbol(function)?;
                    this.number(offset)
                })
            }
            EntryKind::Variable { flags, .. } => {
                if self.version() >= version::READ_ONLY {
                    self.number(flags)?;
                }
                self.items(None, &mut entry.references, reference)
            }
            EntryKind::Function(function) => {
                self.number(&mut function.instruction_count)?;
                if self.version() >= version::FUNCTION_FLAGS {
                    self.number(&mut function.flags)?;
                }
                // LLVM has stopped using the synthetic entry count.
                if is_combined && self.version() >= version::ENTRY_COUNT {
                    self.derived(0)?;
                }
                self.function_references(&mut entry.references)?;
                self.items(None, &mut function.calls, |this, edge| this.call_edge(code, edge))
            }
        }
    }

    /// The count of all references, that of the read-only and the write-only ones at their end, and then all.
    fn function_references(&mut self, references: &mut Vec<(Access, Symbol)>) -> Result<()> {
        let count = self.derived(references.len())?;
        let mut runs = [(Access::ReadOnly, version::READ_ONLY, 0), (Access::WriteOnly, version::WRITE_ONLY, 0)];
        for (access, since, len) in &mut runs {
            if self.version() >= *since {
                *len = self.derived(references.iter().filter(|(found, _)| found == access).count())?;
            }
        }
        self.items(Some(count), references, |this, (_, symbol)| this.symbol(symbol))?;
        let mut unmarked = &mut references[..];
        for (access, _, len) in runs.into_iter().rev() {
            let Some(start) = (unmarked.len() as u64).checked_sub(len) else {
                bail!("the function has more read-only and write-only references than references");
            };
            let (before, run) = unmarked.split_at_mut(start as usize);
            run.iter_mut().for_each(|reference| reference.0 = access);
            unmarked = before;
        }
        Ok(())
    }

    fn call_edge(&mut self, code: u32, edge: &mut CallEdge) -> Result<()> {
        self.symbol(&mut edge.callee)?;
        let has_profile = matches!(code, code::PERMODULE_PROFILE | code::COMBINED_PROFILE);
        let (weight, width) = match code {
            // The first version had counts of call sites and of calls, which nothing uses.
            _ if self.version() < version::PLAIN_CALL_EDGES => {
                return (0..=u8::from(has_profile)).try_for_each(|_| self.number(&mut 0));
            }
            _ if has_profile => (&mut edge.hotness, 3),
            code::PERMODULE_RELBF => (&mut edge.relative_frequency, 28),
            _ => return Ok(()),
        };
        let mut packed = *weight | edge.tail << width;
        self.number(&mut packed)?;
        (*weight, edge.tail) = (packed & ((1 << width) - 1), packed >> width & 1);
        Ok(())
    }

    fn virtual_slot(&mut self, call: &mut VirtualCall) -> Result<()> {
        self.number(&mut call.type_id)?;
        self.number(&mut call.offset)
    }

    fn constant_virtual_call(&mut self, call: &mut VirtualCall) -> Result<()> {
        self.virtual_slot(call)?;
        self.items(None, &mut call.arguments, Self::number)
    }

    fn parameter_access(&mut self, access: &mut ParameterAccess) -> Result<()> {
        self.number(&mut access.parameter)?;
        self.offsets(&mut access.offsets)?;
        self.counted(&mut access.calls, |this, (callee, parameter, offsets)| {
            this.number(parameter)?;
            this.symbol(callee)?;
            this.offsets(offsets)
        })
    }

    fn offsets(&mut self, offsets: &mut [i64; 2]) -> Result<()> {
        for offset in offsets {
            let mut encoded = encode_signed(*offset);
            self.number(&mut encoded)?;
            *offset = decode_signed(encoded);
        }
        Ok(())
    }

    fn call_site(&mut self, code: u32, site: &mut CallSite) -> Result<()> {
        self.symbol(&mut site.callee)?;
        if !is_combined(code) {
            site.clones = vec![0];
            return self.items(None, &mut site.stack_ids, Self::stack_id);
        }
        let (depth, clone_count) = (self.derived(site.stack_ids.len())?, self.derived(site.clones.len())?);
        self.items(Some(depth), &mut site.stack_ids, Self::stack_id)?;
        self.items(Some(clone_count), &mut site.clones, Self::number)
    }

    /// The ids that go with the contexts' sizes are in a record of their own.
    fn allocation(&mut self, code: u32, allocation: &mut Allocation) -> Result<()> {
        let Allocation { versions, contexts } = allocation;
        let is_counted = is_combined(code) || self.version() >= version::CONTEXT_COUNT;
        let count = is_counted.then(|| self.derived(contexts.len())).transpose()?;
        let version_count = is_combined(code).then(|| self.derived(versions.len())).transpose()?;
        self.items(count, contexts, |this, context| {
            this.number(&mut context.kind)?;
            if code == code::COMBINED_ALLOC_INFO_NO_CONTEXT { Ok(()) } else { this.context(&mut context.stack_ids) }
        })?;
        match version_count {
            Some(_) => self.items(version_count, versions, Self::number)?,
            None => *versions = vec![0],
        }
        let has_sizes = !is_combined(code) && contexts.iter().any(|context| !context.sizes.is_empty());
        if self.version() >= version::SPLIT_STACK_IDS && self.goes_on(has_sizes) {
            for context in contexts {
                self.counted(&mut context.sizes, |this, (_, size)| this.number(size))?;
            }
        }
        Ok(())
    }

    fn type_id(&mut self, type_id: &mut TypeIdResolution) -> Result<()> {
        self.string(&mut type_id.name)?;
        type_id.test.iter_mut().try_for_each(|number| self.number(number))?;
        self.items(None, &mut type_id.devirtualizations, |this, slot| {
            this.number(&mut slot.offset)?;
            this.number(&mut slot.kind)?;
            this.string(&mut slot.implementation)?;
            this.counted(&mut slot.by_arguments, |this, (arguments, resolution)| {
                this.counted(arguments, Self::number)?;
                resolution.iter_mut().try_for_each(|number| this.number(number))
            })
        })
    }

    fn compatible_vtables(&mut self, compatible: &mut CompatibleVtables) -> Result<()> {
        self.string(&mut compatible.name)?;
        self.items(None, &mut compatible.vtables, |this, (offset, vtable)| {
            this.number(offset)?;
            this.symbol(vtable)
        })
    }
}

/// Whether only a combined index has this record.
pub(super) fn is_combined(code: u32) -> bool {
    matches!(
        code,
        code::COMBINED
            | code::COMBINED_PROFILE
            | code::COMBINED_GLOBALVAR_INIT_REFS
            | code::COMBINED_ALIAS
            | code::COMBINED_CALLSITE_INFO
            | code::COMBINED_ALLOC_INFO
            | code::COMBINED_ALLOC_INFO_NO_CONTEXT
    )
}
