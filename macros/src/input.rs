//! Expands `input!`: one typed step for each field, and a last one that checks that no required field is missing.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path, Token, braced, bracketed, parse_quote, token};
use toolwire_syntax::field_id;

/// What stands after a field's colon.
enum Given {
    Expression(Expr),
    Null(Span),
    Fields(Span, Vec<Field>),
    List(Span, Vec<Given>),
}

struct Field {
    name: Ident,
    /// Whether it is written `name?:`, and so takes an `Option`.
    is_maybe: bool,
    value: Given,
}

pub(crate) fn expand(tokens: TokenStream) -> syn::Result<TokenStream> {
    let parse = |input: ParseStream| Ok((input.parse::<Path>()?, fields(input)?));
    let (path, (_, fields)) = parse.parse2(tokens)?;
    let (slot, value) = (local("slot"), structure(path.span(), &fields));
    Ok(
        quote_spanned!(path.span()=> { let #slot = ::toolwire::__private::Slot::<#path>::NEW; #value }),
    )
}

fn fields(input: ParseStream) -> syn::Result<(Span, Vec<Field>)> {
    let content;
    let span = braced!(content in input).span.join();
    let fields: Vec<Field> = Punctuated::<Field, Token![,]>::parse_terminated(&content)?
        .into_iter()
        .collect();
    for (at, Field { name, .. }) in fields.iter().enumerate() {
        if fields[..at].iter().any(|earlier| earlier.name == *name) {
            return Err(syn::Error::new(
                name.span(),
                format!("the field `{name}` is given twice"),
            ));
        }
    }
    Ok((span, fields))
}

impl Parse for Field {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (name, is_maybe): (Ident, _) = (
            input.parse()?,
            input.parse::<Option<Token![?]>>()?.is_some(),
        );
        let value = match input.parse::<Option<Token![:]>>()? {
            Some(_) if is_maybe => Given::Expression(input.parse()?),
            Some(_) => input.parse()?,
            None => Given::Expression(parse_quote!(#name)),
        };
        Ok(Self {
            name,
            is_maybe,
            value,
        })
    }
}

impl Parse for Given {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.peek(token::Brace) {
            return fields(input).map(|(span, fields)| Self::Fields(span, fields));
        }
        let ahead = input.fork();
        if ahead.peek(token::Bracket) {
            let content;
            let span = bracketed!(content in ahead).span.join();
            // `[1; 3]`, a list with a method after it, and the pairs of a map are expressions.
            let items = Punctuated::<Self, Token![,]>::parse_terminated(&content);
            let is_pair = |item: &Self| matches!(item, Self::Expression(Expr::Tuple(_)));
            match items {
                Ok(items)
                    if (ahead.is_empty() || ahead.peek(Token![,]))
                        && !items.iter().any(is_pair) =>
                {
                    input.advance_to(&ahead);
                    return Ok(Self::List(span, items.into_iter().collect()));
                }
                Err(error) if input.fork().parse::<Expr>().is_err() => return Err(error),
                _ => {}
            }
        }
        Ok(match input.parse()? {
            Expr::Path(path) if path.path.is_ident("null") => Self::Null(path.span()),
            other => Self::Expression(other),
        })
    }
}

/// A name that the caller's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Each expansion has a `slot` in scope, whose type says what the value has to become.
fn structure(span: Span, fields: &[Field]) -> TokenStream {
    let [slot, place, draft, made, it] = ["slot", "place", "draft", "made", "it"].map(local);
    let steps = fields.iter().map(
        |Field {
             name,
             is_maybe,
             value,
         }| {
            let id = field_id(&name.to_string());
            let value = match value {
                Given::Expression(value) if *is_maybe => {
                    quote_spanned!(value.span()=> #slot.maybe(#value))
                }
                other => of(other),
            };
            quote! {
                let #draft = {
                    let (#place, #slot) = #draft.field(|#it| &mut #it.#name);
                    let #made = #value;
                    #draft.set::<#id, _>(#place, #made)
                };
            }
        },
    );
    quote_spanned!(span=> {
        let #draft = #slot.draft();
        #(#steps)*
        #slot.take(#draft.finish())
    })
}

fn of(value: &Given) -> TokenStream {
    let [slot, items] = ["slot", "items"].map(local);
    match value {
        Given::Expression(value) => quote_spanned!(value.span()=> #slot.take(#value)),
        Given::Null(span) => quote_spanned!(*span=> #slot.null()),
        Given::Fields(span, fields) => structure(*span, fields),
        Given::List(span, given) => {
            let given = given.iter().map(of);
            quote_spanned!(*span=> {
                let #items = {
                    let #slot = #slot.item();
                    #slot.list([#(#given),*])
                };
                #slot.take(#items)
            })
        }
    }
}
