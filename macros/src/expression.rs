//! The author's expressions as calls of builder methods.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Pat, parse_quote};
use toolwire_syntax::Setting;

/// `.key(value)`
pub(crate) fn setting(Setting { key, value }: &Setting) -> TokenStream {
    match value {
        Expr::Array(list) if key == "middleware" => list.elems.iter().map(middleware).collect(),
        value if key == "middleware" => middleware(value),
        value => {
            let value = annotated(value);
            quote!(.#key(#value))
        }
    }
}

/// `.middleware(value)`, with the types of all three parameters if it is a closure.
fn middleware(value: &Expr) -> TokenStream {
    let mut value = value.clone();
    if let Expr::Closure(closure) = &mut value {
        let kinds = [
            quote!(Context),
            quote!(middleware::Request),
            quote!(middleware::Next),
        ];
        for (parameter, kind) in closure
            .inputs
            .iter_mut()
            .zip(kinds)
            .filter(|(it, _)| !matches!(it, Pat::Type(_)))
        {
            *parameter = Pat::Type(parse_quote!(#parameter: ::toolwire::#kind));
        }
    }
    quote!(.middleware(#value))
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
