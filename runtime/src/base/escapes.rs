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
        let mut unescaped = Self {
            bytes: Vec::new(),
            ends: Vec::new(),
        };
        let mut copied = 0;
        let mut at = 0;
        while let Some(found) = memchr::memchr2(b'%', b'\\', &original[at..]) {
            let start = at + found;
            let mut buffer = [0; 4];
            let Some((length, meaning)) = escape(&original[start..], &mut buffer) else {
                at = start + 1;
                continue;
            };
            unescaped.bytes.extend_from_slice(&original[copied..start]);
            unescaped.bytes.extend_from_slice(meaning);
            at = start + length;
            copied = at;
            unescaped.ends.push((unescaped.bytes.len(), copied));
        }
        if unescaped.ends.is_empty() {
            return None;
        }
        unescaped.bytes.extend_from_slice(&original[copied..]);
        Some(unescaped)
    }

    /// The stretch of the original that this stretch of `bytes` came from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.original_place(range.start)..self.original_place(range.end)
    }

    fn original_place(&self, at: usize) -> usize {
        let escapes_before = self.ends.partition_point(|(end, _)| *end <= at);
        match self.ends[..escapes_before].last() {
            Some((end, original_end)) => original_end + (at - end),
            None => at,
        }
    }
}

/// The length of the escape at the start of `bytes`, and what it stands for.
fn escape<'a>(bytes: &[u8], buffer: &'a mut [u8; 4]) -> Option<(usize, &'a [u8])> {
    let hex = |range: Range<usize>| parse_hex(bytes.get(range)?);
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

fn parse_hex(digits: &[u8]) -> Option<u32> {
    let mut number = 0;
    for digit in digits {
        number = number * 16 + char::from(*digit).to_digit(16)?;
    }
    Some(number)
}
