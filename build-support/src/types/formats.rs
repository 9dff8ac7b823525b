//! The author's own types stand only in a struct's fields, where generated code reads and writes them through serde.

use super::{Model, Shape, Type};

/// Gives every other place its plain type again: a union's variant, a map of unnamed properties, or a whole body.
pub(super) fn keep_in_fields(model: &mut Model) {
    for item in &mut model.items {
        match &mut item.shape {
            Shape::Struct {
                rest: Some(rest), ..
            } => make_plain(rest),
            Shape::Union(variants) => {
                for variant in variants {
                    make_plain(&mut variant.kind);
                }
            }
            _ => {}
        }
    }
    for tool in &mut model.tools {
        make_plain(&mut tool.output);
    }
}

fn make_plain(kind: &mut Type) {
    let core = kind.core_mut();
    if let Type::Formatted(_, plain) = core {
        *core = Type::clone(plain);
    }
}
