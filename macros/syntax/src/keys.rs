//! The keys of the attributes, and their `key = value` and `key(name = value, ..)` forms.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitStr, Token, parenthesized, token};
use toolwire_spec::rules::settings::Kind::{self, Dynamic, OpenApi, Remote, Stdio};
use toolwire_spec::rules::settings::Setting;

use crate::connection::Pair;
use Role::{Protocol, Sets, SetsOn};

/// What a key of `#[connection]` does.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// It says where the tools come from.
    Protocol(Kind),
    /// It gives a setting, wherever that has an effect.
    Sets(Setting),
    /// It gives a setting on these kinds of connection. The others have another key for it.
    SetsOn(Setting, &'static [Kind]),
}

impl Role {
    /// Whether the key is a setting that this kind of connection does not take.
    pub fn is_idle_on(self, kind: Kind) -> bool {
        match self {
            Protocol(_) => false,
            Sets(setting) => !setting.applies_to(kind),
            SetsOn(setting, kinds) => !setting.applies_to(kind) || !kinds.contains(&kind),
        }
    }

    /// Whether `key = value` is a call of the builder's method of that name.
    pub fn is_method(self) -> bool {
        let (Sets(setting) | SetsOn(setting, _)) = self else {
            return false;
        };
        !matches!(
            setting,
            Setting::Filter
                | Setting::Rename
                | Setting::Env
                | Setting::ProvidedArguments
                | Setting::Corrections
                | Setting::Effects
                | Setting::Labels
                | Setting::Types
        )
    }
}

/// Each key of `#[connection]`, what it does, and an example of it.
pub(crate) const KEYS: &[(&str, Role, &str)] = &[
    ("spec", Protocol(OpenApi), r#"spec = "openapi.json""#),
    (
        "spec_inline",
        Protocol(OpenApi),
        r##"spec_inline = r#"..."#"##,
    ),
    ("spec_value", Protocol(OpenApi), r#"spec_value = "name""#),
    (
        "url",
        Protocol(Remote),
        r#"url = "https://example.com/mcp""#,
    ),
    (
        "command",
        Protocol(Stdio),
        r#"command = ["node", "server.js"]"#,
    ),
    ("dynamic", Protocol(Dynamic), "dynamic = resolver"),
    (
        "description",
        Sets(Setting::Description),
        r#"description = "What the service is for.""#,
    ),
    (
        "operations",
        SetsOn(Setting::Filter, &[OpenApi]),
        r#"operations(allow = ["id"])"#,
    ),
    (
        "tools",
        SetsOn(Setting::Filter, &[Remote, Stdio]),
        r#"tools(allow = ["name"])"#,
    ),
    ("rename", Sets(Setting::Rename), r#"rename("id" = "name")"#),
    (
        "overlay",
        Sets(Setting::Corrections),
        r#"overlay = "api.overlay.yaml""#,
    ),
    (
        "describe",
        Sets(Setting::Corrections),
        r#"describe("id" = "What the tool does.")"#,
    ),
    (
        "unchecked_bodies",
        Sets(Setting::UncheckedBodies),
        r#"unchecked_bodies = ["id"]"#,
    ),
    ("reads", Sets(Setting::Effects), r#"reads = ["search_*"]"#),
    (
        "destructive",
        Sets(Setting::Effects),
        r#"destructive = ["purge"]"#,
    ),
    (
        "content",
        Sets(Setting::Labels),
        r#"content = ["body.title"]"#,
    ),
    ("trusted", Sets(Setting::Labels), r#"trusted = ["id"]"#),
    ("typed", Sets(Setting::Types), r#"typed = ["id"]"#),
    (
        "typed_errors",
        SetsOn(Setting::Types, &[OpenApi]),
        "typed_errors = true",
    ),
    (
        "formats",
        Sets(Setting::Types),
        r#"formats("date-time" = jiff::Timestamp)"#,
    ),
    (
        "stale_overlays",
        Sets(Setting::Corrections),
        r#"stale_overlays = ["vendor.overlay.yaml"]"#,
    ),
    ("resources", Sets(Setting::Resources), "resources = true"),
    (
        "pause_for_questions",
        Sets(Setting::Elicitation),
        "pause_for_questions = true",
    ),
    (
        "base_url",
        SetsOn(Setting::BaseUrl, &[OpenApi]),
        r#"base_url = "https://api.example.com""#,
    ),
    ("auth", Sets(Setting::Auth), r#"auth = Auth::env("TOKEN")"#),
    (
        "headers",
        Sets(Setting::Headers),
        r#"headers("X-Key" = value)"#,
    ),
    ("env", Sets(Setting::Env), r#"env("NAME" = value)"#),
    (
        "approval",
        Sets(Setting::Approval),
        "approval = Approval::writes()",
    ),
    (
        "provided_arguments",
        Sets(Setting::ProvidedArguments),
        "provided_arguments(name = value)",
    ),
    (
        "secret_arguments",
        Sets(Setting::SecretArguments),
        r#"secret_arguments = ["name"]"#,
    ),
    (
        "undeclared_arguments",
        Sets(Setting::UndeclaredArguments),
        r#"undeclared_arguments = "error""#,
    ),
    (
        "to_model_output",
        Sets(Setting::ToModelOutput),
        "to_model_output = function",
    ),
    (
        "instance_key",
        Sets(Setting::InstanceKey),
        r#"instance_key = "account""#,
    ),
    (
        "timeout",
        Sets(Setting::Timeout),
        "timeout = Duration::from_secs(30)",
    ),
    (
        "middleware",
        Sets(Setting::Middleware),
        "middleware = function",
    ),
    (
        "refused_token",
        Sets(Setting::RefusedToken),
        "refused_token = function",
    ),
    (
        "max_concurrent",
        Sets(Setting::MaxConcurrent),
        "max_concurrent = 8",
    ),
    ("retry", Sets(Setting::Retry), "retry = Retry::times(3)"),
    (
        "idempotency_key",
        Sets(Setting::IdempotencyKey),
        r#"idempotency_key = "Idempotency-Key""#,
    ),
    (
        "private_network",
        Sets(Setting::PrivateNetwork),
        "private_network = true",
    ),
    (
        "protocol_version_discovery",
        Sets(Setting::ProtocolVersionDiscovery),
        "protocol_version_discovery = false",
    ),
    (
        "forward_principal",
        Sets(Setting::ForwardPrincipal),
        "forward_principal = true",
    ),
    (
        "refuse_drift",
        Sets(Setting::RefuseDrift),
        "refuse_drift = true",
    ),
    (
        "elicitation",
        Sets(Setting::Elicitation),
        "elicitation = function",
    ),
    (
        "client_scope",
        Sets(Setting::ClientScope),
        "client_scope = ClientScope::Tenant",
    ),
    (
        "replaces",
        Sets(Setting::Replaces),
        r#"replaces = ["github"]"#,
    ),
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
    Ok(Punctuated::<Entry, Token![,]>::parse_terminated
        .parse2(tokens)?
        .into_iter()
        .collect())
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let key = Ident::parse_any(input)
            .map_err(|error| syn::Error::new(error.span(), "expected `key = value`"))?;
        let form = if input.peek(token::Paren) {
            let inner;
            parenthesized!(inner in input);
            Form::Pairs(
                Punctuated::<Pair, Token![,]>::parse_terminated(&inner)?
                    .into_iter()
                    .collect(),
            )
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
        Ok(Self {
            name,
            value: input.parse()?,
        })
    }
}
