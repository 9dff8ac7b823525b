//! The procedural macros of [toolwire](https://docs.rs/toolwire), which re-exports and documents them.

mod by_name;
mod connection;
mod expression;
mod input;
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

/// Implemented in `toolwire-macros`.
#[proc_macro]
pub fn input(tokens: TokenStream) -> TokenStream {
    input::expand(tokens.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
