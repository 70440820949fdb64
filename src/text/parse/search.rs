//! Searching text for a class of bytes, sixteen at a time.

/// The position of the first byte from `start` on that `is_wanted` accepts, or else the end of the text.
///
/// The loop over a block compiles to vector instructions as long as `is_wanted` has no branches, which is why the
/// classes here and at the callers are joined with `|` and not `||`.
#[inline(always)]
pub(super) fn find(text: &[u8], start: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
    let mut rest = text.get(start..).unwrap_or_default();
    while let Some((block, after)) = rest.split_first_chunk::<16>() {
        let mut hits = [0; 16];
        for index in 0..16 {
            hits[index] = if is_wanted(block[index]) { u8::MAX } else { 0 };
        }
        let hits = wide::u8x16::from_array(hits).to_bitmask();
        if hits != 0 {
            return text.len() - rest.len() + hits.trailing_zeros() as usize;
        }
        rest = after;
    }
    text.len() - rest.len() + rest.iter().take_while(|&&byte| !is_wanted(byte)).count()
}

/// Whether `byte` can be part of a keyword.
#[inline(always)]
pub(super) fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// Whether `byte` can be part of a name or a label that has no quotes.
#[inline(always)]
pub(super) fn is_name_byte(byte: u8) -> bool {
    is_word_byte(byte) | (byte == b'$') | (byte.wrapping_sub(b'-') < 2)
}

/// The end of the comment that starts at `start` with `;` or `/*`, unless it is never closed.
#[inline]
pub(super) fn comment_end(text: &[u8], start: usize) -> Option<usize> {
    if text[start] == b';' {
        return Some(find(text, start, |byte| (byte == b'\n') | (byte == b'\r')));
    }
    memchr::memmem::find(&text[start + 2..], b"*/").map(|distance| start + distance + 4)
}

/// The position after the `CLOSE` that matches an `OPEN` just before `start`, passing over strings and comments.
#[inline]
pub(super) fn group_end<const OPEN: u8, const CLOSE: u8>(text: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 1usize);
    while depth > 0 {
        at = find(text, at, |byte| (byte == OPEN) | (byte == CLOSE) | (byte == b'"') | (byte == b';') | (byte == b'/'));
        at = match *text.get(at)? {
            b'"' => find(text, at + 1, |byte| byte == b'"') + 1,
            b'/' if text.get(at + 1) != Some(&b'*') => at + 1,
            b';' | b'/' => comment_end(text, at)?,
            bracket => {
                depth = if bracket == OPEN { depth + 1 } else { depth - 1 };
                at + 1
            }
        };
    }
    Some(at)
}
