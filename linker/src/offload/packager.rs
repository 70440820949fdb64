//! Packing images, and picking them out again, by descriptions such as `file=a.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bitweld_ir::container::archive::{self, NewMember};
use bitweld_ir::container::{FileKind, ImageFormat, OffloadKind, Pieces, Target, object_file, offload_binary};
use bitweld_ir::input::{self, Image, Input, Nesting, OpenOptions, Packing};
use bitweld_ir::symbols::{self, SymbolFlags};
use bitweld_ir::{Error, Escaped, Result, bail};
use bytes::Bytes;
use object::{Object, ObjectSymbol};

/// The order in which LLVM's tool writes the keys that clang gives it. Others follow in the order given.
const KEY_ORDER: [&str; 3] = ["feature", "arch", "triple"];

/// The keys and values of an `--image` option.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The image's file.
    pub file: Option<PathBuf>,
    /// Its programming model.
    pub kind: Option<OffloadKind>,
    /// All other keys. The values of a repeated one are joined by commas.
    pub strings: Vec<(String, String)>,
}

impl Description {
    /// Parses `KEY=VALUE,...`.
    pub fn parse(text: &OsStr) -> Result<Self> {
        let mut description = Description::default();
        for pair in text.as_encoded_bytes().split(|&byte| byte == b',').filter(|pair| !pair.is_empty()) {
            if let Some(file) = pair.strip_prefix(b"file=") {
                description.file = Some(input::path_from_bytes(file));
                continue;
            }
            let Some((key, value)) = std::str::from_utf8(pair).ok().and_then(|pair| pair.split_once('=')) else {
                bail!("expected KEY=VALUE, and found '{}'", Escaped(pair));
            };
            match description.strings.iter_mut().find(|pair| pair.0 == key) {
                _ if key == "kind" => {
                    let unknown = || {
                        Error::new(format!(
                            "the kind is openmp, cuda, hip or sycl, not '{}'",
                            Escaped(value.as_bytes())
                        ))
                    };
                    description.kind = Some(OffloadKind::from_name(value).ok_or_else(unknown)?);
                }
                Some((_, values)) => *values += &format!(",{value}"),
                None => description.strings.push((key.to_owned(), value.to_owned())),
            }
        }
        Ok(description)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|pair| pair.0 == key).map(|pair| &*pair.1)
    }

    /// Takes the triple and the arch from the image's bitcode, where they were not given.
    pub fn complete(&mut self, image: &Input, options: &OpenOptions) -> Result<()> {
        if image.kind() != FileKind::Bitcode || (self.get("triple").is_some() && self.get("arch").is_some()) {
            return Ok(());
        }
        let Target { triple, arch } = super::target_of_module(&image.modules(options)?.swap_remove(0).read_lazily()?);
        for (key, value) in [("triple", triple), ("arch", arch)] {
            if self.get(key).is_none() && !value.is_empty() {
                self.strings.push((key.to_owned(), value));
            }
        }
        Ok(())
    }

    /// The entry of an offload binary that holds `image`.
    pub fn entry(&self, image: &Input) -> Result<offload_binary::Entry> {
        if self.get("triple").is_none() {
            return Err(Error::new("the image needs a triple, as in triple=amdgcn-amd-amdhsa").in_file(&image.name));
        }
        let extension = Path::new(&image.name).extension().and_then(OsStr::to_str).unwrap_or_default();
        let format = if image.kind() == FileKind::Bitcode {
            ImageFormat::Bitcode
        } else {
            ImageFormat::from_extension(extension)
        };
        let mut strings = self.strings.clone();
        strings.sort_by_key(|(key, _)| KEY_ORDER.iter().position(|known| known == key).unwrap_or(KEY_ORDER.len()));
        Ok(offload_binary::Entry {
            image_kind: format.number(),
            offload_kind: self.kind.unwrap_or(OffloadKind::None).number(),
            flags: 0,
            strings: strings.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            image: image.bytes.clone(),
        })
    }

    fn matches(&self, image: &Image) -> bool {
        let value = |key: &str| image.properties.iter().rfind(|pair| pair.0 == key).map_or(&[][..], |pair| &pair.1);
        self.kind.is_none_or(|kind| kind == image.kind)
            && self.strings.iter().all(|(key, wanted)| value(key) == wanted.as_bytes())
    }
}

/// The files that `llvm-offload-binary` makes of `input`: those described, each an archive if `as_archives`.
pub fn extract(
    input: &Input,
    descriptions: &[Description],
    as_archives: bool,
    options: &OpenOptions,
) -> Result<Vec<(PathBuf, Pieces)>> {
    let (mut images, mut has_others) = (Vec::new(), false);
    input.for_each_image(options, Nesting::Keep, &mut |image| {
        has_others |= image.packing != Packing::OffloadBinary;
        images.extend((image.packing == Packing::OffloadBinary).then_some(image));
        Ok(())
    })?;
    let fail = |message: String| Err(Error::new(message).in_file(&input.name));
    if images.is_empty() {
        let hint = if has_others { "; `bitweld offload extract` takes out its other images" } else { "" };
        return fail(format!("it has no offload binaries{hint}"));
    }
    let (mut files, mut names) = (Vec::new(), super::FileNames::default());
    for description in descriptions {
        let chosen: Vec<_> = images.iter().filter(|image| description.matches(image)).collect();
        match (&description.file, &chosen[..]) {
            (_, []) => {
                let present = images.iter().map(|image| {
                    format!("kind={},triple={},arch={}", image.kind.name(), image.target.triple, image.target.arch)
                });
                let present = Vec::from_iter(std::collections::BTreeSet::from_iter(present));
                return fail(format!("no image matches; it has {}", present.join(" and ")));
            }
            (None, _) if as_archives => bail!("an archive needs a name, as in --image=file=device.a"),
            (Some(file), _) if as_archives => {
                let members = chosen.iter().map(|image| member(member_name(image), image.to_input()?, options));
                files.push((file.clone(), archive::write(members.collect::<Result<_>>()?)?));
            }
            (Some(file), [image]) => files.push((file.clone(), image.to_input()?.bytes.into())),
            (Some(file), _) => {
                let names: Vec<_> = chosen.iter().map(|image| Escaped(image.name().as_bytes()).to_string()).collect();
                return fail(format!(
                    "{} all match {}; narrow the choice, or pass --archive",
                    names.join(", "),
                    file.display()
                ));
            }
            (None, _) => {
                for (index, image) in chosen.iter().enumerate() {
                    let stem = format!(
                        "{}-{}-{}.{index}",
                        super::names::stem(&input.name),
                        image.target.triple,
                        image.target.arch
                    );
                    files.push((names.take(&stem, image.format.extension()).into(), image.to_input()?.bytes.into()));
                }
            }
        }
    }
    Ok(files)
}

fn member_name(image: &Image) -> String {
    format!("{}.o", super::safe_name(super::names::stem(&image.file)))
}

/// A member for an archive of device code, with the symbols that it defines.
pub(super) fn member(name: String, input: Input, options: &OpenOptions) -> Result<NewMember> {
    let mut defined = Vec::new();
    match input.kind() {
        FileKind::Bitcode => {
            for source in input.modules(options)? {
                let module = source.read_lazily()?;
                let binding = SymbolFlags::GLOBAL | SymbolFlags::UNDEFINED | SymbolFlags::IR_ONLY;
                let exported = symbols::symbols(&module)
                    .into_iter()
                    .filter(|symbol| symbol.flags & binding == SymbolFlags::GLOBAL);
                defined.extend(exported.map(|symbol| Bytes::copy_from_slice(&module.strings[symbol.name])));
            }
        }
        FileKind::Object => {
            let file = object::File::parse(&input.bytes[..])
                .map_err(|error| object_file::damaged(error).in_file(&input.name))?;
            let exported = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
            defined.extend(exported.filter_map(|symbol| symbol.name_bytes().ok()).map(Bytes::copy_from_slice));
        }
        _ => {}
    }
    Ok(NewMember { name: name.into(), contents: input.bytes.into(), symbols: defined })
}
