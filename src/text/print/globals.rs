//! The lines outside of functions: the module's header, comdats, variables, aliases and ifuncs.

use super::printer::Printer;
use crate::ir::{
    ComdatId, ComdatKind, ConstantKind, Global, GlobalId, GlobalKind, Linkage, SanitizerFlags, StringId,
    ThreadLocalMode, Value, Variable, Visibility,
};
use crate::version::Feature;

impl Printer<'_> {
    /// The module's name, its target and its assembly.
    pub fn module_header(&mut self) {
        let module = self.module;
        if !module.name.is_empty() {
            self.text("; ModuleID = '").text(&crate::Escaped(module.name.as_bytes()).to_string()).text("'\n");
        }
        let lines = [
            ("source_filename = ", &module.source_filename),
            ("target datalayout = ", &module.data_layout),
            ("target triple = ", &module.target_triple),
        ];
        for (lead, value) in lines.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.out.text(lead).quoted(value).text("\n");
        }
        self.text_if(!module.inline_asm.is_empty(), "\n");
        for (text, properties) in module.assembly_fragments() {
            if !properties.is_empty() {
                self.text("module asm(")
                    .list(properties, |this, &[key, value]| this.name(key).text(": ").quoted(value))
                    .text(")\n");
            }
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                let lead = if properties.is_empty() { "module asm " } else { "    " };
                self.out.text(lead).quoted(line.strip_suffix(b"\n").unwrap_or(line)).text("\n");
            }
        }
    }

    pub fn comdat_definition(&mut self, id: ComdatId) -> &mut Self {
        let comdat = self.module.comdats[id.index()];
        let is_renamed = comdat.kind == ComdatKind::NoDeduplicate && !self.has(Feature::NoDeduplicate);
        self.text("$").name(comdat.name).text(" = comdat ").text(if is_renamed {
            "noduplicates"
        } else {
            comdat.kind.keyword()
        })
    }

    /// The line of a variable, an alias or an ifunc.
    pub fn global_definition(&mut self, id: GlobalId) -> &mut Self {
        let global = &self.module.globals[id];
        self.global_name(id).text(" = ");
        self.text_if(global.is_declaration() && global.linkage == Linkage::External, "external ").linkage(global);
        match global.thread_local {
            None => {}
            Some(ThreadLocalMode::GeneralDynamic) => _ = self.text("thread_local "),
            Some(mode) => _ = self.text("thread_local(").text(mode.keyword()).text(") "),
        }
        self.out.word(global.unnamed_addr.keyword());
        match &global.kind {
            GlobalKind::Variable(variable) => self.variable(global, variable),
            GlobalKind::Alias { aliasee } => self.text("alias ").indirection(global, *aliasee),
            GlobalKind::IFunc { resolver } => {
                self.text("ifunc ").indirection(global, *resolver).attachments(", ", global.attachments.iter().copied())
            }
            GlobalKind::Function(_) => self,
        }
    }

    /// The linkage, preemption, visibility and DLL storage that are not the default, each with a space after it.
    pub fn linkage(&mut self, global: &Global) -> &mut Self {
        if global.linkage != Linkage::External {
            self.out.word(global.linkage.keyword());
        }
        self.text_if(global.dso_local && !global.implies_dso_local(), "dso_local ");
        if global.visibility != Visibility::Default {
            self.out.word(global.visibility.keyword());
        }
        self.out.word(global.dll_storage.keyword());
        self
    }

    fn variable(&mut self, global: &Global, variable: &Variable) -> &mut Self {
        if let Some(address_space @ 1..) = self.module.types.address_space(global.ty) {
            self.text("addrspace(").unsigned(address_space).text(") ");
        }
        self.text_if(variable.externally_initialized, "externally_initialized ");
        self.text(if variable.is_constant { "constant " } else { "global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.text(" ").constant(initializer);
        }
        self.optional_string(", section ", global.section).optional_string(", partition ", global.partition);
        if let Some(model) = variable.code_model {
            self.text(", code_model \"").text(model.keyword()).text("\"");
        }
        for (_, keyword) in SanitizerFlags::KEYWORDS.into_iter().filter(|(flag, _)| variable.sanitizer.contains(*flag))
        {
            self.text(", ").text(keyword);
        }
        self.comdat_and_alignment(", ", global).attachments(", ", global.attachments.iter().copied());
        self.group_reference(variable.attributes)
    }

    /// The rest of an alias or an ifunc.
    fn indirection(&mut self, global: &Global, target: Value) -> &mut Self {
        self.ty(global.value_type).text(", ");
        match self.module.constant(target).map(|constant| constant.kind) {
            Some(ConstantKind::Expression { .. }) => self.constant(target),
            _ => self.typed_constant(target),
        };
        self.optional_string(", partition ", global.partition)
    }

    /// `lead` and the string, unless that is empty.
    pub fn optional_string(&mut self, lead: &str, string: StringId) -> &mut Self {
        if string.is_empty() { self } else { self.text(lead).quoted(string) }
    }

    pub fn comdat_and_alignment(&mut self, separator: &str, global: &Global) -> &mut Self {
        if let Some(name) = global.comdat.map(|id| self.module.comdats[id.index()].name) {
            self.text(separator).text("comdat");
            if name != global.name {
                self.text("($").name(name).text(")");
            }
        }
        match global.align {
            Some(align) => self.text(separator).text("align ").unsigned(align.bytes()),
            None => self,
        }
    }
}
