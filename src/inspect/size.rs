//! Where the bytes of a file go.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::templates::{namespace_of, template_of};
use crate::bitcode::read::{BitcodeModule, Bits, Extent, Purpose};
use crate::demangle::Demangled;
use crate::input::{Input, ModuleSource, OpenOptions};
use crate::ir::metadata::schema::file;
use crate::ir::metadata::{Attachment, FixedKind};
use crate::ir::{GlobalId, Module, Strings};
use crate::{Escaped, Result};

/// What a function's bytes are counted under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Its demangled name.
    Function,
    /// Its name without template arguments.
    Template,
    /// Its outermost namespace, or its crate.
    Namespace,
    /// The source file that defines it.
    File,
}

/// One definition of a function.
#[derive(Clone, Debug)]
pub struct FunctionSize {
    /// Its name, as it is mangled.
    pub symbol: Vec<u8>,
    /// Its name without template arguments.
    pub template: String,
    /// The file that its debug info names, or else its module's.
    pub file: String,
    /// Its code, with its own debug info and local names.
    pub bytes: u64,
}

impl FunctionSize {
    /// The name that it is counted under, which is safe to show.
    pub fn group(&self, grouping: Grouping) -> String {
        match grouping {
            Grouping::Function => Demangled(&self.symbol).to_string(),
            Grouping::Template => self.template.clone(),
            Grouping::Namespace => namespace_of(&self.template).to_owned(),
            Grouping::File => self.file.clone(),
        }
    }
}

/// A part of a file.
#[derive(Clone, Debug)]
pub struct Row {
    /// What it is.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// How many functions it has.
    pub functions: usize,
}

/// The name of the row for all that is in no function.
pub const OUTSIDE_FUNCTIONS: &str = "(outside functions)";

/// The sizes of the parts of a file. The rows of each view add up to `bytes`.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    /// The size of the file, or of the modules where those are not in it as they are.
    pub bytes: u64,
    /// Every function with a body.
    pub functions: Vec<FunctionSize>,
    kinds: HashMap<&'static str, u64>,
}

fn largest_first(mut rows: Vec<Row>) -> Vec<Row> {
    rows.retain(|row| row.bytes > 0);
    rows.par_sort_unstable_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.name.cmp(&b.name)));
    rows
}

impl Sizes {
    /// Measures the modules of a file. What is between them counts as `other`.
    pub fn of(input: &Input, options: &OpenOptions) -> Result<Self> {
        let (mut sizes, mut string_tables, mut is_all_in_file) = (Sizes::default(), HashSet::new(), true);
        for source in input.all_modules(options)? {
            let bytes = source.bytes().clone();
            is_all_in_file &= bytes.is_empty() || input.bytes.as_ptr_range().contains(&bytes.as_ptr());
            let Some(bitcode) = source.as_bitcode().cloned() else {
                sizes.add_text(&source.read()?, &bytes);
                continue;
            };
            if let Some(table) =
                bitcode.string_table().filter(|table| string_tables.insert(bitcode.stream().slice_ref(table).as_ptr()))
            {
                sizes.add("names", table.len() as u64);
            }
            sizes.add_bitcode(source, &bitcode)?;
        }
        let measured: u64 = sizes.kinds.values().sum();
        let is_whole_file = options.offload_arch.is_none() && (is_all_in_file || measured <= input.bytes.len() as u64);
        sizes.bytes = if is_whole_file { measured.max(input.bytes.len() as u64) } else { measured };
        sizes.add("other", sizes.bytes - measured);
        Ok(sizes)
    }

    fn add(&mut self, kind: &'static str, bytes: u64) {
        *self.kinds.entry(kind).or_default() += bytes;
    }

    fn add_bitcode(&mut self, source: ModuleSource, bitcode: &BitcodeModule) -> Result<()> {
        let name = source.name.clone();
        // Upgrading would change which functions there are.
        let (module, measured) =
            rayon::join(|| bitcode.read(&name, Strings::default(), Extent::Whole), || bitcode.measure());
        let (module, (mut total, bodies)) =
            module.and_then(|module| Ok((module, measured?))).map_err(|error| error.in_file(&name))?;
        let has_debug_info = !module.named_metadata_operands(b"llvm.dbg.cu").is_empty();
        let is_definition =
            |&id: &GlobalId| module.globals[id].as_function().is_some() && !module.globals[id].is_declaration();
        let definitions: Vec<_> = (0..module.globals.id_bound()).map(GlobalId::new).filter(is_definition).collect();
        let measure = |(&id, bits): (&GlobalId, &Bits)| {
            let reader = module.materializer.as_ref().filter(|_| has_debug_info && module.globals[id].body().is_none());
            let attachments = reader.map(|reader| reader.materialize(&module, id)).transpose()?.map(|loaded| loaded.1);
            Ok(function_size(
                &module,
                id,
                attachments.as_ref().unwrap_or(&module.globals[id].attachments),
                bits.iter().sum::<u64>() / 8,
            ))
        };
        let functions: Vec<Result<_>> = definitions.par_iter().zip(&bodies).map(measure).collect();
        self.functions.extend(functions.into_iter().collect::<Result<Vec<_>>>().map_err(|error| error.in_file(&name))?);
        bodies.iter().for_each(|body| total.iter_mut().zip(body).for_each(|(sum, bits)| *sum += bits));
        let kinds = [
            (Purpose::Code, "code"),
            (Purpose::Locations, "debug info"),
            (Purpose::Nodes, if has_debug_info { "debug info" } else { "metadata" }),
            (Purpose::Attachments, "metadata"),
            (Purpose::Names, "names"),
            (Purpose::Data, "data"),
            (Purpose::Declarations, "declarations"),
            (Purpose::Summary, "summary"),
        ];
        kinds.into_iter().for_each(|(purpose, kind)| self.add(kind, total[purpose as usize] / 8));
        Ok(())
    }

    /// Goes by how each line starts. The bodies are those of the module's definitions, in order.
    fn add_text(&mut self, module: &Module, text: &[u8]) {
        let has_debug_info = !module.named_metadata_operands(b"llvm.dbg.cu").is_empty();
        let (mut bodies, mut is_in_body) = (Vec::new(), false);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if line.starts_with(b"define") {
                bodies.push(0);
                is_in_body = true;
            }
            let kind = match line.trim_ascii_start() {
                [b'#', ..] => "debug info",
                _ if is_in_body => "code",
                [b'!', ..] if has_debug_info => "debug info",
                [b'!', ..] => "metadata",
                [b'@', ..] => "data",
                [b'^', ..] => "summary",
                [] | [b';', ..] => "other",
                _ => "declarations",
            };
            self.add(kind, line.len() as u64);
            bodies.last_mut().into_iter().filter(|_| is_in_body).for_each(|bytes| *bytes += line.len() as u64);
            is_in_body &=
                !line.trim_ascii_end().ends_with(b"}") || !(line.starts_with(b"}") || line.starts_with(b"define"));
        }
        let definitions: Vec<_> = module.globals.iter().filter(|(_, global)| global.body().is_some()).collect();
        self.functions.par_extend(
            definitions
                .into_par_iter()
                .zip(bodies)
                .map(|((id, global), bytes)| function_size(module, id, &global.attachments, bytes)),
        );
    }

    /// Code, debug info, names and so on, the largest first.
    pub fn by_kind(&self) -> Vec<Row> {
        largest_first(
            self.kinds.iter().map(|(&name, &bytes)| Row { name: name.to_owned(), bytes, functions: 0 }).collect(),
        )
    }

    /// The groups of functions, the largest first, and then [`OUTSIDE_FUNCTIONS`].
    pub fn by(&self, grouping: Grouping) -> Vec<Row> {
        let names: Vec<_> = self.functions.par_iter().map(|function| function.group(grouping)).collect();
        let mut groups = HashMap::<_, (u64, usize)>::new();
        for (name, function) in names.into_iter().zip(&self.functions) {
            let group = groups.entry(name).or_default();
            *group = (group.0 + function.bytes, group.1 + 1);
        }
        let mut rows = largest_first(
            groups.into_iter().map(|(name, (bytes, functions))| Row { name, bytes, functions }).collect(),
        );
        let inside: u64 = rows.iter().map(|row| row.bytes).sum();
        rows.push(Row { name: OUTSIDE_FUNCTIONS.to_owned(), bytes: self.bytes.saturating_sub(inside), functions: 0 });
        rows
    }
}

fn function_size(module: &Module, id: GlobalId, attachments: &[Attachment], bytes: u64) -> FunctionSize {
    let subprogram = attachments.iter().find(|attachment| attachment.kind == FixedKind::Dbg.into());
    let file = subprogram.and_then(|found| {
        module.nodes.resolve(module.nodes.resolve(found.node)?.file())?.operand(file::FILENAME).as_string()
    });
    let file = Escaped(file.map_or(&module.source_filename, |name| &module.strings[name])).to_string();
    FunctionSize { symbol: module.name_of(id).to_vec(), template: template_of(module.name_of(id)), file, bytes }
}
