//! Target triples, taken apart as far as reading, checking and linking modules needs.

use super::Module;

/// A family of architectures. Widths and byte orders are told apart by [`Triple::arch_name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86,
    X86_64,
    /// ARM and Thumb.
    Arm,
    AArch64,
    /// `amdgcn`, and from LLVM 23 `amdgpu` with a version.
    AmdGcn,
    R600,
    Nvptx,
    Spir,
    SpirV,
    Dxil,
    PowerPc,
    PowerPc64,
    RiscV,
    LoongArch,
    Mips,
    Sparc,
    SystemZ,
    Wasm,
    Other,
}

/// The start of each family's names. One that begins with another comes before it.
const ARCH_PREFIXES: &[(&str, Arch)] = &[
    ("x86_64", Arch::X86_64),
    ("amd64", Arch::X86_64),
    ("aarch64", Arch::AArch64),
    ("arm64", Arch::AArch64),
    ("arm", Arch::Arm),
    ("thumb", Arch::Arm),
    ("xscale", Arch::Arm),
    ("amdgcn", Arch::AmdGcn),
    ("amdgpu", Arch::AmdGcn),
    ("r600", Arch::R600),
    ("nvptx", Arch::Nvptx),
    ("spirv", Arch::SpirV),
    ("spir", Arch::Spir),
    ("dxil", Arch::Dxil),
    ("powerpc64", Arch::PowerPc64),
    ("ppc64", Arch::PowerPc64),
    ("ppu", Arch::PowerPc64),
    ("powerpc", Arch::PowerPc),
    ("ppc", Arch::PowerPc),
    ("riscv", Arch::RiscV),
    ("loongarch", Arch::LoongArch),
    ("mips", Arch::Mips),
    ("sparc", Arch::Sparc),
    ("s390x", Arch::SystemZ),
    ("systemz", Arch::SystemZ),
    ("wasm", Arch::Wasm),
];

const DARWIN_SYSTEMS: &[&str] =
    &["darwin", "macos", "ios", "tvos", "watchos", "bridgeos", "driverkit", "xros", "visionos"];

/// The format of a target's object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
    Coff,
    MachO,
    Wasm,
    XCoff,
    Goff,
    SpirV,
    DxContainer,
}

/// A target triple, `ARCH-VENDOR-OS-ENVIRONMENT`. As in LLVM, parts are known by their position alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple<'a>(pub &'a [u8]);

impl<'a> Triple<'a> {
    fn part(self, index: usize) -> &'a [u8] {
        self.0.splitn(4, |&byte| byte == b'-').nth(index).unwrap_or_default()
    }

    pub fn arch_name(self) -> &'a [u8] {
        self.part(0)
    }

    pub fn vendor(self) -> &'a [u8] {
        self.part(1)
    }

    /// The operating system, with its version if it has one.
    pub fn os(self) -> &'a [u8] {
        self.part(2)
    }

    /// All that follows the operating system.
    pub fn environment(self) -> &'a [u8] {
        self.part(3)
    }

    pub fn arch(self) -> Arch {
        match self.arch_name() {
            [b'i', b'3'..=b'9', b'8', b'6'] => Arch::X86,
            name => {
                ARCH_PREFIXES.iter().find(|row| name.starts_with(row.0.as_bytes())).map_or(Arch::Other, |row| row.1)
            }
        }
    }

    /// Whether the operating system's name starts with any of `names`.
    pub fn has_os(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.os().starts_with(name.as_bytes()))
    }

    /// Whether the architecture has 64-bit addresses.
    pub fn is_64_bit(self) -> bool {
        let name = self.arch_name();
        match self.arch() {
            Arch::AmdGcn | Arch::SystemZ | Arch::PowerPc64 => true,
            Arch::SpirV => !name.starts_with(b"spirv32"),
            _ if name.starts_with(b"bpf") || name == b"sparcv9" || name == b"ve" => true,
            _ => memchr::memmem::find(name, b"64").is_some() && !name.ends_with(b"_32"),
        }
    }

    /// The processor that an `amdgpu` triple names: `gfx90a` for `amdgpu9.0a`, and `gfx10-3-generic` for `amdgpu10.3`.
    pub fn amd_processor(self) -> Option<String> {
        let version =
            str::from_utf8(self.arch_name().strip_prefix(b"amdgpu")?).ok().filter(|version| !version.is_empty())?;
        Some(match version.split_once('.') {
            Some((major, minor)) if minor.len() > 1 => format!("gfx{major}{minor}"),
            _ => format!("gfx{}-generic", version.replace('.', "-")),
        })
    }

    pub fn is_darwin(self) -> bool {
        self.has_os(DARWIN_SYSTEMS)
    }

    pub fn is_windows(self) -> bool {
        self.has_os(&["windows", "win32"])
    }

    pub fn is_gpu(self) -> bool {
        matches!(self.arch(), Arch::AmdGcn | Arch::R600 | Arch::Nvptx | Arch::Spir | Arch::SpirV)
    }

    pub fn object_format(self) -> ObjectFormat {
        const SUFFIXES: &[(&str, ObjectFormat)] = &[
            ("xcoff", ObjectFormat::XCoff),
            ("coff", ObjectFormat::Coff),
            ("elf", ObjectFormat::Elf),
            ("goff", ObjectFormat::Goff),
            ("macho", ObjectFormat::MachO),
            ("wasm", ObjectFormat::Wasm),
            ("spirv", ObjectFormat::SpirV),
        ];
        if let Some(&(_, format)) = SUFFIXES.iter().find(|row| self.environment().ends_with(row.0.as_bytes())) {
            return format;
        }
        match self.arch() {
            Arch::Wasm => ObjectFormat::Wasm,
            Arch::SpirV => ObjectFormat::SpirV,
            Arch::Dxil => ObjectFormat::DxContainer,
            _ if self.is_darwin() => ObjectFormat::MachO,
            _ if self.is_windows() || self.has_os(&["uefi"]) => ObjectFormat::Coff,
            _ if self.has_os(&["aix"]) => ObjectFormat::XCoff,
            _ if self.has_os(&["zos"]) => ObjectFormat::Goff,
            _ => ObjectFormat::Elf,
        }
    }
}

impl Module {
    /// The module's target.
    pub fn triple(&self) -> Triple<'_> {
        Triple(&self.target_triple)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_give_their_arch_and_format() {
        for (text, arch, format) in [
            ("i686-pc-windows-msvc", Arch::X86, ObjectFormat::Coff),
            ("x86_64-pc-windows-gnu-elf", Arch::X86_64, ObjectFormat::Elf),
            ("arm64e-apple-ios17.0", Arch::AArch64, ObjectFormat::MachO),
            ("amdgpu9.0a-amd-amdhsa", Arch::AmdGcn, ObjectFormat::Elf),
            ("", Arch::Other, ObjectFormat::Elf),
        ] {
            let triple = Triple(text.as_bytes());
            assert_eq!((triple.arch(), triple.object_format()), (arch, format), "{text}");
        }
    }
}
