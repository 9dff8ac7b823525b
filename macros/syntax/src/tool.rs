//! `#[tool(..)]` on a function.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, FnArg, Ident, ItemFn, Meta, Pat, Type};
use toolwire_spec::names;

use crate::Mistakes;
use crate::connection::{Setting, text};
use crate::keys::{self, Entry, Form};

const KEYS: [&str; 8] = [
    "description",
    "approval",
    "to_model_output",
    "timeout",
    "read_only",
    "destructive",
    "content",
    "trusted",
];

/// A local tool as its author wrote it.
pub struct Tool {
    /// The function's name.
    pub name: String,
    /// The `description` key, or else the doc comment.
    pub description: String,
    /// The function's parameters, in order.
    pub inputs: Vec<ToolInput>,
    /// Every other key. Each is the builder method of the same name.
    pub settings: Vec<Setting>,
}

/// One parameter of the function.
pub enum ToolInput {
    /// The call's `Context`.
    Context,
    /// An input that the model gives, with its doc comment and its `serde` and `schemars` attributes.
    Field(Vec<Attribute>, Ident, Box<Type>),
}

impl Tool {
    /// Parses the attribute's arguments. The error holds every mistake found.
    pub fn parse(arguments: TokenStream, function: &ItemFn) -> syn::Result<Self> {
        let mut mistakes = Mistakes::default();
        let place = function.sig.ident.span();
        let name = function.sig.ident.unraw().to_string();
        names::check_tool(&name).unwrap_or_else(|message| mistakes.at(place, message));
        if !function.sig.generics.params.is_empty() {
            mistakes.at(place, "a tool cannot be generic");
        }
        let (mut description, mut settings) = (doc_comment(&function.attrs), Vec::<Setting>::new());
        for Entry { key, form } in keys::entries(arguments)? {
            match form {
                _ if !KEYS.iter().any(|known| key == known) => {
                    mistakes.at(
                        key.span(),
                        format!(
                            "unknown key `{key}`{}",
                            names::suggestion(&key.to_string(), KEYS)
                        ),
                    );
                }
                _ if settings.iter().any(|earlier| earlier.key == key) => {
                    mistakes.at(key.span(), format!("`{key}` is given twice"))
                }
                Form::Value(value) if key == "description" => description = text(&value)?.value(),
                Form::Value(value) => settings.push(Setting { key, value: *value }),
                _ => mistakes.at(key.span(), format!("write this as `{key} = value`")),
            }
        }
        if description.trim().is_empty() {
            mistakes.at(
                place,
                "this tool has no description: give it a doc comment, which the model reads",
            );
        }
        let inputs = function
            .sig
            .inputs
            .iter()
            .filter_map(|parameter| input(parameter).map_err(|error| mistakes.add(error)).ok());
        let inputs = inputs.collect();
        mistakes.or(Self {
            name,
            description,
            inputs,
            settings,
        })
    }
}

fn input(parameter: &FnArg) -> syn::Result<ToolInput> {
    let FnArg::Typed(typed) = parameter else {
        return Err(syn::Error::new_spanned(
            parameter,
            "a tool is a free function, and takes no `self`",
        ));
    };
    match (&*typed.pat, &*typed.ty) {
        (_, Type::Path(path))
            if path
                .path
                .segments
                .last()
                .is_some_and(|last| last.ident == "Context") =>
        {
            Ok(ToolInput::Context)
        }
        (_, Type::Reference(_)) => Err(syn::Error::new_spanned(
            &typed.ty,
            "a tool owns its inputs: take this by value",
        )),
        (Pat::Ident(name), _) => Ok(ToolInput::Field(
            typed.attrs.clone(),
            name.ident.clone(),
            typed.ty.clone(),
        )),
        (pattern, _) => Err(syn::Error::new_spanned(
            pattern,
            "give this input a plain name, which the model will use",
        )),
    }
}

fn doc_comment(attributes: &[Attribute]) -> String {
    let value = |attribute: &Attribute| -> Option<Expr> {
        let Meta::NameValue(pair) = &attribute.meta else {
            return None;
        };
        pair.path.is_ident("doc").then(|| pair.value.clone())
    };
    let lines = attributes
        .iter()
        .filter_map(value)
        .filter_map(|line| text(&line).ok());
    lines
        .map(|line| line.value().trim().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
