//! The author's expressions as calls of builder methods.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Pat, parse_quote};
use toolwire_syntax::Setting;

/// `.key(value)`
pub(crate) fn setting(Setting { key, value }: &Setting) -> TokenStream {
    let value = annotated(value);
    quote!(.#key(#value))
}

/// Gives a closure's parameter its type. The builders take constants and functions alike, so nothing else says it.
pub(crate) fn annotated(value: &Expr) -> TokenStream {
    let mut value = value.clone();
    if let Expr::Closure(closure) = &mut value
        && let Some(parameter) = closure.inputs.first_mut()
        && !matches!(parameter, Pat::Type(_))
    {
        *parameter = Pat::Type(parse_quote!(#parameter: ::toolwire::Context));
    }
    value.into_token_stream()
}
