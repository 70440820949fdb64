//! Turning a command line as LLVM's users type it into one that `clap` reads: response files and one-dash options.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use bitweld_ir::{Error, Result};
use clap::Command;

/// How deep response files may name each other, which also ends a circle of them.
const MAX_RESPONSE_DEPTH: usize = 32;
/// How many response files one command line may open, since each may name the next one many times.
const MAX_RESPONSE_FILES: usize = 100_000;

/// Gives a second dash to the long options of `definition` that have only one.
pub fn prepare(definition: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    add_second_dashes(definition, &mut words);
    words
}

/// Replaces each `@file` by the words in it.
pub fn expand_response_files(words: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let (mut expanded, mut files_left) = (Vec::new(), MAX_RESPONSE_FILES);
    for word in words {
        expand(word, 0, &mut files_left, &mut expanded)?;
    }
    Ok(expanded)
}

fn expand(word: OsString, depth: usize, files_left: &mut usize, words: &mut Vec<OsString>) -> Result<()> {
    let Some(path) = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
        words.push(word);
        return Ok(());
    };
    let name = path.to_string_lossy();
    let contents = match std::fs::read(path) {
        // As in LLVM, it is then an ordinary word, such as the name of a symbol.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            words.push(word);
            return Ok(());
        }
        contents => contents.map_err(|error| Error::from(error).in_file(&name))?,
    };
    if depth == MAX_RESPONSE_DEPTH || *files_left == 0 {
        let limits = format!("response files may nest {MAX_RESPONSE_DEPTH} deep, and number {MAX_RESPONSE_FILES}");
        return Err(Error::new(limits).in_file(&name));
    }
    if contents.contains(&0) {
        return Err(Error::new("a response file has to be UTF-8, and this one is UTF-16 or binary").in_file(&name));
    }
    *files_left -= 1;
    let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&contents);
    split_words(contents).into_iter().try_for_each(|word| expand(word, depth + 1, files_left, words))
}

/// Splits as GNU tools do: at white space outside quotes, with a backslash protecting the next byte.
fn split_words(contents: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = contents.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

fn add_second_dashes(definition: &Command, words: &mut [OsString]) {
    let mut commands = vec![definition];
    for word in words.iter_mut().skip(1).take_while(|word| *word != "--") {
        if let Some(subcommand) = commands[commands.len() - 1].find_subcommand(&word) {
            commands.push(subcommand);
        } else if let Some(option) = word.as_bytes().strip_prefix(b"-") {
            let name = option.split(|&byte| byte == b'=').next().unwrap_or(option);
            let is_long = commands
                .iter()
                .flat_map(|command| command.get_arguments())
                .flat_map(|argument| {
                    argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default())
                })
                .chain(["help", "version"])
                .any(|long| long.as_bytes() == name);
            if is_long {
                *word = OsString::from_vec([b"--", option].concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_split_as_gnu_tools_do() {
        assert_eq!(split_words(b"a\\ b 'c \"d'\r\n\"\" e"), ["a b", "c \"d", "", "e"]);
    }
}
