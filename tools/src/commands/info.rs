//! `bitweld info`

use std::path::PathBuf;

use bitweld_ir::Escaped;
use bitweld_ir::demangle::Demangled;
use bitweld_ir::input::Input;
use bitweld_ir::inspect::info::Info;
use serde_json::{Value, json};

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// How many entries of a list fit on the screen.
const SHOWN: usize = 6;

/// Show which LLVM made a file, for which targets and GPUs, and what is in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld info libserde.rlib")]
pub struct Args {
    /// Bitcode, text, objects, archives or containers, or - for standard input
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (mut reports, mut errors) = (Vec::new(), Vec::new());
        for path in &self.inputs {
            let Ok(input) = files::read(path).map_err(|error| errors.push(error)) else { continue };
            let info = Info::of(&input, &self.read.open_options());
            reports.push(if self.json { to_json(&input, &info) } else { to_text(&input, &info).into() });
            errors.extend(info.problems);
        }
        let text = || reports.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        if self.json {
            crate::json::print(&json!(reports))?
        } else {
            files::print(&text())?
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    }
}

fn list(entries: impl IntoIterator<Item = impl ToString>) -> String {
    let mut entries = entries.into_iter();
    let mut shown: Vec<_> = entries.by_ref().take(SHOWN).map(|entry| entry.to_string()).collect();
    shown.extend(Some(entries.count()).filter(|&left| left > 0).map(|left| format!("and {left} more")));
    shown.join(", ")
}

fn to_text(input: &Input, info: &Info) -> String {
    let or_none = |text: String| if text.is_empty() && info.modules > 0 { "none".to_owned() } else { text };
    let images =
        info.images.iter().map(|(target, (count, bytes))| format!("{} ({count}, {bytes} bytes)", target.name()));
    let counts = ["functions", "variables", "aliases", "declarations", "instructions", "compile_units"];
    let counts =
        counts.into_iter().filter_map(|what| Some(format!("{}: {}", what.replace('_', " "), info.counts.get(what)?)));
    let rows = [
        ("format", format!("{}, {} bytes, modules: {}", info.format, input.bytes.len(), info.modules)),
        ("producer", list(&info.producers)),
        ("compiler", list(&info.compilers)),
        ("oldest LLVM", list(info.oldest_llvm.map(|version| version.0))),
        ("target", list(&info.targets)),
        ("processor", list(&info.processors)),
        ("LTO", list(&info.lto)),
        ("contents", list(counts)),
        ("debug info", or_none(list(&info.debug_info))),
        ("kernels", list(info.kernels.iter().map(|name| Demangled(name)))),
        ("images", images.collect::<Vec<_>>().join(", ")),
    ];
    let lines = rows.iter().filter(|row| !row.1.is_empty()).map(|(title, text)| format!("  {title:13}{text}\n"));
    format!("{}\n{}", Escaped(input.name.as_bytes()), String::from_iter(lines))
}

fn to_json(input: &Input, info: &Info) -> Value {
    let images = info.images.iter().map(|(target, (count, bytes))| {
        json!({ "triple": target.triple, "arch": target.arch, "images": count, "size": bytes })
    });
    json!({
        "file": input.name,
        "size": input.bytes.len(),
        "format": info.format,
        "modules": info.modules,
        "producers": info.producers,
        "compilers": info.compilers,
        "oldest_llvm": info.oldest_llvm.map(|version| version.0),
        "targets": info.targets,
        "processors": info.processors,
        "lto": info.lto,
        "counts": info.counts,
        "debug_info": info.debug_info,
        "kernels": Vec::from_iter(info.kernels.iter().map(|name| String::from_utf8_lossy(name))),
        "images": Vec::from_iter(images),
        "problems": Vec::from_iter(info.problems.iter().map(ToString::to_string)),
    })
}
