//! A tool's inputs and result in the style of TypeScript, which takes a fraction of the tokens of JSON Schema.

mod focus;
mod notes;
mod whole;
mod writer;

use serde_json::Value;
use toolwire_spec::schema::Definitions;

pub(crate) use focus::Focus;
pub(crate) use whole::{part_signature, place_within, short_return, whole_signature};
use writer::{ALL, Detail, Writer};

/// The length that the signature in an error aims for.
pub(crate) const ERROR_SIGNATURE: usize = 2_000;
/// What is required is kept beyond the length that is aimed for, up to this.
const LONGEST_REQUIRED: usize = 4_000;
pub(crate) const SHORTENED: &str = " /* search its name for all */";

/// From the most detail to the least.
const LEVELS: [Detail; 7] = [
    Detail::new(80, ALL, ALL),
    Detail::new(0, ALL, ALL),
    Detail::new(0, 2, 12),
    Detail::new(0, 1, 40),
    Detail::new(0, 0, 16),
    Detail::new(0, 0, 10),
    Detail::new(0, 0, 4),
];

/// `(input: {..})` in the most detail that fits `length`.
pub(crate) fn signature(
    schema: &Value,
    definitions: &dyn Definitions,
    length: usize,
    focus: &Focus,
) -> String {
    let (text, is_cut) = fitting(schema, definitions, length, focus);
    format!("(input: {text}){}", if is_cut { SHORTENED } else { "" })
}

/// The type in the most detail that fits `length`, and whether anything is left out.
pub(crate) fn fitting(
    schema: &Value,
    definitions: &dyn Definitions,
    length: usize,
    focus: &Focus,
) -> (String, bool) {
    for detail in LEVELS {
        let written = Writer::new(definitions, detail, length, focus).write(schema);
        if written.0.len() <= length {
            return written;
        }
    }
    Writer::new(
        definitions,
        LEVELS[LEVELS.len() - 1],
        LONGEST_REQUIRED,
        focus,
    )
    .write(schema)
}

/// `(input: {..})` with only what is required, for a result that gets one line.
pub(crate) fn required_inputs(schema: &Value, definitions: &dyn Definitions) -> String {
    let focus = Focus::default();
    let (text, _) =
        Writer::new(definitions, Detail::REQUIRED, LONGEST_REQUIRED, &focus).write(schema);
    format!("(input: {text})")
}
