//! What a file's own bytes prove it to be. A provider refuses a whole request for one file that is mislabelled or too
//! large, and then every later request too, as the file stays in the history.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;

pub(super) const PDF: &str = "application/pdf";
/// The strictest of the providers' limits. The sizes are of the base64.
const LONGEST_SIDE: u32 = 8_000;
const MOST_PAGES: usize = 100;
const LARGEST_PICTURE: usize = 5_000_000;

/// The file's media type, if it is a picture or a PDF within the limits.
pub(super) fn proven_type(base64: &str) -> Option<&'static str> {
    let bytes = STANDARD.decode(base64).ok()?;
    if bytes.starts_with(b"%PDF-") {
        let is_readable = memmem::find(&bytes, b"/Encrypt").is_none()
            && (1..=MOST_PAGES).contains(&pages(&bytes));
        return is_readable.then_some(PDF);
    }
    let (media_type, sides) = picture(&bytes)?;
    let fits = sides.iter().all(|side| (1..=LONGEST_SIDE).contains(side));
    (fits && base64.len() <= LARGEST_PICTURE).then_some(media_type)
}

/// The type, width and height of a picture.
fn picture(bytes: &[u8]) -> Option<(&'static str, [u32; 2])> {
    let little =
        |start: usize, length: usize| Some(number(bytes.get(start..start + length)?.iter().rev()));
    let big = |start: usize| Some(number(bytes.get(start..start + 4)?.iter()));
    if bytes.starts_with(b"\x89PNG\r\n\x1a\n") && bytes.get(12..16)? == b"IHDR" {
        memmem::rfind(bytes, b"IEND")?;
        Some(("image/png", [big(16)?, big(20)?]))
    } else if bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a") {
        Some(("image/gif", [little(6, 2)?, little(8, 2)?]))
    } else if bytes.starts_with(b"\xff\xd8\xff") {
        memmem::rfind(bytes, b"\xff\xd9")?;
        Some(("image/jpeg", jpeg_sides(bytes)?))
    } else if bytes.starts_with(b"RIFF") && little(4, 4)? as usize <= bytes.len() {
        const FOURTEEN_BITS: u32 = 0x3fff;
        let sides = match bytes.get(8..16)? {
            b"WEBPVP8 " => [
                little(26, 2)? & FOURTEEN_BITS,
                little(28, 2)? & FOURTEEN_BITS,
            ],
            b"WEBPVP8L" => [
                (little(21, 4)? & FOURTEEN_BITS) + 1,
                (little(21, 4)? >> 14 & FOURTEEN_BITS) + 1,
            ],
            b"WEBPVP8X" => [little(24, 3)? + 1, little(27, 3)? + 1],
            _ => return None,
        };
        Some(("image/webp", sides))
    } else {
        None
    }
}

/// The number of up to four bytes, the highest first.
fn number<'a>(bytes: impl Iterator<Item = &'a u8>) -> u32 {
    bytes.fold(0, |sum, byte| sum << 8 | u32::from(*byte))
}

/// Passes over segments up to the one that starts the frame.
fn jpeg_sides(bytes: &[u8]) -> Option<[u32; 2]> {
    let big = |start: usize| Some(number(bytes.get(start..start + 2)?.iter()));
    let mut at = 2;
    loop {
        match bytes.get(at..at + 2)? {
            [0xff, 0xff] => at += 1,
            [0xff, 0xc0..=0xc3] => return Some([big(at + 7)?, big(at + 5)?]),
            [0xff, _] => at += 2 + big(at + 2)? as usize,
            _ => return None,
        }
    }
}

/// The number of pages, or zero if the file shows it only in compressed form.
fn pages(bytes: &[u8]) -> usize {
    let after = |key: &'static [u8]| {
        memmem::find_iter(bytes, key).map(move |at| bytes[at + key.len()..].trim_ascii_start())
    };
    let objects = after(b"/Type")
        .filter(|rest| rest.starts_with(b"/Page") && !rest.starts_with(b"/Pages"))
        .count();
    let leading_number = |rest: &[u8]| {
        let digits = rest
            .iter()
            .take(9)
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        str::from_utf8(&rest[..digits]).ok()?.parse().ok()
    };
    // A file that is laid out for the web starts with its number of pages, and shows only the first page's object.
    if memmem::find(&bytes[..bytes.len().min(1_024)], b"/Linearized").is_some() {
        return after(b"/N ").find_map(leading_number).unwrap_or(0);
    }
    let has_tree = after(b"/Type").any(|rest| rest.starts_with(b"/Pages"));
    if has_tree {
        after(b"/Count")
            .filter_map(leading_number)
            .fold(objects, usize::max)
    } else {
        0
    }
}
