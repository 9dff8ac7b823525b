//! What a key that a document has twice costs. The last value is kept, as other readers do, and the first is lost.

use crate::extensions;
use crate::lower::{Loss, Warning};

/// Under these keys is only what people read.
const PROSE: [&str; 7] = [
    "description",
    "example",
    "examples",
    "externalDocs",
    "info",
    "summary",
    "title",
];

/// The flaw of the repeated key at `pointer`.
pub(super) fn warning(file: &str, pointer: String) -> Warning {
    let keys: Vec<&str> = pointer.split('/').skip(1).collect();
    let loss = loss(&keys);
    let message = match loss {
        Loss::Document => "this key is written twice with different values; remove one",
        _ => {
            "this key is written twice with different values, and the first is dropped; join the two"
        }
    };
    Warning {
        file: file.to_owned(),
        pointer,
        message: message.to_owned(),
        loss,
    }
}

fn loss(keys: &[&str]) -> Loss {
    if keys.iter().any(|key| extensions::KNOWN.contains(key)) {
        return Loss::Document;
    }
    // A property may have any name, so what follows `properties` is no keyword.
    let mut is_name = false;
    for key in keys {
        if !is_name && (PROSE.contains(key) || (key.starts_with("x-") && *key != "x-ms-paths")) {
            return Loss::Detail;
        }
        is_name = !is_name && *key == "properties";
    }
    match keys {
        ["paths" | "x-ms-paths", _, "parameters" | "servers"] => Loss::Input,
        ["paths" | "x-ms-paths", within @ ..] if within.len() <= 2 => Loss::Tool,
        _ => Loss::Input,
    }
}
