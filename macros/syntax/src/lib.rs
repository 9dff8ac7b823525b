//! The grammar of `#[toolwire::connection]` and `#[toolwire::tool]`, and the Rust names that follow from them.
//!
//! The macros and the build script both parse with this crate, so they cannot disagree. It is internal to
//! [toolwire](https://docs.rs/toolwire) and makes no promise of stability.

mod connection;
pub mod identifiers;
mod keys;
mod tool;

pub use connection::{Connection, Filter, Pair, Protocol, Setting, Undeclared};
pub use tool::{Tool, ToolInput};

/// Stands for a field's Rust name in a type, where `input!` meets the generated list of required fields. It is FNV-1a.
pub fn field_id(name: &str) -> u64 {
    let bytes = name.trim_start_matches("r#").bytes();
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// Collects every mistake, so that one build shows them all.
#[derive(Default)]
struct Mistakes(Option<syn::Error>);

impl Mistakes {
    fn add(&mut self, error: syn::Error) {
        match &mut self.0 {
            Some(first) => first.combine(error),
            None => self.0 = Some(error),
        }
    }

    fn at(&mut self, span: proc_macro2::Span, message: impl std::fmt::Display) {
        self.add(syn::Error::new(span, message));
    }

    fn or<T>(self, value: T) -> syn::Result<T> {
        self.0.map_or(Ok(value), Err)
    }
}
