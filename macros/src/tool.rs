//! Expands `#[tool]`: the function as written, a struct of its inputs, and a constructor of the tool.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{FnArg, GenericArgument, Ident, ItemFn, PathArguments, ReturnType, Type};
use toolwire_syntax::{Tool, ToolInput, identifiers};

use crate::expression::setting;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut function: ItemFn = match syn::parse2(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let error = syn::Error::new(error.span(), "`#[tool]` goes on a function");
            return [error.into_compile_error(), item].into_iter().collect();
        }
    };
    let parsed = Tool::parse(arguments, &function);
    // A parameter's attributes move to its field. Rust allows no doc comment on a parameter.
    for parameter in &mut function.sig.inputs {
        if let FnArg::Typed(typed) = parameter {
            typed.attrs.clear();
        }
    }
    let added = parsed.map_or_else(syn::Error::into_compile_error, |tool| {
        items(&tool, &function)
    });
    quote!(#function #added)
}

fn items(tool: &Tool, function: &ItemFn) -> TokenStream {
    let Tool {
        name,
        description,
        inputs,
        settings,
    } = tool;
    let (visibility, callee) = (&function.vis, &function.sig.ident);
    let input_type = Ident::new(&identifiers::pascal(name), callee.span());
    let constructor = format_ident!("__toolwire_tool_{name}");
    let [context, input] = ["context", "input"].map(|name| Ident::new(name, Span::mixed_site()));
    let fields = inputs.iter().filter_map(|each| match each {
        ToolInput::Field(attributes, name, kind) => Some(quote!(#(#attributes)* pub #name: #kind)),
        ToolInput::Context => None,
    });
    let arguments = inputs.iter().map(|each| match each {
        ToolInput::Field(_, name, _) => quote!(#input.#name),
        ToolInput::Context => quote!(::core::clone::Clone::clone(&#context)),
    });
    let awaited = function.sig.asyncness.map(|_| quote!(.await));
    let (output, tried) = match &function.sig.output {
        ReturnType::Default => (quote!(()), None),
        ReturnType::Type(_, returned) => success_type(returned)
            .map_or((quote!(#returned), None), |ok| {
                (quote!(#ok), Some(quote!(?)))
            }),
    };
    let settings = settings.iter().map(setting);
    let by_name = crate::by_name::items(&input_type, inputs);
    quote! {
        #[doc = #description]
        #[derive(::toolwire::__private::serde::Serialize, ::toolwire::__private::serde::Deserialize)]
        #[derive(::toolwire::__private::schemars::JsonSchema)]
        #[serde(crate = "::toolwire::__private::serde")]
        #[schemars(crate = "::toolwire::__private::schemars")]
        #[allow(missing_docs)]
        #visibility struct #input_type { #(#fields,)* }

        impl ::toolwire::Tool for #input_type {
            const NAME: &'static str = #name;
            type Output = #output;

            fn __input(&self) -> ::toolwire::Result<::toolwire::__private::Value> {
                ::toolwire::__private::local_input(self)
            }

            fn __output(#input: &::toolwire::__private::Payload<'_>) -> ::toolwire::__private::Decoded<#output> {
                ::toolwire::__private::local_output(#input)
            }
        }

        #by_name

        impl #input_type {
            /// The tool, for a registry that is put together by hand.
            #[allow(unused_variables, clippy::needless_question_mark, clippy::unit_arg)]
            pub fn tool() -> ::toolwire::LocalTool {
                ::toolwire::LocalTool::new(#name, #description, |#context, #input: Self| async move {
                    ::core::result::Result::Ok(#callee(#(#arguments),*) #awaited #tried)
                })
                #(#settings)*
            }
        }

        #[doc(hidden)]
        #[allow(dead_code)]
        pub(crate) fn #constructor() -> ::toolwire::LocalTool {
            #input_type::tool()
        }
    }
}

/// The `T` of a return type written as `Result<T, ..>`.
fn success_type(returned: &Type) -> Option<&GenericArgument> {
    let Type::Path(path) = returned else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Result")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    arguments.args.first()
}
