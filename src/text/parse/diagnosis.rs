//! Naming the cause when a whole file is not assembly as LLVM prints it.

use super::findings::Failure;
use super::lexer::{Kind, Token};

/// A better account than `failure` of a text that is wrong from its first token on.
pub(super) fn diagnose(text: &[u8], failure: Failure) -> Failure {
    let first = Token::at(text, 0);
    let head = &text[..text.len().min(512)];
    let cause = match (text, first.kind) {
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..], _) => {
            return Failure::new(0, "this text is UTF-16; save it as UTF-8");
        }
        _ if text[failure.offset().min(text.len())..].starts_with(b"\x1b[") => {
            return Failure::new(failure.offset(), "this text has a terminal's colour codes; save it without colour");
        }
        _ if failure.offset() > first.start => return failure,
        (_, Kind::Integer | Kind::LabelNumber | Kind::Float) => {
            "expected a top-level entity, and found a number; if the text has line numbers, remove them"
        }
        _ if head.contains(&0) => "this is binary data, and neither bitcode nor assembly",
        _ if text[first.start..].starts_with(b"```") => "this text is in a Markdown code fence; remove that",
        _ if text[first.start..].starts_with(b"***") => {
            "this is a heading of a compiler's log; remove it, and open one function with --allow-incomplete-ir"
        }
        _ => return failure,
    };
    Failure::new(first.start, cause)
}
