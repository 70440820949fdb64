//! `bitweld offload list`

use std::path::PathBuf;

use bitweld_ir::Escaped;
use bitweld_ir::demangle::Demangled;
use bitweld_linker::offload::{self, Listed};
use serde_json::{Value, json};

use crate::messages::Outcome;
use crate::options::ReadArgs;
use crate::{files, table};

/// Show which GPUs a file supports: each image with its kernels, and totals for each target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload list libkernels.a")]
pub struct Args {
    /// Objects, programs, libraries, host bitcode or containers
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (mut images, mut errors) = (Vec::new(), Vec::new());
        for path in &self.inputs {
            match files::read(path).and_then(|input| offload::list(&input, &self.read.open_options())) {
                Ok(found) => images.extend(found),
                Err(error) => errors.push(error),
            }
        }
        if !images.is_empty() {
            if self.json { crate::json::print(&to_json(&images))? } else { files::print(&to_text(&images))? }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    }
}

fn to_text(images: &[Listed]) -> String {
    let row = |image: &Listed| {
        let section =
            image.section.as_ref().map(|section| format!(" {}", section.split("__CLANG").next().unwrap_or_default()));
        let place = format!("{}{}", Escaped(image.file.as_bytes()), section.unwrap_or_default().trim_end());
        let kernels: Vec<_> = image.kernels.iter().map(|name| Demangled(name).to_string()).collect();
        let Listed { kind, target, format, .. } = image;
        let names = [kind.name(), &target.triple, &target.arch, format.name()].map(str::to_owned);
        [vec![place], names.into(), vec![image.size.to_string(), kernels.join("; ")]].concat()
    };
    let total = |(target, total): (&bitweld_ir::container::Target, offload::Total)| {
        vec![target.name().to_owned(), total.images.to_string(), total.size.to_string(), total.kernels.to_string()]
    };
    let listing =
        table::render(&["PLACE", "KIND", "TRIPLE", "ARCH", "FORMAT", ">SIZE", "KERNELS"], images.iter().map(row));
    let totals =
        table::render(&["TARGET", ">IMAGES", ">SIZE", ">KERNELS"], offload::totals(images).into_iter().map(total));
    format!("{listing}\n{totals}")
}

pub fn to_json(images: &[Listed]) -> Value {
    let image = |image: &Listed| {
        let kernels: Vec<_> = image.kernels.iter().map(|name| String::from_utf8_lossy(name)).collect();
        json!({
            "file": image.file, "section": image.section, "container": image.packing.name(), "kind": image.kind.name(),
            "triple": image.target.triple, "arch": image.target.arch, "format": image.format.name(),
            "size": image.size, "kernels": kernels,
        })
    };
    let totals = offload::totals(images).into_iter().map(|(target, total)| {
        json!({
            "triple": target.triple, "arch": target.arch,
            "images": total.images, "size": total.size, "kernels": total.kernels,
        })
    });
    json!({ "images": Vec::from_iter(images.iter().map(image)), "totals": Vec::from_iter(totals) })
}
