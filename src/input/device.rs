//! What device code says of itself: its kernels, and the processor that it was compiled for.

use object::{Object, ObjectSymbol};

use super::{Image, OpenOptions};
use crate::container::{ImageFormat, Target, object_file};
use crate::ir::{Arch, AttributeIndex, CallingConvention, GlobalId, Module, Triple};
use crate::{Escaped, Result, bail};

/// How OpenMP's target regions are named. They are the kernels where the device is the host's own processor.
const TARGET_REGION_PREFIX: &[u8] = b"__omp_offloading_";

/// The kernels that a module defines.
pub fn kernels(module: &Module) -> impl Iterator<Item = GlobalId> {
    module.globals.functions().map(|(id, ..)| id).filter(|&id| is_kernel(module, id))
}

/// Whether a global is the definition of a kernel.
pub fn is_kernel(module: &Module, id: GlobalId) -> bool {
    const CONVENTIONS: [CallingConvention; 3] =
        [CallingConvention::AMDGPU_KERNEL, CallingConvention::PTX_KERNEL, CallingConvention::SPIR_KERNEL];
    let global = &module.globals[id];
    let is_region = || {
        !global.linkage.is_local() && module.name_of(id).starts_with(TARGET_REGION_PREFIX) && !module.triple().is_gpu()
    };
    let function = global.as_function().filter(|_| !global.is_declaration());
    function.is_some_and(|function| CONVENTIONS.contains(&function.calling_convention) || is_region())
}

/// The processors that a module's definitions were compiled for, each once. Device libraries name none.
pub fn processors(module: &Module) -> Vec<String> {
    let definitions = module.globals.functions().filter(|(_, global, _)| !global.is_declaration());
    let names = definitions.filter_map(|(_, _, function)| {
        let set = module.attributes.set_at(function.attributes, AttributeIndex::Function);
        module
            .attributes
            .find_string(&module.strings, set, b"target-cpu")
            .filter(|name| !matches!(*name, b"" | b"generic"))
    });
    std::collections::BTreeSet::from_iter(names).into_iter().map(|name| Escaped(name).to_string()).collect()
}

/// Refuses a module that was compiled for something else than `target`, which LLVM would turn into wrong code.
pub fn check_target(module: &Module, target: &Target) -> Result<()> {
    let (triple, wanted) = (module.triple(), Triple(target.triple.as_bytes()));
    if !triple.0.is_empty() && triple.arch() != wanted.arch() {
        bail!("the bitcode is for {}, not for {}", Escaped(triple.0), target.name());
    }
    let found = processors(module);
    let is_checked = matches!(wanted.arch(), Arch::AmdGcn | Arch::Nvptx) && !target.is_generic() && !found.is_empty();
    if is_checked && !found.iter().any(|processor| runs_on(processor, target.processor())) {
        bail!("the bitcode was compiled for {}, not for {}", found.join(" and "), target.name());
    }
    Ok(())
}

/// NVIDIA's GPUs can do all that earlier ones did, apart from what a letter after the number adds. AMD's cannot.
fn runs_on(compiled_for: &str, processor: &str) -> bool {
    let number = |name: &str| name.strip_prefix("sm_")?.parse::<u32>().ok();
    let later = number(processor.trim_end_matches(['a', 'f']));
    compiled_for == processor || number(compiled_for).zip(later).is_some_and(|(earlier, later)| earlier <= later)
}

impl Image {
    /// The names of the image's kernels, as they are mangled.
    pub fn kernels(&self, options: &OpenOptions) -> Result<Vec<Vec<u8>>> {
        if matches!(self.format, ImageFormat::Unknown | ImageFormat::Fatbin) {
            return Ok(Vec::new());
        }
        let input = self.to_input()?;
        // The label may say anything, and a listing should not stop at an image that only bears a format's name.
        let names = match ImageFormat::of(&input.bytes) {
            ImageFormat::Bitcode | ImageFormat::Text => {
                input.bare_modules(options)?.into_iter().try_fold(Vec::new(), |mut names, source| {
                    let module = source.read_lazily()?;
                    names.extend(kernels(&module).map(|id| module.name_of(id).to_vec()));
                    Ok(names)
                })
            }
            ImageFormat::Object | ImageFormat::Cubin => object_kernels(&input.bytes),
            ImageFormat::SpirV => Ok(spirv_kernels(&input.bytes)),
            _ if self.format == ImageFormat::Ptx => Ok(ptx_kernels(&input.bytes)),
            _ => Ok(Vec::new()),
        };
        names.map_err(|error| error.in_file(&input.name))
    }
}

fn object_kernels(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    const STO_CUDA_ENTRY: u8 = 0x10;
    let file = object::File::parse(bytes).map_err(object_file::damaged)?;
    let (is_cubin, is_gpu) = (ImageFormat::of(bytes) == ImageFormat::Cubin, object_file::is_gpu_code(bytes));
    let symbols = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    let names = symbols.filter(|symbol| !symbol.is_undefined()).filter_map(|symbol| {
        let (name, is_code) = (symbol.name_bytes().ok()?, symbol.kind() == object::SymbolKind::Text);
        match symbol.flags() {
            object::SymbolFlags::Elf { st_other, .. } if is_cubin => {
                (is_code && st_other.0 & STO_CUDA_ENTRY != 0).then_some(name)
            }
            // Each of AMD's kernels has a descriptor.
            _ if is_gpu => name.strip_suffix(b".kd"),
            _ => (is_code && symbol.is_global() && name.starts_with(TARGET_REGION_PREFIX)).then_some(name),
        }
    });
    Ok(names.map(<[u8]>::to_vec).collect())
}

fn ptx_kernels(text: &[u8]) -> Vec<Vec<u8>> {
    let names = text.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut words = line.split(|byte| b" \t\r(".contains(byte)).filter(|word| !word.is_empty());
        words.find(|word| !matches!(*word, b".visible" | b".weak")).filter(|word| *word == b".entry").and(words.next())
    });
    names.map(<[u8]>::to_vec).collect()
}

/// After five words of header, each instruction starts with its opcode and its length in words.
fn spirv_kernels(bytes: &[u8]) -> Vec<Vec<u8>> {
    const OP_ENTRY_POINT: u16 = 15;
    const NAME_OFFSET: usize = 12;
    let (mut rest, mut names) = (bytes.get(20..).unwrap_or_default(), Vec::new());
    while let Some(&[a, b, c, d]) = rest.first_chunk()
        && let Some((instruction, after)) = rest.split_at_checked(4 * usize::from(u16::from_le_bytes([c, d])).max(1))
    {
        if u16::from_le_bytes([a, b]) == OP_ENTRY_POINT {
            names.push(instruction.iter().skip(NAME_OFFSET).take_while(|&&byte| byte != 0).copied().collect());
        }
        rest = after;
    }
    names
}
