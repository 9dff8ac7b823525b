//! Lets `input!` write the struct of a local tool.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericArgument, Ident, PathArguments, Type};
use toolwire_syntax::{ToolInput, field_id};

/// `input!` has conversions for these already.
const KNOWN: [&str; 7] = ["String", "bool", "i64", "f64", "Value", "File", "BTreeMap"];

pub(crate) fn items(input_type: &Ident, inputs: &[ToolInput]) -> TokenStream {
    let mut markers = Vec::new();
    let mut needs = quote!(());
    let mut starts = Vec::new();
    let mut own_types = Vec::new();
    let mut seen = HashSet::new();
    let module = quote::format_ident!("__toolwire_fields_of_{input_type}");
    for input in inputs {
        let ToolInput::Field(_, name, kind) = input else {
            continue;
        };
        if inside(kind, &["Option"]).is_some() {
            starts.push(quote!(#name: ::core::option::Option::None));
        } else {
            let id = field_id(&name.to_string());
            markers.push(name);
            needs = quote!((::toolwire::__private::Needs<#id, #module::#name>, #needs));
            starts.push(quote!(#name: _given.take(#id)));
        }
        let mut core: &Type = kind;
        while let Some(inner) = inside(core, &["Option", "Vec", "Box"]) {
            core = inner;
        }
        // One type may be written with its path and without, and must have only one conversion.
        let (name, arguments) = match last_segment(core) {
            Some(syn::PathSegment { ident, arguments }) => {
                (ident.to_string(), quote!(#arguments).to_string())
            }
            None => (quote!(#core).to_string(), String::new()),
        };
        if !KNOWN.contains(&name.as_str()) && seen.insert(name + &arguments) {
            own_types.push(core);
        }
    }
    // Each type has its own `How`, so that an alias beside the type that it stands for is no conflict.
    let hows = 0..own_types.len();
    quote! {
        #[doc(hidden)]
        #[allow(non_snake_case, non_camel_case_types, dead_code, unreachable_pub, unnameable_types)]
        mod #module { #(pub enum #markers {})* }

        impl ::toolwire::__private::Named for #input_type {
            type Required = #needs;
            type Scope = Self;
            fn start(_given: &mut ::toolwire::__private::Given<Self>) -> Self {
                Self { #(#starts,)* }
            }
        }

        #(
            #[diagnostic::do_not_recommend]
            impl ::toolwire::__private::Takes<#own_types, [::toolwire::__private::Exact; #hows], #input_type> for #own_types {
                fn take(value: Self) -> Self { value }
            }
        )*
    }
}

fn last_segment(kind: &Type) -> Option<&syn::PathSegment> {
    match kind {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// The `T` of a type that is written as one of these wrappers of `T`.
fn inside<'a>(kind: &'a Type, wrappers: &[&str]) -> Option<&'a Type> {
    let last = last_segment(kind).filter(|last| wrappers.iter().any(|name| last.ident == name))?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
