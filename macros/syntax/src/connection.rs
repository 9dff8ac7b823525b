//! `#[connection(..)]`, parsed and checked as far as it can be without the document.

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, ItemMod, Lit, LitStr};
use toolwire_spec::rules::headers::check_beside_auth;
use toolwire_spec::rules::settings::Kind;
use toolwire_spec::{endpoint, names};

use crate::Mistakes;
use crate::keys::{self, Entry, Form, KEYS, Role};

const PROTOCOLS: &str = "`spec`, `spec_inline`, `spec_value`, `url`, `command` and `dynamic`";

/// A connection as its author wrote it.
pub struct Connection {
    /// Where its tools come from.
    pub protocol: Protocol,
    /// `operations(..)` or `tools(..)`.
    pub filter: Option<Filter>,
    /// `rename(..)`.
    pub renames: Vec<(LitStr, LitStr)>,
    /// `overlay`.
    pub overlays: Vec<LitStr>,
    /// `describe(..)`.
    pub descriptions: Vec<(LitStr, LitStr)>,
    /// `unchecked_bodies`.
    pub unchecked: Vec<LitStr>,
    /// `stale_overlays`.
    pub stale_overlays: Vec<LitStr>,
    /// `reads`.
    pub reads: Vec<LitStr>,
    /// `destructive`.
    pub destructive: Vec<LitStr>,
    /// `content`.
    pub content: Vec<LitStr>,
    /// `trusted`.
    pub trusted: Vec<LitStr>,
    /// `typed`, if it is given.
    pub typed: Option<Vec<LitStr>>,
    /// `typed_errors`.
    pub has_typed_errors: bool,
    /// `formats(..)`, whose values are the paths of types.
    pub formats: Vec<(LitStr, syn::Path)>,
    /// `undeclared_arguments`, if it is a list.
    pub unconfined: Vec<LitStr>,
    /// `provided_arguments(..)`.
    pub provided: Vec<Pair>,
    /// `headers(..)`.
    pub headers: Vec<Pair>,
    /// `env(..)`.
    pub env: Vec<Pair>,
    /// `undeclared_arguments`, and where it is written.
    pub undeclared: Option<(Undeclared, Span)>,
    /// Every other key. Each is the builder method of the same name.
    pub settings: Vec<Setting>,
}

/// Where a connection's tools come from.
pub enum Protocol {
    /// An OpenAPI document's path or URL.
    Spec(LitStr),
    /// An OpenAPI document's text.
    SpecInline(LitStr),
    /// The name under which the build script gives an OpenAPI document.
    SpecValue(LitStr),
    /// A remote MCP server.
    Url(Box<Expr>),
    /// A stdio MCP server.
    Command(Box<Expr>),
    /// A resolver function.
    Dynamic(Box<Expr>),
}

impl Protocol {
    /// Whether the tools come from an OpenAPI document.
    pub fn has_document(&self) -> bool {
        matches!(
            self,
            Self::Spec(_) | Self::SpecInline(_) | Self::SpecValue(_)
        )
    }
}

/// What to do about a tool that does not declare a provided argument, as in `toolwire::Undeclared`.
#[derive(Clone, Copy, PartialEq)]
pub enum Undeclared {
    Warn,
    Error,
    Accept,
    Add,
}

/// The tools to keep or to drop.
pub struct Filter {
    /// Whether the patterns name the tools to keep.
    pub allow: bool,
    /// Ids, names and wildcards.
    pub patterns: Vec<LitStr>,
}

/// `name = value` between a key's parentheses.
pub struct Pair {
    /// An identifier counts as its text.
    pub name: LitStr,
    /// An expression in the module's scope.
    pub value: Expr,
}

/// `key = value`.
pub struct Setting {
    /// The key.
    pub key: Ident,
    /// An expression in the module's scope.
    pub value: Expr,
}

impl Connection {
    /// Parses the attribute's arguments. The error holds every mistake found.
    pub fn parse(arguments: TokenStream, module: &ItemMod) -> syn::Result<Self> {
        let mut mistakes = Mistakes::default();
        let place = module.ident.span();
        if let Err(message) = names::check_connection(&module.ident.unraw().to_string()) {
            mistakes.at(place, message);
        }
        if module.content.is_none() {
            mistakes.at(
                place,
                format!(
                    "a connection's module needs a body: write `mod {} {{}}`",
                    module.ident
                ),
            );
        }
        let entries = keys::entries(arguments)?;
        check_keys(&entries, place, &mut mistakes);
        // A stand-in until the protocol's key is read. Without that key, `check_keys` has already failed.
        let protocol = Protocol::SpecInline(LitStr::new("", place));

        let mut connection = Self {
            protocol,
            filter: None,
            renames: Vec::new(),
            overlays: Vec::new(),
            descriptions: Vec::new(),
            unchecked: Vec::new(),
            stale_overlays: Vec::new(),
            reads: Vec::new(),
            destructive: Vec::new(),
            content: Vec::new(),
            trusted: Vec::new(),
            typed: None,
            has_typed_errors: false,
            formats: Vec::new(),
            unconfined: Vec::new(),
            provided: Vec::new(),
            headers: Vec::new(),
            env: Vec::new(),
            undeclared: None,
            settings: Vec::new(),
        };
        for entry in entries {
            connection
                .take(entry)
                .unwrap_or_else(|error| mistakes.add(error));
        }
        connection.check_values(&mut mistakes);
        mistakes.or(connection)
    }

    /// The value of a key in [`Self::settings`].
    pub fn setting(&self, key: &str) -> Option<&Expr> {
        self.settings
            .iter()
            .find(|setting| setting.key == key)
            .map(|setting| &setting.value)
    }

    /// The position of the first pair of `formats(..)` that has the same type as the one at this position.
    pub fn first_with_same_type(&self, position: usize) -> usize {
        let text = |position: usize| self.formats[position].1.span().source_text();
        (0..position)
            .find(|earlier| text(*earlier).is_some() && text(*earlier) == text(position))
            .unwrap_or(position)
    }

    /// The first entry of `overlay` or `describe(..)`, if there is one.
    pub fn first_correction(&self) -> Option<&LitStr> {
        self.overlays
            .first()
            .or(self.descriptions.first().map(|(tool, _)| tool))
    }

    /// Whether the author allows plain http off loopback.
    pub fn private_network(&self) -> bool {
        self.flag("private_network")
    }

    /// Whether the key is written as `true`.
    pub fn flag(&self, key: &str) -> bool {
        matches!(self.setting(key).and_then(literal), Some(Lit::Bool(flag)) if flag.value)
    }

    /// The URL of the document or server, if it is written as a literal.
    pub fn literal_url(&self) -> Option<LitStr> {
        match &self.protocol {
            Protocol::Spec(path) => {
                Some(path.clone()).filter(|path| endpoint::is_remote(&path.value()))
            }
            Protocol::Url(url) => text(url).ok(),
            _ => None,
        }
    }

    /// The words of `command`, if all are written as literals.
    pub fn literal_command(&self) -> Option<Vec<String>> {
        let Protocol::Command(command) = &self.protocol else {
            return None;
        };
        Some(texts(command).ok()?.iter().map(LitStr::value).collect())
    }

    fn take(&mut self, Entry { key, form }: Entry) -> syn::Result<()> {
        let name = key.to_string();
        let Some((_, role, example)) = KEYS.iter().find(|(known, ..)| *known == name) else {
            return Ok(());
        };
        match (name.as_str(), form) {
            ("spec", Form::Value(value)) => self.protocol = Protocol::Spec(text(&value)?),
            ("spec_inline", Form::Value(value)) => {
                self.protocol = Protocol::SpecInline(text(&value)?)
            }
            ("spec_value", Form::Value(value)) => {
                self.protocol = Protocol::SpecValue(text(&value)?)
            }
            ("url", Form::Value(value)) => self.protocol = Protocol::Url(value),
            ("command", Form::Value(value)) if text(&value).is_err() => {
                self.protocol = Protocol::Command(value)
            }
            ("dynamic", Form::Value(value)) => self.protocol = Protocol::Dynamic(value),
            ("operations" | "tools", Form::Pairs(pairs)) => {
                self.filter = Some(filter(&key, &pairs)?)
            }
            ("rename", Form::Pairs(pairs)) => self.renames = text_pairs(pairs)?,
            ("describe", Form::Pairs(pairs)) => self.descriptions = text_pairs(pairs)?,
            ("overlay", Form::Value(value)) => {
                self.overlays = text(&value)
                    .map(|one| vec![one])
                    .or_else(|_| texts(&value))?
            }
            ("unchecked_bodies", Form::Value(value)) => self.unchecked = texts(&value)?,
            ("provided_arguments", Form::Pairs(pairs)) => self.provided = distinct(pairs)?,
            ("headers", Form::Pairs(pairs)) => self.headers = distinct(pairs)?,
            ("env", Form::Pairs(pairs)) => self.env = distinct(pairs)?,
            ("stale_overlays", Form::Value(value)) => self.stale_overlays = texts(&value)?,
            ("reads", Form::Value(value)) => self.reads = texts(&value)?,
            ("destructive", Form::Value(value)) => self.destructive = texts(&value)?,
            ("content", Form::Value(value)) => self.content = texts(&value)?,
            ("trusted", Form::Value(value)) => self.trusted = texts(&value)?,
            ("typed", Form::Value(value)) => self.typed = Some(texts(&value)?),
            ("typed_errors", Form::Value(value)) => self.has_typed_errors = flag(&value)?,
            ("formats", Form::Pairs(pairs)) => self.formats = type_pairs(pairs)?,
            ("undeclared_arguments", Form::Value(value)) if matches!(*value, Expr::Array(_)) => {
                self.unconfined = texts(&value)?
            }
            ("undeclared_arguments", Form::Value(value)) => {
                self.undeclared = Some(undeclared(&text(&value)?)?)
            }
            (_, Form::Value(value)) if role.is_method() => {
                self.settings.push(Setting { key, value: *value })
            }
            _ => {
                return Err(syn::Error::new(
                    key.span(),
                    format!("write this as `{example}`"),
                ));
            }
        }
        Ok(())
    }

    fn check_values(&self, mistakes: &mut Mistakes) {
        for url in self
            .literal_url()
            .into_iter()
            .chain(self.setting("base_url").and_then(|url| text(url).ok()))
        {
            if let Err(reason) = endpoint::parse(&url.value(), self.private_network()) {
                mistakes.at(url.span(), format!("this URL cannot be used: {reason}"));
            }
        }
        if let Some(flag) = self
            .setting("private_network")
            .filter(|flag| !matches!(literal(flag), Some(Lit::Bool(_))))
        {
            mistakes.at(flag.span(), "expected `true` or `false`");
        }
        if let Some(Ok(description)) = self.setting("description").map(text)
            && description.value().trim().is_empty()
        {
            mistakes.at(
                description.span(),
                "the description is empty: say what the service is for, as the model reads it",
            );
        }
        if let Some((Undeclared::Add, span)) = self.undeclared
            && self.protocol.has_document()
        {
            mistakes.at(
                span,
                r#""add" is for MCP: an operation has no place for an argument that it lacks"#,
            );
        }
        for stale in &self.stale_overlays {
            if !self
                .overlays
                .iter()
                .any(|overlay| overlay.value() == stale.value())
            {
                mistakes.at(stale.span(), "this is not among the files of `overlay`");
            }
        }
        for Pair { name, .. } in &self.headers {
            check_beside_auth(&name.value(), self.setting("auth").is_some())
                .unwrap_or_else(|message| mistakes.at(name.span(), message));
        }
        for (_, description) in self
            .descriptions
            .iter()
            .filter(|(_, text)| text.value().trim().is_empty())
        {
            mistakes.at(
                description.span(),
                "the description is empty: say what the tool does, as the model reads it",
            );
        }
        for (_, name) in &self.renames {
            names::check_tool(&name.value())
                .unwrap_or_else(|message| mistakes.at(name.span(), message));
        }
    }
}

/// Checks that each key is known, is given once, and serves the one protocol.
fn check_keys(entries: &[Entry], module: Span, mistakes: &mut Mistakes) {
    let role = |entry: &Entry| {
        KEYS.iter()
            .find(|(name, ..)| entry.key == name)
            .map(|(_, role, _)| *role)
    };
    let mut protocols = entries.iter().filter_map(|entry| match role(entry)? {
        Role::Protocol(kind) => Some((&entry.key, kind)),
        _ => None,
    });
    let protocol = protocols.next().map(|(first, kind)| {
        for (second, _) in protocols.filter(|(second, _)| *second != first) {
            mistakes.at(
                second.span(),
                format!("`{second}` conflicts with `{first}`: give exactly one of {PROTOCOLS}"),
            );
        }
        kind
    });
    let mut misspelt = Vec::new();
    for (position, entry @ Entry { key, .. }) in entries.iter().enumerate() {
        match (role(entry), protocol) {
            (None, _) => {
                let known = KEYS.iter().map(|(name, ..)| *name);
                misspelt.extend(names::nearest(&key.to_string(), known.clone(), 1));
                mistakes.at(
                    key.span(),
                    format!(
                        "unknown key `{key}`{}",
                        names::suggestion(&key.to_string(), known)
                    ),
                );
            }
            _ if entries[..position]
                .iter()
                .any(|earlier| earlier.key == *key) =>
            {
                mistakes.at(key.span(), format!("`{key}` is given twice"));
            }
            (Some(role), Some(protocol)) if role.is_idle_on(protocol) => {
                let (kind, hint) = match (protocol, key.to_string().as_str()) {
                    (Kind::Dynamic, _) => (
                        "a dynamic connection",
                        ": set it on the connections that the resolver returns",
                    ),
                    (Kind::OpenApi, "tools") => {
                        ("an OpenAPI connection", "; did you mean `operations`?")
                    }
                    (Kind::OpenApi, _) => ("an OpenAPI connection", ""),
                    (_, "operations") => ("an MCP connection", "; did you mean `tools`?"),
                    (Kind::Stdio, "auth" | "headers") => {
                        ("a stdio MCP server", ": pass credentials with `env(..)`")
                    }
                    (Kind::Remote, _) => ("a remote MCP server", ""),
                    _ => ("a stdio MCP server", ""),
                };
                mistakes.at(
                    key.span(),
                    format!("`{key}` does not apply to {kind}{hint}"),
                );
            }
            _ => {}
        }
    }
    if protocol.is_none() {
        mistakes.at(
            module,
            format!("this connection has no protocol: give exactly one of {PROTOCOLS}"),
        );
    }
    let described =
        entries.iter().any(|entry| entry.key == "description") || misspelt.contains(&"description");
    if !described && protocol != Some(Kind::Dynamic) {
        mistakes.at(module, r#"this connection has no description: add `description = "..."`, which the model reads"#);
    }
}

fn undeclared(choice: &LitStr) -> syn::Result<(Undeclared, Span)> {
    let undeclared = match choice.value().as_str() {
        "warn" => Undeclared::Warn,
        "error" => Undeclared::Error,
        "accept" => Undeclared::Accept,
        "add" => Undeclared::Add,
        _ => {
            return Err(syn::Error::new(
                choice.span(),
                r#"expected "warn", "error", "accept", "add" or a list of tools"#,
            ));
        }
    };
    Ok((undeclared, choice.span()))
}

fn filter(key: &Ident, pairs: &[Pair]) -> syn::Result<Filter> {
    let choices = ["allow", "block"];
    if let Some(Pair { name, .. }) = pairs
        .iter()
        .find(|pair| !choices.contains(&pair.name.value().as_str()))
    {
        let hint = names::suggestion(&name.value(), choices);
        return Err(syn::Error::new(
            name.span(),
            format!(
                "`{key}` takes `allow` or `block`, not `{}`{hint}",
                name.value()
            ),
        ));
    }
    match pairs {
        [only] => Ok(Filter {
            allow: only.name.value() == "allow",
            patterns: texts(&only.value)?,
        }),
        [first, second, ..] => {
            let (earlier, later) = (first.name.value(), second.name.value());
            Err(syn::Error::new(
                second.name.span(),
                format!("`{later}` conflicts with `{earlier}`: give exactly one list"),
            ))
        }
        [] => Err(syn::Error::new(
            key.span(),
            format!("`{key}` needs `allow = [..]` or `block = [..]`"),
        )),
    }
}

fn text_pairs(pairs: Vec<Pair>) -> syn::Result<Vec<(LitStr, LitStr)>> {
    distinct(pairs)?
        .into_iter()
        .map(|pair| Ok((pair.name, text(&pair.value)?)))
        .collect()
}

fn type_pairs(pairs: Vec<Pair>) -> syn::Result<Vec<(LitStr, syn::Path)>> {
    let mut types = Vec::new();
    for Pair { name, value } in distinct(pairs)? {
        let Expr::Path(path) = value else {
            let message = "expected the path of a type, such as `uuid::Uuid` or `chrono::DateTime::<chrono::Utc>`";
            return Err(syn::Error::new_spanned(value, message));
        };
        types.push((name, path.path));
    }
    Ok(types)
}

fn flag(expression: &Expr) -> syn::Result<bool> {
    match literal(expression) {
        Some(Lit::Bool(flag)) => Ok(flag.value),
        _ => Err(syn::Error::new_spanned(
            expression,
            "expected `true` or `false`",
        )),
    }
}

fn distinct(pairs: Vec<Pair>) -> syn::Result<Vec<Pair>> {
    let mut seen = std::collections::HashSet::new();
    match pairs.iter().find(|pair| !seen.insert(pair.name.value())) {
        Some(Pair { name, .. }) => Err(syn::Error::new(
            name.span(),
            format!("`{}` is given twice", name.value()),
        )),
        None => Ok(pairs),
    }
}

fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

pub(crate) fn text(expression: &Expr) -> syn::Result<LitStr> {
    match literal(expression) {
        Some(Lit::Str(text)) => Ok(text.clone()),
        _ => Err(syn::Error::new_spanned(
            expression,
            "expected a string literal, as the build reads this value",
        )),
    }
}

fn texts(expression: &Expr) -> syn::Result<Vec<LitStr>> {
    match expression {
        Expr::Array(array) => array.elems.iter().map(text).collect(),
        _ => Err(syn::Error::new_spanned(
            expression,
            r#"expected a list of string literals, such as `["a", "b"]`"#,
        )),
    }
}
