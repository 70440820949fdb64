//! The specifications that targets have added to their data layouts, so that modules of all ages have equal ones.

use crate::ir::{Arch, Triple};

/// The pointers of Microsoft's `__ptr32` and `__ptr64`.
const MIXED_WIDTH_POINTERS: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];
const ALIGNED_I128: &str = "i128:128";

/// The data layout that LLVM 22 gives a module of `triple` that has `layout`.
pub fn data_layout(layout: &[u8], triple: Triple<'_>) -> Vec<u8> {
    let Ok(text) = str::from_utf8(layout) else { return layout.to_vec() };
    let mut specs = Specs(if text.is_empty() { Vec::new() } else { text.split('-').collect() });
    let arch_name = triple.arch_name();
    let is_64_bit = memchr::memmem::find(arch_name, b"64").is_some();
    match triple.arch() {
        Arch::Spir => specs.add("G", "G1"),
        Arch::SpirV if arch_name.starts_with(b"spirv32") || is_64_bit => specs.add("G", "G1"),
        Arch::LoongArch | Arch::RiscV if is_64_bit => specs.replace("n64", "n32:64"),
        Arch::R600 | Arch::AmdGcn => specs.upgrade_amdgpu(triple.arch() == Arch::AmdGcn),
        _ if text.is_empty() => {}
        Arch::AArch64 => {
            specs.add("Fn32", "Fn32");
            specs.add_mixed_width_pointers();
        }
        Arch::X86 | Arch::X86_64 => specs.upgrade_x86(triple),
        Arch::Sparc | Arch::PowerPc64 | Arch::Wasm => specs.align_i128(),
        // The o32 ABI, which mangles as `m:m`, has no `i128`.
        Arch::Mips if (is_64_bit || arch_name.starts_with(b"mipsn32")) && !specs.has("m:m") => specs.align_i128(),
        _ => {}
    }
    let is_aix = matches!(triple.arch(), Arch::PowerPc | Arch::PowerPc64) && triple.has_os(&["aix"]);
    if is_aix && !text.is_empty() && !specs.has("f64:32:64") {
        specs.0.insert(specs.position("S128").unwrap_or(specs.0.len()), "f64:32:64");
    }
    specs.0.join("-").into_bytes()
}

/// The specifications of a layout, in order.
struct Specs<'a>(Vec<&'a str>);

impl Specs<'_> {
    fn position(&self, start: &str) -> Option<usize> {
        self.0.iter().position(|spec| spec.starts_with(start))
    }

    fn has(&self, start: &str) -> bool {
        self.position(start).is_some()
    }

    /// Appends `spec`, unless one begins with `start`.
    fn add(&mut self, start: &str, spec: &'static str) {
        if !self.has(start) {
            self.0.push(spec);
        }
    }

    /// Replaces a specification, unless it is the first or the last, where LLVM overlooks it.
    fn replace(&mut self, old: &str, new: &'static str) {
        if let [_, inner @ .., _] = &mut self.0[..]
            && let Some(spec) = inner.iter_mut().find(|spec| **spec == old)
        {
            *spec = new;
        }
    }

    fn align_i128(&mut self) {
        if let Some(position) =
            self.0.iter().skip(1).position(|spec| *spec == "i64:64").filter(|_| !self.has(ALIGNED_I128))
        {
            self.0.insert(position + 2, ALIGNED_I128);
        }
    }

    fn add_mixed_width_pointers(&mut self) {
        let position = match self.0[..] {
            ["e" | "E", _, "p:32:32", _, ..] => 3,
            ["e" | "E", _, _, ..] => 2,
            _ => return,
        };
        let has_mangling = matches!(self.0[1].as_bytes(), [b'm', b':', b'a'..=b'z']);
        if has_mangling && !self.0.windows(MIXED_WIDTH_POINTERS.len()).any(|run| run == MIXED_WIDTH_POINTERS) {
            self.0.splice(position..position, MIXED_WIDTH_POINTERS);
        }
    }

    fn upgrade_amdgpu(&mut self, is_gcn: bool) {
        if let Some(last @ &mut ("ni:7" | "ni:7:8")) = self.0.last_mut().filter(|_| is_gcn) {
            *last = "ni:7:8:9";
        }
        self.replace("p8:128:128", if is_gcn { "p8:128:128:128:48" } else { "p8:128:128" });
        self.add("G", "G1");
        if is_gcn {
            self.add("ni", "ni:7:8:9");
            self.add("p7", "p7:160:256:256:32");
            self.add("p8", "p8:128:128:128:48");
            self.add("p9", "p9:192:256:256:32");
        }
        if !self.has("m:e") {
            self.0.insert(0, "m:e");
        }
    }

    fn upgrade_x86(&mut self, triple: Triple<'_>) {
        self.add_mixed_width_pointers();
        // The new alignment goes after mangling, pointers and integers, where all of those come before the rest.
        let comes_first = |spec: &&str| spec.starts_with(['m', 'p', 'i']);
        let position = 1 + self.0[1..].iter().take_while(|spec| comes_first(spec)).count();
        let is_in_order = self.0[0] == "e" && !self.0[position..].iter().any(comes_first);
        if is_in_order && !self.has(ALIGNED_I128) && !triple.has_os(&["elfiamcu"]) {
            self.0.insert(position, ALIGNED_I128);
        }
        let is_msvc = [&b"gnu"[..], b"cygnus", b"itanium"].iter().all(|other| !triple.environment().starts_with(other));
        if triple.arch() == Arch::X86 && triple.is_windows() && is_msvc {
            self.replace("f80:32", "f80:128");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_become_those_that_llvm_22_shows() {
        let plain = "e-m:e-p:32:32-i64:64-f80:32-n64-S128";
        for (triple, old, new) in [
            ("amdgcn--", "", "m:e-G1-ni:7:8:9-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32"),
            ("r600--", "", "m:e-G1"),
            ("spirv64--", "", "G1"),
            ("spirv--", plain, plain),
            ("x86_64--", "", ""),
            ("powerpc-ibm-aix", plain, "e-m:e-p:32:32-i64:64-f80:32-n64-f64:32:64-S128"),
            ("wasm32--", plain, "e-m:e-p:32:32-i64:64-i128:128-f80:32-n64-S128"),
            ("riscv64--", plain, "e-m:e-p:32:32-i64:64-f80:32-n32:64-S128"),
            (
                "i686-pc-windows",
                plain,
                "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n64-S128",
            ),
            ("arm64_32--", plain, "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:32-n64-S128-Fn32"),
        ] {
            let upgraded = |layout: &str| data_layout(layout.as_bytes(), Triple(triple.as_bytes()));
            assert_eq!([upgraded(old), upgraded(new)], [new.as_bytes(); 2], "{triple}");
        }
    }
}
