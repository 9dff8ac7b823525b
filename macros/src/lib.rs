//! The procedural macros of [toolwire](https://docs.rs/toolwire), which re-exports and documents them.

mod connection;
mod expression;
mod tool;

use proc_macro::TokenStream;

/// Implemented in `toolwire-macros`.
#[proc_macro_attribute]
pub fn connection(arguments: TokenStream, item: TokenStream) -> TokenStream {
    connection::expand(arguments.into(), item.into()).into()
}

/// Implemented in `toolwire-macros`.
#[proc_macro_attribute]
pub fn tool(arguments: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(arguments.into(), item.into()).into()
}
