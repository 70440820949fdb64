//! File names made from text that an input supplied.

use hashbrown::HashMap;

/// Leaves room, within the 255 bytes that file systems allow, for a number and an extension.
const MAX_STEM: usize = 200;

/// `text` as one component of a path, which is not hidden and cannot pass for an option or a response file.
pub fn safe_name(text: &str) -> String {
    let is_plain = |character: char| {
        character.is_ascii_alphanumeric() || "_-+.".contains(character) || (cfg!(unix) && character == ':')
    };
    let mut name: String =
        text.chars().take(MAX_STEM).map(|character| if is_plain(character) { character } else { '_' }).collect();
    if !name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_') {
        name.insert(0, '_');
    }
    name
}

/// Hands out safe names that differ from each other, even where case is ignored.
#[derive(Debug, Default)]
pub struct FileNames {
    /// Each name in lower case, with the last number that was added to it.
    taken: HashMap<String, usize>,
}

impl FileNames {
    /// `STEM.EXTENSION`, or if that is taken `STEM.2.EXTENSION` and so on.
    pub fn take(&mut self, stem: &str, extension: &str) -> String {
        let stem = safe_name(stem);
        let mut name = format!("{stem}.{extension}");
        let first = name.to_lowercase();
        while self.taken.contains_key(&name.to_lowercase()) {
            let number = self.taken.entry_ref(&first).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}.{number}.{extension}");
        }
        self.taken.insert(name.to_lowercase(), 1);
        name
    }

    /// The name of a file, or of the member in `lib.a(member.o)`, without its folder and extension.
    pub fn stem(file: &str) -> &str {
        stem(file)
    }

    /// A name for an image: the stem of its file or member, and its target.
    pub fn take_for(&mut self, image: &bitweld_ir::input::Image, extension: &str) -> String {
        self.take(&format!("{}-{}", stem(&image.file), image.target), extension)
    }
}

/// The name of a file, or of the member in `lib.a(member.o)`, without its folder and extension.
pub(super) fn stem(file: &str) -> &str {
    let member = file
        .strip_suffix(')')
        .and_then(|rest| rest.trim_end_matches(')').rsplit_once('('))
        .map_or(file, |split| split.1);
    std::path::Path::new(member).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_in_their_folder_and_apart() {
        let mut names = FileNames::default();
        let taken = ["../x", "-o", "@a", "", "a", "A", "a.2", "a"].map(|stem| names.take(stem, "o"));
        assert_eq!(taken, ["_.._x.o", "_-o.o", "_a.o", "_.o", "a.o", "A.2.o", "a.2.2.o", "a.3.o"]);
    }
}
