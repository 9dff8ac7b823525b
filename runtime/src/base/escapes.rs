//! Reads through the escapes of URLs and JSON text, and remembers where each one stood.

use std::ops::Range;

pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// For the end of each escape, its place in `bytes` and in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if there is no escape.
    pub fn of(original: &[u8]) -> Option<Self> {
        let (mut unescaped, mut copied, mut at) = (
            Self {
                bytes: Vec::new(),
                ends: Vec::new(),
            },
            0,
            0,
        );
        while let Some(found) = memchr::memchr2(b'%', b'\\', &original[at..]) {
            let start = at + found;
            let mut buffer = [0; 4];
            let Some((length, meaning)) = escape(&original[start..], &mut buffer) else {
                at = start + 1;
                continue;
            };
            unescaped.bytes.extend_from_slice(&original[copied..start]);
            unescaped.bytes.extend_from_slice(meaning);
            (at, copied) = (start + length, start + length);
            unescaped.ends.push((unescaped.bytes.len(), copied));
        }
        (copied > 0).then(|| {
            unescaped.bytes.extend_from_slice(&original[copied..]);
            unescaped
        })
    }

    /// The stretch of the original that this stretch of `bytes` came from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| match self.ends[..self.ends.partition_point(|(end, _)| *end <= at)]
            .last()
        {
            Some((end, original)) => original + (at - end),
            None => at,
        };
        place(range.start)..place(range.end)
    }
}

/// The length of the escape at the start of `bytes`, and what it stands for.
fn escape<'a>(bytes: &[u8], buffer: &'a mut [u8; 4]) -> Option<(usize, &'a [u8])> {
    let hex = |range: Range<usize>| {
        bytes.get(range)?.iter().try_fold(0, |sum, digit| {
            Some(sum * 16 + char::from(*digit).to_digit(16)?)
        })
    };
    if bytes.first() == Some(&b'%') {
        buffer[0] = hex(1..3)? as u8;
        return Some((3, &buffer[..1]));
    }
    // JSON inside JSON doubles the backslashes each time.
    let slashes = bytes.iter().take_while(|byte| **byte == b'\\').count();
    let (length, meaning) = match (
        bytes.get(slashes),
        hex(slashes + 1..slashes + 5).and_then(char::from_u32),
    ) {
        (Some(b'u'), Some(letter)) => (slashes + 5, letter),
        (Some(b'n'), _) => (slashes + 1, '\n'),
        (Some(b'r'), _) => (slashes + 1, '\r'),
        (Some(b't'), _) => (slashes + 1, '\t'),
        (Some(sign @ (b'/' | b'"')), _) => (slashes + 1, char::from(*sign)),
        _ => (slashes, '\\'),
    };
    Some((length, meaning.encode_utf8(buffer).as_bytes()))
}
