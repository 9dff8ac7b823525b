//! Expands `#[connection]`: the module as written, with a hidden constructor in its scope.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Item, ItemMod, Visibility, parse_quote};
use toolwire_syntax::{Connection, Pair, Protocol, Undeclared};

use crate::expression::{annotated, setting};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut module: ItemMod = match syn::parse2(item.clone()) {
        Ok(module) => module,
        Err(error) => {
            let error = syn::Error::new(
                error.span(),
                "`#[connection]` goes on a module, such as `mod github {}`",
            );
            return [error.into_compile_error(), item].into_iter().collect();
        }
    };
    let table = Ident::new("table", Span::mixed_site());
    // After a mistake the module and its constructor are still there, so that an editor shows no further errors.
    let mut aliases = Vec::new();
    let (errors, has_document, body) = match Connection::parse(arguments, &module) {
        Ok(connection) => {
            // Generated code names the author's types through these, as their paths hold in this module alone.
            for (position, (_, path)) in connection.formats.iter().enumerate() {
                let alias = quote::format_ident!("__ToolwireFormat{position}");
                aliases.push(quote!(#[doc(hidden)] #[allow(dead_code)] pub type #alias = #path;));
            }
            (
                None,
                connection.protocol.has_document(),
                builder(&connection, &table),
            )
        }
        Err(error) => {
            module.attrs.push(parse_quote!(#[allow(unused)]));
            (
                Some(error.into_compile_error()),
                false,
                quote!(::toolwire::__private::mistaken()),
            )
        }
    };
    let name = module.ident.unraw().to_string();
    if matches!(module.vis, Visibility::Inherited) {
        module.vis = parse_quote!(pub(crate));
    }
    module.semi = None;
    module
        .content
        .get_or_insert_default()
        .1
        .push(Item::Verbatim(quote! {
            #(#aliases)*
            #[doc(hidden)]
            #[allow(dead_code)]
            pub const __TOOLWIRE_DECLARATION: ::toolwire::__private::Declaration =
                ::toolwire::__private::Declaration { name: #name, has_document: #has_document };

            #[doc(hidden)]
            #[allow(unused_variables)]
            pub fn __toolwire_connection(#table: &'static [u8]) -> ::toolwire::Connection {
                #body
            }
        }));
    quote!(#errors #module)
}

fn builder(connection: &Connection, table: &Ident) -> TokenStream {
    let is_corrected = connection.first_correction().is_some();
    let start = match &connection.protocol {
        Protocol::Spec(_) | Protocol::SpecInline(_) | Protocol::SpecValue(_) => {
            let url = connection
                .literal_url()
                .map(|url| url.value())
                .unwrap_or_default();
            quote!(::toolwire::__private::compiled(#table, #url))
        }
        Protocol::Url(url) => {
            let url = annotated(url);
            quote!(::toolwire::__private::pinned(::toolwire::Connection::mcp(#url), #table, #is_corrected))
        }
        Protocol::Command(words) => {
            quote!(::toolwire::__private::pinned(::toolwire::Connection::command(#words), #table, #is_corrected))
        }
        Protocol::Dynamic(resolver) => {
            let resolver = annotated(resolver);
            quote!(::toolwire::Connection::dynamic(#resolver))
        }
    };
    let filter = connection.filter.as_ref().map(|filter| {
        let (method, patterns) = (
            if filter.allow {
                quote!(allow)
            } else {
                quote!(block)
            },
            &filter.patterns,
        );
        quote!(.#method(<[&str]>::iter(&[#(#patterns),*]).copied()))
    });
    let renames = connection
        .renames
        .iter()
        .map(|(from, to)| quote!(.rename(#from, #to)));
    let lists = [
        (quote!(unchecked_bodies), &connection.unchecked),
        (quote!(reads), &connection.reads),
        (quote!(destructive), &connection.destructive),
        (quote!(content), &connection.content),
        (quote!(trusted), &connection.trusted),
        (quote!(accept_undeclared), &connection.unconfined),
    ];
    let lists = lists
        .iter()
        .filter(|(_, entries)| !entries.is_empty())
        .map(|(method, entries)| quote!(.#method([#(#entries),*])));
    let undeclared = connection.undeclared.map(|(choice, _)| {
        let variant = match choice {
            Undeclared::Warn => quote!(Warn),
            Undeclared::Error => quote!(Error),
            Undeclared::Accept => quote!(Accept),
            Undeclared::Add => quote!(Add),
        };
        quote!(.undeclared_arguments(::toolwire::Undeclared::#variant))
    });
    let pairs = [
        ("provide", &connection.provided),
        ("header", &connection.headers),
        ("env", &connection.env),
    ];
    let pairs = pairs
        .into_iter()
        .flat_map(|(method, pairs)| pairs.iter().map(move |pair| pair_call(method, pair)));
    let settings = connection.settings.iter().map(setting);
    quote!(#start #filter #(#renames)* #(#lists)* #undeclared #(#pairs)* #(#settings)*)
}

fn pair_call(method: &str, Pair { name, value }: &Pair) -> TokenStream {
    let (method, value) = (Ident::new(method, name.span()), annotated(value));
    quote_spanned!(name.span()=> .#method(#name, #value))
}
