//! What containers say of an image: its programming model, its format and its target.

use std::fmt;

use crate::ir::Triple;

/// The programming model that an image belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OffloadKind {
    /// None that is known.
    None,
    /// OpenMP.
    OpenMp,
    /// CUDA.
    Cuda,
    /// HIP.
    Hip,
    /// SYCL.
    Sycl,
}

impl OffloadKind {
    /// Each kind's name and its number in offload binaries. Up to LLVM 20, HIP was 3.
    const ROWS: [(Self, &str, u16); 6] = [
        (Self::None, "none", 0),
        (Self::OpenMp, "openmp", 1),
        (Self::Cuda, "cuda", 2),
        (Self::Hip, "hip", 4),
        (Self::Sycl, "sycl", 8),
        (Self::Hip, "hip", 3),
    ];

    /// The kind's name on command lines.
    pub fn name(self) -> &'static str {
        Self::ROWS[self as usize].1
    }

    /// The kind's number in offload binaries and offload entries.
    pub fn number(self) -> u16 {
        Self::ROWS[self as usize].2
    }

    /// The kind with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ROWS.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The kind with this number.
    pub fn from_number(number: u16) -> Self {
        Self::ROWS.iter().find(|row| row.2 == number).map_or(Self::None, |row| row.0)
    }
}

/// The format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    /// None that is known.
    Unknown,
    /// An object file or a code object.
    Object,
    /// LLVM bitcode.
    Bitcode,
    /// NVIDIA's object file.
    Cubin,
    /// NVIDIA's fat binary.
    Fatbin,
    /// NVIDIA's assembly.
    Ptx,
    /// SPIR-V.
    SpirV,
    /// LLVM assembly.
    Text,
}

impl ImageFormat {
    /// Each format's name, its file extension, and its number in offload binaries.
    const ROWS: [(Self, &str, &str, u16); 8] = [
        (Self::Unknown, "unknown", "bin", 0),
        (Self::Object, "object", "o", 1),
        (Self::Bitcode, "bitcode", "bc", 2),
        (Self::Cubin, "cubin", "cubin", 3),
        (Self::Fatbin, "fatbin", "fatbin", 4),
        (Self::Ptx, "ptx", "s", 5),
        (Self::SpirV, "spirv", "spv", 6),
        (Self::Text, "text", "ll", 0),
    ];

    /// The format's name in listings.
    pub fn name(self) -> &'static str {
        Self::ROWS[self as usize].1
    }

    /// The extension that LLVM's tools give to such a file.
    pub fn extension(self) -> &'static str {
        Self::ROWS[self as usize].2
    }

    /// The format's number in offload binaries.
    pub fn number(self) -> u16 {
        Self::ROWS[self as usize].3
    }

    /// The format with this number.
    pub fn from_number(number: u16) -> Self {
        Self::ROWS.iter().find(|row| row.3 == number).map_or(Self::Unknown, |row| row.0)
    }

    /// The format that LLVM's tools take a file with this extension to have.
    pub fn from_extension(extension: &str) -> Self {
        Self::ROWS.iter().find(|row| row.2 == extension).map_or(Self::Unknown, |row| row.0)
    }

    /// The format of an image, going by how it starts.
    pub fn of(image: &[u8]) -> Self {
        let head = &image[..image.len().min(1024)];
        let has_line = |start: &[u8]| head.split(|&byte| byte == b'\n').any(|line| line.starts_with(start));
        if crate::bitcode::read::is_bitcode(image) {
            Self::Bitcode
        } else if super::object_file::is_object(image) {
            if super::object_file::is_cubin(image) { Self::Cubin } else { Self::Object }
        } else if image.starts_with(super::fatbin::MAGIC) {
            Self::Fatbin
        } else if image.starts_with(b"\x03\x02\x23\x07") {
            Self::SpirV
        } else if has_line(b".version ") {
            Self::Ptx
        } else if has_line(b"; ModuleID") || has_line(b"source_filename") || has_line(b"target ") {
            Self::Text
        } else {
            Self::Unknown
        }
    }
}

/// What an image was compiled for. Both parts are safe to show.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The triple, without an empty or unknown environment.
    pub triple: String,
    /// The target ID: a processor and its features, such as `gfx90a:sramecc-:xnack+`. It may be empty.
    pub arch: String,
}

impl Target {
    /// The target with this triple and target ID.
    pub fn new(triple: &str, arch: &str) -> Self {
        let triple = triple.strip_suffix("-unknown").filter(|rest| rest.matches('-').count() == 2).unwrap_or(triple);
        Target { triple: triple.trim_end_matches('-').to_owned(), arch: arch.to_owned() }
    }

    /// The architecture in the triple of a GPU, if `arch` names one.
    pub fn triple_arch_of(arch: &str) -> Option<&'static str> {
        [("gfx", "amdgcn"), ("sm_", "nvptx")].iter().find(|row| arch.starts_with(row.0)).map(|row| row.1)
    }

    /// The target ID without its features.
    pub fn processor(&self) -> &str {
        self.arch.split(':').next().unwrap_or_default()
    }

    /// The features of the target ID, each with its sign, such as `xnack+`.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.arch.split(':').skip(1)
    }

    /// Whether the image is for every processor of its triple. Families such as `gfx10-3-generic` are not.
    pub fn is_generic(&self) -> bool {
        matches!(&*self.arch, "" | "generic")
    }

    /// Whether images of the two targets can be linked together.
    pub fn is_compatible(&self, other: &Target) -> bool {
        let name = |feature| str::trim_end_matches(feature, ['+', '-']);
        let agree = || self.features().all(|a| other.features().all(|b| a == b || name(a) != name(b)));
        self.triple == other.triple
            && (self.is_generic() || other.is_generic() || (self.processor() == other.processor() && agree()))
    }

    /// Whether an image of this target serves wherever one of `other` does.
    pub fn covers(&self, other: &Target) -> bool {
        let asks_no_more = || self.features().all(|feature| other.features().any(|theirs| theirs == feature));
        self.triple == other.triple && (self.is_generic() || (self.processor() == other.processor() && asks_no_more()))
    }

    /// The target's short name: its target ID, or its triple if that says more.
    pub fn name(&self) -> &str {
        if self.is_generic() { &self.triple } else { &self.arch }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.triple, if self.is_generic() { "generic" } else { &self.arch })
    }
}

/// A user's choice of target: a target ID, a triple, or `TRIPLE-ARCH`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(pub String);

impl Selector {
    /// Whether an image of `target` is among those chosen.
    pub fn matches(&self, target: &Target) -> bool {
        let after_triple = self.0.strip_prefix(&target.triple).and_then(|rest| rest.strip_prefix('-'));
        let arch = after_triple.unwrap_or(&self.0);
        let wanted = Target { triple: target.triple.clone(), arch: arch.to_owned() };
        if self.0 == target.triple || wanted.is_generic() {
            return self.0 == target.triple || target.is_generic();
        }
        let family = |triple: &str| Triple(triple.as_bytes()).arch();
        let suits_triple = Target::triple_arch_of(arch).is_some_and(|triple| family(triple) == family(&target.triple));
        target.is_compatible(&wanted) && (!target.is_generic() || after_triple.is_some() || suits_triple)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::Escaped(self.0.as_bytes()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_follow_the_target_id_rules() {
        const AMD: &str = "amdgcn-amd-amdhsa";
        for (selector, triple, arch, expected) in [
            ("gfx90a", AMD, "gfx90a:xnack+", true),
            ("gfx90a:xnack+", AMD, "gfx90a", true),
            ("gfx90a:xnack+", AMD, "gfx90a:xnack-", false),
            ("gfx90a:xnack+", AMD, "gfx90a:sramecc-", true),
            ("gfx1030", AMD, "gfx10-3-generic", false),
            ("gfx90a", AMD, "generic", true),
            ("gfx90a", "x86_64-pc-linux-gnu", "", false),
            ("generic", AMD, "gfx90a", false),
            ("sm_90", "nvptx64-nvidia-cuda", "sm_90a", false),
            ("x86_64-pc-linux-gnu", "x86_64-pc-linux-gnu", "generic", true),
            ("amdgcn-amd-amdhsa-gfx90a", "amdgcn-amd-amdhsa-unknown", "gfx90a", true),
        ] {
            assert_eq!(Selector(selector.into()).matches(&Target::new(triple, arch)), expected, "{selector} {arch}");
        }
    }
}
