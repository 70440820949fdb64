//! Printing JSON.

use bitweld_ir::{Escaped, Result};
use serde_json::Value;

use crate::files;

pub fn print(value: &Value) -> Result<()> {
    files::print(&to_text(value))
}

/// JSON lets a string hold some characters that a terminal would obey, and those are escaped too.
pub fn to_text(value: &Value) -> String {
    let mut text = String::new();
    for character in format!("{value:#}\n").chars() {
        match character != '\n' && Escaped::is_unsafe(character) {
            true => text += &format!("\\u{:04x}", u32::from(character)),
            false => text.push(character),
        }
    }
    text
}
