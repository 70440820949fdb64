//! What a file is, and what is in it.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::bitcode::read::producers;
use crate::container::{FileKind, Target};
use crate::input::{self, Input, ModuleSource, OpenOptions};
use crate::ir::metadata::dwarf;
use crate::ir::metadata::schema::compile_unit;
use crate::ir::{GlobalKind, LlvmVersion, Module};
use crate::lower;
use crate::{Error, ErrorKind, Escaped, Result};

/// The facts about all modules of a file together. The strings are safe to show.
#[derive(Clone, Debug, Default)]
pub struct Info {
    /// `bitcode`, `text`, `archive`, `object` or `offload container`.
    pub format: &'static str,
    /// How many modules could be read.
    pub modules: usize,
    /// Who wrote the bitcode.
    pub producers: BTreeSet<String>,
    /// The compilers that `llvm.ident` names.
    pub compilers: BTreeSet<String>,
    /// The oldest LLVM that all modules can be written for.
    pub oldest_llvm: Option<LlvmVersion>,
    /// The triples.
    pub targets: BTreeSet<String>,
    /// The processors that functions were compiled for.
    pub processors: BTreeSet<String>,
    /// `thin`, `full` or `none`, going by each module's summary.
    pub lto: BTreeSet<&'static str>,
    /// The numbers of functions, variables, instructions and so on.
    pub counts: BTreeMap<&'static str, usize>,
    /// The kernels, as they are mangled.
    pub kernels: BTreeSet<Vec<u8>>,
    /// The kinds of debug info, each with its source language.
    pub debug_info: BTreeSet<String>,
    /// For each target, the number of its device images and their bytes.
    pub images: BTreeMap<Target, (usize, u64)>,
    /// What kept parts of the file from being read.
    pub problems: Vec<Error>,
}

impl Info {
    /// Looks at a file, as far as it can be read.
    pub fn of(input: &Input, options: &OpenOptions) -> Self {
        let format = match input.kind() {
            FileKind::Bitcode => "bitcode",
            FileKind::Archive => "archive",
            FileKind::Object => "object",
            FileKind::Offload => "offload container",
            FileKind::Other => "text",
        };
        let mut info = Info { format, ..Info::default() };
        let files = input.files(options).unwrap_or_else(|error| {
            info.problems.push(error);
            Vec::new()
        });
        let parts: Vec<_> =
            files.par_iter().map(|file| Self::of_file(file, input.kind() == FileKind::Archive, options)).collect();
        parts.into_iter().for_each(|part| info.add(part));
        info
    }

    fn of_file(file: &Input, is_member: bool, options: &OpenOptions) -> Self {
        let mut info = Info::default();
        if is_member && file.kind() == FileKind::Other && !file.name.ends_with(".ll)") {
            return info;
        }
        if file.kind() == FileKind::Bitcode {
            info.producers.extend(producers(&file.bytes).iter().map(|producer| Escaped(producer).to_string()));
        }
        let mut look = || {
            for source in file.parts(options)?.into_iter().flat_map(|part| part.modules) {
                info.add_module(source)?;
            }
            for image in file.images(options)? {
                let (count, bytes) = info.images.entry(image.target.clone()).or_default();
                (*count, *bytes) = (*count + 1, *bytes + image.size());
                info.kernels.extend(image.kernels(options)?);
            }
            Ok(())
        };
        let problem: Result<()> = look();
        info.problems.extend(problem.err());
        info
    }

    fn add(&mut self, other: Info) {
        self.modules += other.modules;
        self.oldest_llvm = self.oldest_llvm.max(other.oldest_llvm);
        self.producers.extend(other.producers);
        self.compilers.extend(other.compilers);
        self.targets.extend(other.targets);
        self.processors.extend(other.processors);
        self.lto.extend(other.lto);
        self.kernels.extend(other.kernels);
        self.debug_info.extend(other.debug_info);
        self.problems.extend(other.problems);
        other.counts.into_iter().for_each(|(what, count)| *self.counts.entry(what).or_default() += count);
        for (target, (count, bytes)) in other.images {
            let total = self.images.entry(target).or_default();
            *total = (total.0 + count, total.1 + bytes);
        }
    }

    fn add_module(&mut self, source: ModuleSource) -> Result<()> {
        self.producers.extend(
            source.as_bitcode().and_then(|bitcode| bitcode.producer()).map(|producer| Escaped(producer).to_string()),
        );
        let mut module = source.clone().read_lazily().inspect_err(|_| {
            // The globals may be readable although the metadata is not.
            source.read_symbols(Default::default()).iter().for_each(|symbols| self.note_globals(symbols));
        })?;
        self.note_globals(&module);
        self.note_metadata(&module);
        module.materialize_all()?;
        *self.counts.entry("instructions").or_default() += module
            .globals
            .iter()
            .filter_map(|(_, global)| global.body())
            .map(|body| body.instructions.len())
            .sum::<usize>();
        self.modules += 1;
        let mut version = LlvmVersion::OLDEST_WRITTEN;
        while let Err(refusal) = lower::check(&mut module, version) {
            version = match refusal.kind() {
                ErrorKind::NeedsRelease(since) => since,
                _ => LlvmVersion(version.0 + 1),
            };
            if version > LlvmVersion::CURRENT {
                break;
            }
            module = source.clone().read_lazily()?;
            module.materialize_all()?;
        }
        self.oldest_llvm = self.oldest_llvm.max(Some(version));
        Ok(())
    }

    fn note_globals(&mut self, module: &Module) {
        self.targets.extend((!module.target_triple.is_empty()).then(|| Escaped(&module.target_triple).to_string()));
        self.processors.extend(input::processors(module));
        self.kernels.extend(input::kernels(module).map(|id| module.name_of(id).to_vec()));
        for (_, global) in module.globals.iter() {
            let what = match global.kind {
                _ if global.is_declaration() => "declarations",
                GlobalKind::Function(_) => "functions",
                GlobalKind::Variable(_) => "variables",
                GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => "aliases",
            };
            *self.counts.entry(what).or_default() += 1;
        }
    }

    fn note_metadata(&mut self, module: &Module) {
        self.lto.insert(
            module.summary.as_ref().map_or("none", |summary| if summary.is_for_full_lto { "full" } else { "thin" }),
        );
        let listed =
            |name: &[u8]| module.named_metadata_operands(name).iter().filter_map(|&node| module.nodes.resolve(node));
        let compilers = listed(b"llvm.ident").filter_map(|node| node.operands().first()?.as_string());
        self.compilers.extend(compilers.map(|text| module.strings.display(text).to_string()));
        for unit in listed(b"llvm.dbg.cu") {
            let kind = dwarf::EMISSION_KINDS.name(unit.integer(compile_unit::EMISSION_KIND)).unwrap_or("unknown");
            let language = dwarf::LANGUAGE_NAMES.name(unit.integer(compile_unit::SOURCE_LANGUAGE_NAME));
            let language = language
                .or(dwarf::LANGUAGES.name(unit.integer(compile_unit::LANGUAGE)))
                .unwrap_or("an unknown language");
            let language = language
                .trim_start_matches("DW_LANG_")
                .trim_start_matches("DW_LNAME_")
                .replace("_plus_plus", "++")
                .replace("+_", "+");
            self.debug_info.insert(format!("{kind} for {language}"));
            *self.counts.entry("compile_units").or_default() += 1;
        }
    }
}
