//! The host module that carries linked device images and hands them to the runtime when the program starts.
//!
//! Each host object lists its kernels and variables as entries in the section `llvm_offload_entries`. OpenMP's runtime
//! takes that section as it is. For CUDA and HIP, the module walks it and registers each entry.

use std::sync::LazyLock;

use bitweld_ir::container::{Container, FileKind, OffloadKind};
use bitweld_ir::input::{Input, OpenOptions};
use bitweld_ir::ir::{Module, ObjectFormat, Triple};
use bitweld_ir::{Error, Escaped, Result, bail};
use bytes::Bytes;

use super::prune::set_bytes;

/// What to make a registration module for.
#[derive(Clone, Copy, Debug)]
pub struct Registration<'a> {
    /// OpenMP, CUDA or HIP.
    pub kind: OffloadKind,
    /// The host's triple.
    pub triple: &'a str,
    /// Whether the result goes into a relocatable link, where a later device link must pass over its images.
    pub is_relocatable: bool,
}

/// The triple of the machine that this runs on, as far as a registration module depends on it.
pub fn host_triple() -> &'static str {
    static TRIPLE: LazyLock<String> = LazyLock::new(|| {
        let arch = match std::env::consts::ARCH {
            "powerpc64" if cfg!(target_endian = "little") => "powerpc64le",
            arch => arch,
        };
        format!("{arch}-{}", if cfg!(windows) { "pc-windows-msvc" } else { "unknown-linux-gnu" })
    });
    &TRIPLE
}

/// The module that registers `images`: any number for OpenMP, and one fat binary or bundle for CUDA or HIP.
pub fn registration_module(registration: Registration<'_>, images: &[Input]) -> Result<Module> {
    let Registration { kind, triple, is_relocatable } = registration;
    let entries = match Triple(triple.as_bytes()).object_format() {
        ObjectFormat::Elf => include_str!("registration/entries-elf.ll"),
        ObjectFormat::Coff => include_str!("registration/entries-coff.ll"),
        _ => bail!("offloading needs an ELF or COFF host, which {} is not", Escaped(triple.as_bytes())),
    };
    let (text, variables) = match (kind, images) {
        (OffloadKind::OpenMp, _) => openmp(images, is_relocatable)?,
        (OffloadKind::Cuda | OffloadKind::Hip, [image]) => {
            (fat_binary(kind), vec![(".fatbin_image".into(), image.bytes.clone())])
        }
        (OffloadKind::Cuda | OffloadKind::Hip, _) => {
            bail!("{} registers one fat binary, not {}", kind.name(), images.len())
        }
        _ => bail!("only images of OpenMP, CUDA and HIP can be registered, not of '{}'", kind.name()),
    };
    let text = Input::new("offload.wrapper.module", [include_str!("registration/types.ll"), entries, &text].concat());
    let mut module = text.modules(&OpenOptions::default())?.swap_remove(0).read()?;
    module.target_triple = triple.into();
    for (name, bytes) in variables {
        let id = module.find_global(name.as_bytes()).expect("a variable of the text");
        set_bytes(&mut module, id, &bytes);
    }
    module.check_size().map(|()| module)
}

/// Text, and the contents that its variables are still to be given.
type Draft = (String, Vec<(String, Bytes)>);

fn openmp(images: &[Input], is_relocatable: bool) -> Result<Draft> {
    let section = if is_relocatable { ".llvm.offloading.relocatable" } else { ".llvm.offloading" };
    let (mut text, mut variables, mut descriptions) = (String::new(), Vec::new(), Vec::new());
    for (index, image) in images.iter().enumerate() {
        let name =
            format!(".omp_offloading.device_image{}", if index == 0 { String::new() } else { format!(".{index}") });
        text += &format!("@{name} = internal unnamed_addr constant i8 0, section \"{section}\", align 8\n");
        let size = image.bytes.len();
        let pointer = |offset| format!("ptr getelementptr ([{size} x i8], ptr @{name}, i64 0, i64 {offset})");
        for payload in payloads(&image.bytes).map_err(|error: Error| error.in_file(&image.name))? {
            let bounds = "ptr @__start_llvm_offload_entries, ptr @__stop_llvm_offload_entries";
            descriptions.push(format!(
                "%__tgt_device_image {{ {}, {}, {bounds} }}",
                pointer(payload.start),
                pointer(payload.end)
            ));
        }
        variables.push((name, image.bytes.clone()));
    }
    let template = include_str!("registration/openmp.ll");
    text += &template.replace("$COUNT", &descriptions.len().to_string()).replace("$IMAGES", &descriptions.join(", "));
    Ok((text, variables))
}

/// Where the images are that the runtime loads: within their offload binaries, if they have any.
fn payloads(bytes: &Bytes) -> Result<Vec<std::ops::Range<usize>>> {
    let mut payloads = Vec::new();
    if FileKind::of(bytes) == FileKind::Offload {
        for (_, container) in Container::read_all(bytes)? {
            let Container::OffloadBinary(entries) = container else { continue };
            for entry in entries.iter().filter(|entry| !entry.image.is_empty()) {
                let start = entry.image.as_ptr().addr() - bytes.as_ptr().addr();
                payloads.push(start..start + entry.image.len());
            }
        }
    }
    if payloads.is_empty() {
        payloads.push(0..bytes.len());
    }
    Ok(payloads)
}

fn fat_binary(kind: OffloadKind) -> String {
    let is_hip = kind == OffloadKind::Hip;
    let (prefix, magic) = if is_hip { ("hip", 0x4849_5046) } else { ("nv", 0x4662_43b1) };
    let lines = include_str!("registration/fat-binary.ll").lines();
    let lines = lines.filter(|line| !line.ends_with(if is_hip { "; CUDA only" } else { "; HIP only" }));
    lines
        .collect::<Vec<_>>()
        .join("\n")
        .replace("$API", kind.name())
        .replace("$KIND", &kind.number().to_string())
        .replace("$SECTION", prefix)
        .replace("$MAGIC", &magic.to_string())
}
