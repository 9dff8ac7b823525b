//! One tool as data: what the model reads, and how a call becomes a request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::effect::Effect;
use crate::page_plan::Paging;

/// The input that holds the request body.
pub const BODY: &str = "body";
/// The input that chooses the type of the response, where an operation offers several.
pub const ACCEPT: &str = "Accept";

/// The input that chooses the type of a JSON body, where an operation offers several.
pub const CONTENT_TYPE: &str = "Content-Type";

/// A place in a tool's input: a top-level name, then any names within it.
pub type InputPath = Vec<String>;

/// One tool of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// What the model reads.
    pub description: String,
    /// The input schema. Its references point into the table's shared definitions.
    pub schema: Value,
    /// MCP's tool annotations; made from the method for an operation.
    pub annotations: Value,
    /// Whether it is a POST whose name says that it only reads. That is a guess, which lifts no approval.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_named_as_read: bool,
    /// Whether its document states that it does more than read. No pattern of its connection's undoes that.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_stated_to_write: bool,
    /// What its document says for guarded approvals.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// Where a call goes.
    pub target: Target,
}

/// What an author says of the texts that go into a tool and come out of it. Each label is a path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    /// The inputs that say what is written, and not where or to whom.
    pub content: Vec<String>,
    /// The fields of the result that no outsider writes.
    pub trusted: Vec<String>,
}

impl Labels {
    /// Whether there is no label.
    pub fn is_empty(&self) -> bool {
        self.content.is_empty() && self.trusted.is_empty()
    }
}

/// Where a call goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// To an OpenAPI operation.
    Http(Box<Plan>),
    /// To a tool of an MCP server, or to a local function.
    Named {
        /// The name that the other side knows.
        name: String,
        /// A digest of the description and schemas as listed, to notice drift.
        fingerprint: String,
        /// Its name for people.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        /// The schema of its structured content as listed, as JSON text.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output_schema: Option<String>,
    },
}

impl Definition {
    /// What it does to its service.
    pub fn effect(&self) -> Effect {
        Effect::of(&self.annotations)
    }

    /// Whether it is known or guessed to read.
    pub fn may_be_a_read(&self) -> bool {
        self.is_named_as_read || self.effect() == Effect::Read
    }

    /// Takes the author's word for its effect.
    pub fn state_effect(&mut self, effect: Effect) {
        if effect == Effect::Read && self.is_stated_to_write {
            return;
        }
        effect.write_into(&mut self.annotations);
        self.is_named_as_read = false;
        let Target::Http(plan) = &mut self.target else {
            return;
        };
        let mut paging = plan.paging.take().or(plan.paging_if_read.take());
        if let Some(paging) = &mut paging {
            paging.is_presumed_read = false;
        }
        match effect {
            Effect::Read => plan.paging = paging,
            _ => plan.paging_if_read = paging,
        }
    }

    /// Whether its document shows that it has pages.
    pub fn is_shown_to_page(&self) -> bool {
        self.plan()
            .and_then(|plan| plan.paging.as_ref())
            .is_some_and(|paging| paging.is_shown)
    }

    /// The request plan, if this is an OpenAPI operation.
    pub fn plan(&self) -> Option<&Plan> {
        match &self.target {
            Target::Http(plan) => Some(plan),
            Target::Named { .. } => None,
        }
    }
}

/// How an operation's inputs become a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// In upper case.
    pub method: String,
    /// The path key as the document has it, with any query or fragment.
    pub path: String,
    /// The first usable server: https or loopback if there is one, else plain http.
    pub server: Option<String>,
    /// In the document's order.
    pub parameters: Vec<Parameter>,
    /// The request body.
    pub body: Option<Body>,
    /// The bodies that are sent in its place for certain values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_bodies: Vec<(When, Body)>,
    /// The types that the input [`CONTENT_TYPE`] chooses among. Empty if there is no choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub content_types: Vec<String>,
    /// The inputs that a caller need not give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub auto_filled: Vec<(InputPath, AutoFilled)>,
    /// Set if the operation only reads, so that it may be sent again for further pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paging: Option<Paging>,
    /// How it would page if the author stated that it only reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paging_if_read: Option<Paging>,
    /// Where the token may go, best first.
    pub credentials: Vec<Placement>,
    /// The `Accept` header.
    pub accept: Option<String>,
    /// Response headers that the document declares, in lower case.
    pub response_headers: Vec<String>,
}

impl Plan {
    /// The path template and the query written into the path key. A fragment is dropped.
    pub fn template(&self) -> (&str, &str) {
        split_path_key(&self.path)
    }

    /// How this value of the body is sent.
    pub fn body_for(&self, value: &Value) -> Option<&Body> {
        let other = self
            .other_bodies
            .iter()
            .find(|(when, body)| when.holds(body, value));
        other.map(|(_, body)| body).or(self.body.as_ref())
    }

    /// Whether an object is sent as a plain merge patch, which replaces each list whole.
    pub fn is_merge_patch(&self) -> bool {
        let body = self.body_for(&serde_json::json!({}));
        body.is_some_and(|body| essence(&body.media_type) == "application/merge-patch+json")
    }

    /// Where the token goes. Of an API that wants two keys, the app sets one among its own `headers`.
    pub fn credential(&self, headers: &[String]) -> &Placement {
        let is_set = |placement: &&Placement| match placement {
            Placement::Key(Location::Header, name) => {
                headers.iter().any(|own| own.eq_ignore_ascii_case(name))
            }
            _ => false,
        };
        self.credentials
            .iter()
            .min_by_key(is_set)
            .unwrap_or(&Placement::Bearer)
    }
}

/// Why a caller need not give an input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AutoFilled {
    /// It has this value unless it is given.
    Default(Value),
    /// It can only have this value, and so is not shown.
    Constant(Value),
    /// It repeats the credential. If the connection has one, it is neither shown nor required.
    RepeatsToken,
    /// It is of too little use to be shown.
    Rare,
    /// It is an idempotency key, which toolwire makes unless one is given.
    IdempotencyKey,
}

/// The values for which another body is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum When {
    /// An object that has a file in one of the body's fields. In the fields that are named here, text is no file.
    HoldsFile(Vec<String>),
    /// A file and nothing else.
    File,
    /// Any list.
    List,
    /// Any object.
    Object,
}

impl When {
    fn holds(&self, body: &Body, value: &Value) -> bool {
        match self {
            Self::HoldsFile(takes_text) => body.fields.iter().any(|(name, field)| {
                let given = value[name]
                    .as_array()
                    .map_or(std::slice::from_ref(&value[name]), Vec::as_slice);
                given.iter().any(|item| {
                    field.is_file(item) && (is_encoded_file(item) || !takes_text.contains(name))
                })
            }),
            Self::File => is_encoded_file(value),
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
        }
    }
}

/// Whether the value is `{base64, filename?, contentType?}`.
fn is_encoded_file(value: &Value) -> bool {
    let is_known = |key: &String| ["base64", "contentType", "filename"].contains(&key.as_str());
    value["base64"].is_string()
        && value
            .as_object()
            .is_some_and(|members| members.keys().all(is_known))
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}

/// See [`Plan::template`].
pub fn split_path_key(key: &str) -> (&str, &str) {
    let without_fragment = key.split('#').next().unwrap_or_default();
    without_fragment
        .split_once('?')
        .unwrap_or((without_fragment, ""))
}

/// A stretch of a path template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// Sent as it stands.
    Literal(&'a str),
    /// The name between braces.
    Placeholder(&'a str),
}

/// Splits a template at its placeholders.
pub fn pieces(mut template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, name, rest)) = next_placeholder(template) {
        pieces.extend([Piece::Literal(before), Piece::Placeholder(name)]);
        template = rest;
    }
    pieces.push(Piece::Literal(template));
    pieces
}

/// The text before the template's first placeholder, its name, and the text after it.
pub fn next_placeholder(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once('{')?;
    let (name, after) = rest.split_once('}')?;
    Some((before, name, after))
}

/// One path, query, header or cookie parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name among the tool's inputs.
    pub input: String,
    /// Its name on the wire.
    pub name: String,
    /// Where it goes.
    pub location: Location,
    /// How its value is written.
    pub encoding: Encoding,
    /// For a whole query string, its fields that differ from the default.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Field>,
    /// Whether its value may span segments of the path, and so keeps its slashes.
    #[serde(default, skip_serializing_if = "is_false")]
    pub spans: bool,
}

impl Parameter {
    /// A parameter whose input has its own name.
    pub fn new(name: &str, location: Location, encoding: Encoding) -> Self {
        Self {
            input: name.to_owned(),
            name: name.to_owned(),
            location,
            encoding,
            fields: BTreeMap::new(),
            spans: false,
        }
    }
}

/// Where a parameter goes. On a clash of names, the earlier one keeps the plain name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Location {
    /// Into a placeholder.
    Path,
    /// Into named pairs of the query.
    Query,
    /// Into the query as a whole, with no name.
    QueryString,
    /// Into a header.
    Header,
    /// Into the `Cookie` header.
    Cookie,
}

/// How a value is written as text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    /// OpenAPI's `style`, or what `content` or `collectionFormat` comes to.
    pub style: Style,
    /// OpenAPI's `explode`.
    pub explode: bool,
    /// OpenAPI's `allowReserved`.
    pub allow_reserved: bool,
    /// What joins the items of an array within an array, if it is not a comma.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inner: Option<char>,
}

/// See [`Encoding::style`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Style {
    /// Items joined by this character: `form`, `simple`, `spaceDelimited`, `pipeDelimited` and Swagger's formats.
    Delimited(char),
    /// `.a.b`
    Label,
    /// `;name=a,b`
    Matrix,
    /// `name[a][0]=b`
    DeepObject,
    /// Like `form`, but not percent-encoded.
    Cookie,
    /// The whole value as JSON text.
    Json,
}

/// The request body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// The `Content-Type` header.
    pub media_type: String,
    /// How the value is written.
    pub kind: BodyKind,
    /// Form and multipart fields that differ from the default.
    pub fields: BTreeMap<String, Field>,
    /// Whether the multipart fields that are not in `fields` hold files.
    pub others_are_files: bool,
    /// For a file, every media type that the document offers. The file's own is sent if it is among them.
    pub offered: Vec<String>,
}

/// See [`Body::kind`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum BodyKind {
    /// JSON.
    Json,
    /// `application/x-www-form-urlencoded`.
    Form,
    /// `multipart/*`.
    Multipart,
    /// Text or a file, sent as it is.
    Raw,
    /// A list, with each item as one line of JSON.
    Lines,
}

impl BodyKind {
    /// Whether the body is made of named fields.
    pub fn is_form(self) -> bool {
        matches!(self, Self::Form | Self::Multipart)
    }
}

/// One field of a form or multipart body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Set when the document gives a style, which then takes the place of the content type.
    pub encoding: Option<Encoding>,
    /// The content type that the document gives.
    pub content_type: Option<String>,
    /// Whether the field holds files. If it is `mixed`, whether text is one.
    pub file: bool,
    /// Whether it holds either a file or another kind of value.
    #[serde(default, skip_serializing_if = "is_false")]
    pub mixed: bool,
}

impl Field {
    /// Whether this value of the field, or this item of its list, is a file.
    pub fn is_file(&self, item: &Value) -> bool {
        if self.mixed {
            is_encoded_file(item) || (self.file && item.is_string())
        } else {
            self.file && !item.is_null()
        }
    }
}

/// Where a token goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Placement {
    /// `Authorization: Bearer`.
    Bearer,
    /// `Authorization: Basic`.
    Basic,
    /// An API key in the header, query parameter or cookie of this name.
    Key(Location, String),
}

/// A media type without its parameters, in lower case.
pub fn essence(media_type: &str) -> String {
    media_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

/// Whether an [`essence`] names JSON.
pub fn is_json(essence: &str) -> bool {
    essence.ends_with("/json")
        || essence.ends_with("+json")
        || essence.ends_with("/x-json")
        || is_amazon_json(essence)
}

/// AWS services version their JSON in the subtype: `application/x-amz-json-1.1`.
fn is_amazon_json(essence: &str) -> bool {
    essence.starts_with("application/x-amz-json")
}

/// Whether an [`essence`] names text.
pub fn is_text(essence: &str) -> bool {
    const MARKS: [&str; 10] = [
        "xml",
        "yaml",
        "json",
        "jsonl",
        "ndjson",
        "javascript",
        "graphql",
        "sql",
        "csv",
        "urlencoded",
    ];
    essence.starts_with("text/")
        || essence
            .rsplit(['/', '+', '-'])
            .next()
            .is_some_and(|last| MARKS.contains(&last))
}
