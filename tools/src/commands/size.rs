//! `bitweld size`

use std::path::PathBuf;

use bitweld_ir::Escaped;
use bitweld_ir::inspect::size::{FunctionSize, Grouping, OUTSIDE_FUNCTIONS, Row, Sizes};
use clap::ValueEnum;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::messages::Outcome;
use crate::options::ReadArgs;
use crate::{files, table};

/// Show why a file is so big: by kind of content, template, function, source file, and namespace or crate
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bitweld size program.bc --by template\n  bitweld size program.bc --html sizes.html"
)]
pub struct Args {
    /// Bitcode, text, an object or an archive, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// The tables to show [default: all]
    #[arg(long, value_name = "VIEW,...", value_delimiter = ',')]
    by: Vec<View>,

    /// How many rows each table has, with 0 for all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    /// Print JSON, with all rows
    #[arg(long)]
    json: bool,

    /// Write a page with a treemap that can be zoomed and searched
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "by", "top"])]
    html: Option<PathBuf>,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum View {
    Kind,
    Template,
    Function,
    File,
    Namespace,
}

impl View {
    fn rows(self, sizes: &Sizes) -> (&'static str, Vec<Row>) {
        match self {
            View::Kind => ("kind", sizes.by_kind()),
            View::Template => ("template", sizes.by(Grouping::Template)),
            View::Function => ("function", sizes.by(Grouping::Function)),
            View::File => ("file", sizes.by(Grouping::File)),
            View::Namespace => ("namespace", sizes.by(Grouping::Namespace)),
        }
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let input = files::read(&self.input)?;
        let sizes = Sizes::of(&input, &self.read.open_options())?;
        let name = Escaped(input.name.as_bytes()).to_string();
        if let Some(path) = &self.html {
            return Ok(files::write(path, |out| Ok(out.write_all(to_html(&name, &sizes).as_bytes())?))?);
        }
        let views = if self.by.is_empty() { View::value_variants() } else { &self.by };
        let views: Vec<_> = views.par_iter().map(|view| view.rows(&sizes)).collect();
        if self.json {
            let mut object = json!({ "input": name, "size": sizes.bytes });
            views.iter().for_each(|(title, rows)| object[format!("by_{title}")] = to_json(rows));
            return Ok(crate::json::print(&object)?);
        }
        let tables: String =
            views.into_iter().map(|(title, rows)| format!("\n{}", self.to_text(title, rows, sizes.bytes))).collect();
        Ok(files::print(&format!("{name}: {} bytes\n{tables}", sizes.bytes))?)
    }

    fn to_text(&self, title: &str, mut rows: Vec<Row>, total: u64) -> String {
        let outside = rows.pop_if(|row| row.name == OUTSIDE_FUNCTIONS);
        if self.top > 0 && rows.len() > self.top + 1 {
            let rest = rows.split_off(self.top);
            let (bytes, functions) =
                (rest.iter().map(|row| row.bytes).sum(), rest.iter().map(|row| row.functions).sum());
            rows.push(Row { name: format!("({} others)", rest.len()), bytes, functions });
        }
        let cells = |row: Row| {
            let share = format!("{:.1}%", 100.0 * row.bytes as f64 / total.max(1) as f64);
            vec![
                row.bytes.to_string(),
                share,
                if row.functions == 0 { String::new() } else { row.functions.to_string() },
                row.name,
            ]
        };
        let count = if outside.is_some() { ">FUNCTIONS" } else { "" };
        table::render(&[">BYTES", ">SHARE", count, &title.to_uppercase()], rows.into_iter().chain(outside).map(cells))
    }
}

fn to_json(rows: &[Row]) -> Value {
    rows.iter().map(|row| json!({ "name": row.name, "size": row.bytes, "functions": row.functions })).collect()
}

fn to_html(name: &str, sizes: &Sizes) -> String {
    let groups = [Grouping::Namespace, Grouping::File, Grouping::Template, Grouping::Function];
    let function = |function: &FunctionSize| json!([function.bytes, groups.map(|grouping| function.group(grouping))]);
    let functions: Vec<_> = sizes.functions.par_iter().map(function).collect();
    let data =
        json!({ "input": name, "size": sizes.bytes, "kinds": to_json(&sizes.by_kind()), "functions": functions });
    // Without these characters, no name can end the element that the data is in.
    include_str!("size.html")
        .replace("$DATA", &data.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"))
}
