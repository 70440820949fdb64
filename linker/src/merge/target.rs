//! Merging the targets of the inputs: triple, data layout and module-level assembly.

use bitweld_ir::ir::{Arch, Module, Triple};
use bitweld_ir::{Error, Escaped};

/// The inputs that the result has its target from.
#[derive(Default)]
pub(super) struct Target {
    triple_origin: String,
    layout_origin: String,
}

impl Target {
    pub fn merge(&mut self, source: &Module, result: &mut Module) {
        if result.data_layout.is_empty() {
            result.data_layout.clone_from(&source.data_layout);
            self.layout_origin.clone_from(&source.name);
        }
        if result.target_triple.is_empty() {
            result.target_triple.clone_from(&source.target_triple);
            self.triple_origin.clone_from(&source.name);
        }
        let (theirs, ours) = (source.triple(), Triple(&result.target_triple));
        // NVIDIA's device library has a triple of its own, and a layout that lacks only what it does not use.
        let is_libdevice = [theirs.arch(), ours.arch()] == [Arch::Nvptx; 2]
            && matches!((theirs.vendor(), theirs.os()), (b"nvidia", b"gpulibs") | (b"unknown", b"unknown"));
        let mismatch = |what: &str, origin: &str, first: &[u8], second: &[u8]| {
            let (first, second) = (Escaped(first), Escaped(second));
            Error::new(format!("linking different {what}: '{first}' in {origin}, '{second}' in {}", source.name))
        };
        if source.data_layout != result.data_layout && !is_libdevice {
            result.warnings.push(mismatch(
                "data layouts",
                &self.layout_origin,
                &result.data_layout,
                &source.data_layout,
            ));
        }
        if !theirs.0.is_empty() && !are_compatible(theirs, ours) && !is_libdevice {
            result.warnings.push(mismatch("target triples", &self.triple_origin, ours.0, theirs.0));
        }
        if theirs.vendor() == b"apple" && version(theirs.os()) > version(ours.os()) {
            result.target_triple.clone_from(&source.target_triple);
            self.triple_origin.clone_from(&source.name);
        }
        if !source.inline_asm.is_empty() {
            // The assembly before it may have left the assembler in the other instruction set.
            let mode: &[u8] = match theirs.arch() {
                Arch::Arm if theirs.0.starts_with(b"thumb") => b".text\n.balign 2\n.thumb\n",
                Arch::Arm => b".text\n.balign 4\n.arm\n",
                _ => b"",
            };
            result.append_assembly(mode, &[]);
            source
                .assembly_fragments()
                .into_iter()
                .for_each(|(text, properties)| result.append_assembly(text, properties));
        }
    }
}

fn without_version(part: &[u8]) -> &[u8] {
    let digits = part.iter().rev().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').count();
    match &part[..part.len() - digits] {
        b"unknown" | b"none" => b"",
        b"macosx" => b"macos",
        name => name,
    }
}

fn version(os: &[u8]) -> [u32; 3] {
    let digits = os.iter().position(u8::is_ascii_digit).map_or(&[][..], |start| &os[start..]);
    let mut numbers = digits.split(|&byte| byte == b'.').map(|part| str::from_utf8(part).ok()?.parse().ok());
    [(); 3].map(|()| numbers.next().flatten().unwrap_or(0))
}

/// Whether two triples differ only in spelling, in versions, or as ARM does from Thumb.
fn are_compatible(first: Triple<'_>, second: Triple<'_>) -> bool {
    fn essence(triple: Triple<'_>) -> (Arch, [&[u8]; 4]) {
        let name = triple.arch_name();
        let variant = match triple.arch() {
            Arch::X86 | Arch::X86_64 | Arch::AmdGcn => b"",
            _ => ["aarch64", "arm64", "arm", "thumb"]
                .iter()
                .find_map(|family| name.strip_prefix(family.as_bytes()))
                .unwrap_or(name),
        };
        // MinGW's toolchains do not agree on a vendor.
        let has_vendor = !(triple.is_windows() && triple.environment().starts_with(b"gnu"));
        let vendor = if has_vendor { without_version(triple.vendor()) } else { b"" };
        (triple.arch(), [variant, vendor, without_version(triple.os()), without_version(triple.environment())])
    }
    essence(first) == essence(second)
}
