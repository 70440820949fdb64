//! What has to hold for any input. A breach panics.

use std::io::sink;
use std::sync::LazyLock;

use bitweld_ir::input::{Input, ModuleSource, OpenOptions};
use bitweld_ir::ir::{LlvmVersion, Module, Summary};
use bitweld_ir::output::{self, Format, Release, WriteOptions};
use bitweld_ir::verify;

/// Runs `check` on one thread, whose stack is as large as the command's.
pub fn run(check: impl FnOnce() + Send) {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(64 << 20).build().expect("a thread")
    });
    POOL.install(check);
}

pub fn input(data: &[u8]) -> Input {
    Input::new("input", data.to_vec())
}

fn written(module: &mut Module, format: Format, release: Release) -> bitweld_ir::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output::write(module, &WriteOptions { format, release }, &mut bytes).map(|()| bytes)
}

fn read(bytes: &[u8]) -> bitweld_ir::Result<Module> {
    input(bytes).modules(&OpenOptions::default())?.swap_remove(0).read()
}

fn text_without_comments(module: &mut Module) -> String {
    let text = written(module, Format::Text, Release::Current).expect("what is accepted can be printed");
    let text = String::from_utf8_lossy(&text);
    // Bitcode has no place for the source of a combined index, and like LLVM its reader rewrites Objective-C's marker.
    let is_index = module.summary.as_ref().is_some_and(Summary::is_combined_index);
    let may_differ = |line: &str| {
        (is_index && line.starts_with("source_filename")) || line.contains("# marker") || line.contains("; marker")
    };
    let lines = text.lines().filter(|line| !line.starts_with(';') && !may_differ(line));
    lines.map(|line| line.split("  ; ").next().unwrap_or(line).trim_end()).collect::<Vec<_>>().join("\n")
}

/// What is accepted can be printed. What verifies and can be written reads back the same, and survives lowering.
pub fn check_module(source: ModuleSource, seed: usize) {
    let Ok(mut module) = source.read() else { return };
    output::write(&mut module, &WriteOptions { format: Format::Text, ..WriteOptions::default() }, &mut sink())
        .expect("what is accepted can be printed");
    if verify::check(&mut module).is_err() {
        return;
    }
    let Ok(bitcode) = written(&mut module, Format::Bitcode, Release::Current) else { return };
    let mut again = read(&bitcode).expect("what we write can be read");
    let texts = [&mut module, &mut again].map(text_without_comments);
    if let Some((before, after)) = texts[0].lines().zip(texts[1].lines()).find(|(before, after)| before != after) {
        panic!("the module reads back differently:\n{before}\n{after}");
    }
    let release = Release::Exactly(LlvmVersion(7 + (seed % 16) as u8));
    if let Ok(lowered) = written(&mut again, Format::Bitcode, release) {
        read(&lowered).expect("what we write for an older LLVM can be read");
    }
}

pub fn check_modules(data: &[u8]) {
    input(data)
        .modules(&OpenOptions::default())
        .unwrap_or_default()
        .into_iter()
        .for_each(|source| check_module(source, data.len()));
}
