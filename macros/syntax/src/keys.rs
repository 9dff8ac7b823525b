//! The keys of the attributes, and their `key = value` and `key(name = value, ..)` forms.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitStr, Token, parenthesized, token};

use crate::connection::Pair;

pub(crate) const OPENAPI: u8 = 1;
pub(crate) const REMOTE: u8 = 2;
pub(crate) const STDIO: u8 = 4;
pub(crate) const DYNAMIC: u8 = 8;
const MCP: u8 = REMOTE | STDIO;

/// Each key of `#[connection]`, the protocols it serves, and an example of it.
pub(crate) const KEYS: [(&str, u8, &str); 24] = [
    ("spec", OPENAPI, r#"spec = "openapi.json""#),
    ("spec_inline", OPENAPI, r##"spec_inline = r#"..."#"##),
    ("url", REMOTE, r#"url = "https://example.com/mcp""#),
    ("command", STDIO, r#"command = ["node", "server.js"]"#),
    ("dynamic", DYNAMIC, "dynamic = resolver"),
    ("description", OPENAPI | MCP, r#"description = "What the service is for.""#),
    ("operations", OPENAPI, r#"operations(allow = ["id"])"#),
    ("tools", MCP, r#"tools(allow = ["name"])"#),
    ("rename", OPENAPI | MCP, r#"rename("id" = "name")"#),
    ("base_url", OPENAPI, r#"base_url = "https://api.example.com""#),
    ("auth", OPENAPI | REMOTE, r#"auth = Auth::env("TOKEN")"#),
    ("headers", OPENAPI | REMOTE, r#"headers("X-Key" = value)"#),
    ("env", STDIO, r#"env("NAME" = value)"#),
    ("approval", OPENAPI | MCP, "approval = Approval::writes()"),
    ("provided_arguments", OPENAPI | MCP, "provided_arguments(name = value)"),
    ("undeclared_arguments", OPENAPI | MCP, r#"undeclared_arguments = "error""#),
    ("to_model_output", OPENAPI | MCP, "to_model_output = function"),
    ("instance_key", OPENAPI | MCP, r#"instance_key = "account""#),
    ("timeout", OPENAPI | MCP, "timeout = Duration::from_secs(30)"),
    ("private_network", OPENAPI | REMOTE | DYNAMIC, "private_network = true"),
    ("protocol_version_discovery", MCP, "protocol_version_discovery = false"),
    ("forward_principal", REMOTE, "forward_principal = true"),
    ("refuse_drift", MCP, "refuse_drift = true"),
    ("elicitation", MCP, "elicitation = function"),
];

/// One key with what follows it.
pub(crate) struct Entry {
    pub key: Ident,
    pub form: Form,
}

pub(crate) enum Form {
    Bare,
    Value(Box<Expr>),
    Pairs(Vec<Pair>),
}

pub(crate) fn entries(tokens: TokenStream) -> syn::Result<Vec<Entry>> {
    Ok(Punctuated::<Entry, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let key = Ident::parse_any(input).map_err(|error| syn::Error::new(error.span(), "expected `key = value`"))?;
        let form = if input.peek(token::Paren) {
            let inner;
            parenthesized!(inner in input);
            Form::Pairs(Punctuated::<Pair, Token![,]>::parse_terminated(&inner)?.into_iter().collect())
        } else if input.parse::<Option<Token![=]>>()?.is_some() {
            Form::Value(input.parse()?)
        } else {
            Form::Bare
        };
        Ok(Self { key, form })
    }
}

impl Parse for Pair {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = if input.peek(LitStr) {
            input.parse()?
        } else {
            let ident = Ident::parse_any(input)?;
            LitStr::new(&ident.unraw().to_string(), ident.span())
        };
        if !input.peek(Token![=]) {
            return Err(input.error("expected `=`; put a name in quotes if it holds `-` or `.`"));
        }
        input.parse::<Token![=]>()?;
        Ok(Self { name, value: input.parse()? })
    }
}
