//! Reading fields of bits. No read fails: past the end there are zeros, and callers check the position afterwards,
//! once for a whole record.

/// A position in a run of bits, of which the lowest of each byte comes first.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    position: u64,
}

/// Where a cursor goes when a number has more than 64 bits. It is past the end of any input.
const OVERFLOWED: u64 = 1 << 62;

/// The top bit of each of eight 6-bit chunks.
const VBR6_CONTINUES: u64 = 0x8208_2082_0820;

impl<'a> Cursor<'a> {
    /// A cursor at the bit `position` of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8], position: u64) -> Self {
        Cursor { bytes, position }
    }

    /// The offset of the next bit. It may be past the end.
    #[inline]
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Whether more was read than there is, or a number that is too large.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.position > self.bytes.len() as u64 * 8
    }

    /// Whether a number of more than 64 bits was read.
    pub fn has_overflowed(&self) -> bool {
        self.position >= OVERFLOWED
    }

    /// Moves to a bit.
    #[inline]
    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// Moves to the next multiple of 32 bits.
    #[inline]
    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// The next 57 bits, or more.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = usize::try_from(self.position >> 3).unwrap_or(self.bytes.len());
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_bytes(self.bytes, start),
        };
        word >> (self.position & 7)
    }

    /// A field of up to 32 bits.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += u64::from(width);
        value
    }

    /// A number in chunks of 2 to 32 bits.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let (word, continues) = (self.peek(), 1 << (width - 1));
        if word & continues == 0 {
            self.position += u64::from(width);
            return word & (continues - 1);
        }
        let value;
        (value, self.position) = self.long_vbr(width);
        value
    }

    /// A number in chunks of 6 bits, as nearly all are. Their lengths defeat branch prediction, so up to eight chunks
    /// are joined without a branch.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        let stops = !word & VBR6_CONTINUES;
        if stops == 0 {
            let value;
            (value, self.position) = self.long_vbr(6);
            return value;
        }
        self.position += u64::from(stops.trailing_zeros()) + 1;
        join_chunks(word, stops)
    }

    /// Fills `numbers` as [`Self::vbr6`] would. Each load depends on the last, so one serves two numbers if it can.
    #[inline(always)]
    pub fn fill_vbr6(&mut self, numbers: &mut [u64]) {
        let (pairs, odd) = numbers.as_chunks_mut();
        for pair in pairs {
            let word = self.peek();
            let stops = !word & VBR6_CONTINUES;
            let later_stops = stops & stops.wrapping_sub(1);
            if later_stops == 0 {
                *pair = [self.vbr6(), self.vbr6()];
                continue;
            }
            self.position += u64::from(later_stops.trailing_zeros()) + 1;
            let (both, first_width) = (join_chunks(word, later_stops), (stops.trailing_zeros() + 1) / 6 * 5);
            *pair = [both & ((1 << first_width) - 1), both >> first_width];
        }
        odd.iter_mut().for_each(|number| *number = self.vbr6());
    }

    /// The number and the position after it. The cursor is taken by value so that callers keep it in registers.
    #[inline(never)]
    fn long_vbr(mut self, width: u32) -> (u64, u64) {
        let (mut value, continues) = (0, 1 << (width - 1));
        for shift in (0..u64::BITS).step_by(width as usize - 1) {
            let chunk = self.fixed(width);
            value |= (chunk & (continues - 1)) << shift;
            if chunk & continues == 0 {
                return (value, self.position);
            }
        }
        (0, OVERFLOWED)
    }
}

/// The low five bits of each 6-bit chunk of `word`, up to the chunk that has the lowest of `stops`.
#[inline(always)]
fn join_chunks(word: u64, stops: u64) -> u64 {
    let chunks = word & (stops ^ (stops - 1));
    let pairs = chunks & 0x01f0_1f01_f01f | chunks >> 1 & 0x3e03_e03e_03e0;
    let quads = pairs & 0x0003_ff00_03ff | pairs >> 2 & 0x0ffc_000f_fc00;
    quads & 0xf_ffff | quads >> 4 & 0xff_fff0_0000
}

#[cold]
fn last_bytes(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use bitstream_reader::{BitBuffer, BitStream, LittleEndian};
    use proptest::prelude::*;

    use super::*;

    /// What the independent reader makes of a field, unless it runs out of bits or the number is too long.
    fn expected(reference: &mut BitStream<LittleEndian>, is_vbr: bool, width: u32) -> Option<u64> {
        if !is_vbr {
            return reference.read_int(width as usize).ok();
        }
        let (mut value, mut shift) = (0, 0);
        loop {
            let payload: u64 = reference.read_int(width as usize - 1).ok()?;
            value |= payload.checked_shl(shift)?;
            shift += width - 1;
            if !reference.read_bool().ok()? {
                return Some(value);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn numbers_are_the_same_in_a_run_and_one_by_one(
            bytes in prop::collection::vec(prop_oneof![any::<u8>(), any::<u8>(), Just(0xff)], 0..60),
            count in 0..30usize,
        ) {
            let (mut run, mut single, mut numbers) = (Cursor::new(&bytes, 3), Cursor::new(&bytes, 3), vec![0; count]);
            run.fill_vbr6(&mut numbers);
            prop_assert_eq!(numbers, Vec::from_iter((0..count).map(|_| single.vbr6())));
            prop_assert_eq!(run.position(), single.position());
        }

        #[test]
        fn agrees_with_an_independent_reader(
            // Runs of ones make long numbers, which random bytes hardly ever do.
            bytes in prop::collection::vec(prop_oneof![any::<u8>(), Just(0xff), Just(0xff)], 0..120),
            fields in prop::collection::vec((any::<bool>(), prop_oneof![2..=32u32, Just(6)]), 1..80),
        ) {
            let mut reference = BitStream::new(BitBuffer::new(bytes.clone(), LittleEndian));
            let mut cursor = Cursor::new(&bytes, 0);
            for (is_vbr, width) in fields {
                let found = match (is_vbr, width) {
                    (false, _) => cursor.fixed(width),
                    (true, 6) => cursor.vbr6(),
                    (true, _) => cursor.vbr(width),
                };
                let Some(value) = expected(&mut reference, is_vbr, width) else {
                    prop_assert!(cursor.has_failed());
                    break;
                };
                prop_assert_eq!((found, cursor.position()), (value, reference.pos() as u64));
            }
        }
    }
}
