//! `bitweld nm`

use std::path::{Path, PathBuf};

use bitweld_ir::demangle::demangle;
use bitweld_ir::symbols::SymbolFlags;
use bitweld_ir::symbols::listing::{self, Layout, ListOptions, Listed, Order, Style, SymbolTable};
use rayon::prelude::*;
use serde_json::json;

use crate::files;
use crate::messages::{self, Outcome};
use crate::options::ReadArgs;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Bsd,
    Posix,
    JustSymbols,
}

/// List symbols as llvm-nm does, also those of device images
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld nm -C --defined-only libhelpers.a")]
#[command(args_override_self = true)]
pub struct Args {
    /// Bitcode, text, objects or archives, or - for standard input
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    /// Demangle C++ and Rust names
    #[arg(short = 'C', long, overrides_with = "no_demangle")]
    demangle: bool,

    /// Do not demangle
    #[arg(long)]
    no_demangle: bool,

    /// Only undefined symbols
    #[arg(short, long)]
    undefined_only: bool,

    /// Only defined symbols
    #[arg(short = 'U', long)]
    defined_only: bool,

    /// Only symbols that other files see
    #[arg(short = 'g', long)]
    extern_only: bool,

    /// No weak symbols
    #[arg(short = 'W', long)]
    no_weak: bool,

    /// Also private symbols, LLVM's own, and those for debuggers
    #[arg(short = 'a', long)]
    debug_syms: bool,

    /// The dynamic symbols of native files
    #[arg(short = 'D', long)]
    dynamic: bool,

    /// Leave out the symbols of device images
    #[arg(long, conflicts_with = "offload_arch")]
    pub no_images: bool,

    /// Start each line with the file
    #[arg(short = 'A', short_alias = 'o', long)]
    print_file_name: bool,

    /// Show sizes too, which only native symbols have
    #[arg(short = 'S', long)]
    print_size: bool,

    /// The layout of a line
    #[arg(short, long, value_enum, default_value = "bsd")]
    format: Format,

    /// The same as --format bsd
    #[arg(short = 'B', overrides_with_all = ["format", "portability", "just_symbol_name"])]
    bsd: bool,

    /// The same as --format posix
    #[arg(short = 'P', long, overrides_with_all = ["format", "just_symbol_name"])]
    portability: bool,

    /// The same as --format just-symbols
    #[arg(short, long, overrides_with = "format")]
    just_symbol_name: bool,

    /// Sort by address
    #[arg(short, short_alias = 'v', long)]
    numeric_sort: bool,

    /// Sort by size
    #[arg(long)]
    size_sort: bool,

    /// Keep the order of the file
    #[arg(short = 'p', long)]
    no_sort: bool,

    /// Sort downwards
    #[arg(short, long)]
    reverse_sort: bool,

    /// Say nothing of files that have no symbols
    #[arg(long)]
    quiet: bool,

    /// Show the symbols as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (open, options, style) = (self.read.open_options(), self.options(), self.style());
        let list = |path: &PathBuf| match files::read(path) {
            Ok(input) => listing::list(&input, &open, options),
            Err(error) => vec![Err(error)],
        };
        let results: Vec<_> = self.inputs.par_iter().flat_map_iter(list).collect();
        let (one_of_many, mut errors) = (results.len() > 1 || self.inputs.len() > 1, Vec::new());
        let tables: Vec<_> =
            results.into_iter().filter_map(|table| table.map_err(|error| errors.push(error)).ok()).collect();
        for table in tables.iter().filter(|table| table.has_no_symbols && !self.quiet) {
            messages::note(format_args!("{}: no symbols", table.label(style.layout)));
        }
        match self.json {
            true => crate::json::print(&tables.iter().map(to_json).collect())?,
            false => files::write(Path::new("-"), |out| {
                tables.iter().try_for_each(|table| table.write(style, one_of_many, out))
            })?,
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    }

    fn options(&self) -> ListOptions {
        ListOptions {
            all: self.debug_syms,
            extern_only: self.extern_only,
            defined_only: self.defined_only,
            undefined_only: self.undefined_only,
            no_weak: self.no_weak,
            dynamic: self.dynamic,
            images: !self.no_images,
            order: match () {
                () if self.no_sort => Order::File,
                () if self.numeric_sort => Order::Address,
                () if self.size_sort => Order::Size,
                () => Order::Name,
            },
            reverse: self.reverse_sort,
        }
    }

    fn style(&self) -> Style {
        let layout = match () {
            () if self.portability || self.format == Format::Posix => Layout::Posix,
            () if self.just_symbol_name || self.format == Format::JustSymbols => Layout::JustSymbols,
            () if self.print_size => Layout::BsdWithSize,
            () if self.size_sort => Layout::SizeForAddress,
            () => Layout::Bsd,
        };
        Style { layout, file_on_each_line: self.print_file_name, demangle: self.demangle }
    }
}

fn to_json(table: &SymbolTable) -> serde_json::Value {
    let symbol = |symbol: &Listed| {
        json!({
            "name": String::from_utf8_lossy(table.name(symbol)),
            "demangled": demangle(table.name(symbol)),
            "letter": symbol.letter,
            "defined": !symbol.flags.contains(SymbolFlags::UNDEFINED),
            "external": symbol.flags.contains(SymbolFlags::GLOBAL),
            "weak": symbol.flags.contains(SymbolFlags::WEAK),
            "address": symbol.address,
            "size": symbol.address.map(|_| symbol.size),
        })
    };
    json!({ "file": table.file, "member": table.member, "symbols": table.symbols.iter().map(symbol).collect::<Vec<_>>() })
}
