//! A link step of one's own: `cargo run --example custom_link -- out.bc a.bc b.bc`
//!
//! It links the inputs, hides every definition but `main`, records what went in, and writes bitcode for LLVM 14.

use std::fs::File;

use bitweld_ir::{Error, Linkage, LlvmVersion, Release, WriteOptions};
use bitweld_linker::LinkFile;
use bitweld_linker::link::{LinkOptions, link};

fn run(output: &str, inputs: &[String]) -> Result<(), Vec<Error>> {
    let files: Vec<_> = inputs.iter().map(|path| LinkFile::Path(path.into())).collect();
    let mut module = link(&files, &LinkOptions::default())?.into_module();

    let hidden = module
        .globals()
        .filter(|global| !global.is_declaration() && global.linkage() == Linkage::External && global.name() != b"main");
    for id in hidden.map(|global| global.id()).collect::<Vec<_>>() {
        module.set_linkage(id, Linkage::Internal);
    }
    module.add_named_metadata("build.inputs", &inputs.iter().map(String::as_str).collect::<Vec<_>>())?;
    module.verify()?;

    let options = WriteOptions { release: Release::Exactly(LlvmVersion(14)), ..WriteOptions::default() };
    let warnings = module.write(&options, File::create(output).map_err(Error::from)?)?;
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (output, inputs) = arguments.split_first().ok_or("usage: custom_link OUTPUT INPUT...")?;
    run(output, inputs).map_err(|errors| {
        errors.iter().for_each(|error| eprintln!("error: {error}"));
        "the link failed".into()
    })
}
