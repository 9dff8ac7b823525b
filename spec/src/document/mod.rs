//! An OpenAPI document and the documents it refers to, parsed.
//!
//! This crate reads nothing itself. The caller asks a [`Bundle`] what it [`wants`](Bundle::wants), and hands it over.

mod aliases;
mod overlay;
mod parse;
mod repeats;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use serde_json::Value;
use url::Url;

use crate::json::Members;
use crate::lower::{Loss, Options, Warning};
use crate::pin::Pin;
use crate::references::{Budgets, Scope};
use aliases::Aliases;
pub use overlay::Overlay;
use values::Repeats;

/// How many other files a document on disk may refer to.
const MOST_FILES: usize = 20_000;
/// The same for a remote document, where each takes a request.
const MOST_PULLED_FILES: usize = 5_000;
/// Each reference to or within a file comes to hold the file's URL. What a URL has beyond this counts towards the size.
const USUAL_URL: usize = 500;

/// Bounds on a document.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of all its files together.
    pub bytes: usize,
    /// How deep its objects and arrays nest.
    pub nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            bytes: 256 << 20,
            nesting: 128,
        }
    }
}

/// Why a document cannot be used at all.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The file or URL.
    pub file: String,
    /// Line and column, from 1.
    pub place: Option<(usize, usize)>,
    /// What is wrong and what to do.
    pub message: String,
}

impl Refusal {
    /// Fails with the first of the flaws that cost the whole document.
    pub(crate) fn check(flaws: &[Warning]) -> Result<(), Self> {
        match flaws.iter().find(|flaw| flaw.loss == Loss::Document) {
            Some(flaw) => Err(Self {
                file: format!("{}#{}", flaw.file, flaw.pointer),
                place: None,
                message: flaw.message.clone(),
            }),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// A document, and those that it refers to.
pub struct Bundle {
    /// How messages name the first document.
    name: String,
    url: Option<Url>,
    root: Value,
    others: BTreeMap<String, Result<Value, String>>,
    wanted: BTreeSet<Url>,
    limits: Limits,
    /// How many files were handed over after the first.
    files: usize,
    /// The bytes of all files together.
    size: usize,
    aliases: Aliases,
    /// The flaws that were found while parsing.
    warnings: Vec<Warning>,
}

impl Bundle {
    /// Parses the first document. References to other files are relative to `url`, and go nowhere without one.
    pub fn new(
        name: &str,
        url: Option<Url>,
        bytes: &[u8],
        limits: Limits,
    ) -> Result<Self, Refusal> {
        let mut bundle = Self::empty(name, url, limits);
        bundle.size = bytes.len();
        bundle.check()?;
        let root = bundle.parse(name, bytes)?;
        check_is_openapi(&root).map_err(|message| bundle.refusal(message))?;
        bundle.root = bundle.linked(bundle.url.clone(), root);
        Ok(bundle)
    }

    fn empty(name: &str, url: Option<Url>, limits: Limits) -> Self {
        Self {
            name: name.to_owned(),
            url,
            root: Value::Null,
            others: BTreeMap::new(),
            wanted: BTreeSet::new(),
            limits,
            files: 0,
            size: 0,
            aliases: Aliases::default(),
            warnings: Vec::new(),
        }
    }

    fn parse(&mut self, name: &str, bytes: &[u8]) -> Result<Value, Refusal> {
        let parsed = parse::parse(
            name,
            bytes,
            self.limits.nesting,
            Repeats::Report,
            &mut self.aliases,
        )?;
        for pointer in parsed.repeated {
            self.warnings.push(repeats::warning(name, pointer));
        }
        Ok(parsed.value)
    }

    /// The bundle that a pin saved.
    pub fn from_pin(
        name: &str,
        url: &str,
        mut documents: BTreeMap<String, Value>,
    ) -> Result<Self, String> {
        let mut bundle = Self::empty(name, Url::parse(url).ok(), Limits::default());
        bundle.root = documents
            .remove(url)
            .ok_or("it lacks its document; run `toolwire sync` to write it again")?;
        bundle.root.sort_all_objects();
        for (url, mut document) in documents {
            document.sort_all_objects();
            bundle.others.insert(url, Ok(document));
        }
        Ok(bundle)
    }

    /// Corrects the first document, which may then want further files.
    pub fn correct(&mut self, overlay: &Overlay) -> Result<(), Refusal> {
        overlay.apply(&mut self.root)?;
        let root = self.root.take();
        self.root = self.linked(self.url.clone(), root);
        Ok(())
    }

    /// A pin of the documents that were read.
    pub fn into_pin(self) -> Pin {
        let url = self.url.map(String::from).unwrap_or_default();
        let mut documents = BTreeMap::new();
        for (url, document) in self.others {
            if let Ok(document) = document {
                documents.insert(url, document);
            }
        }
        documents.insert(url.clone(), self.root);
        Pin::OpenApi { url, documents }
    }

    /// The next document to read. A local document wants only files, and a pulled one only its own origin.
    /// Past a limit nothing more is wanted, and [`check`](Self::check) fails.
    pub fn wants(&mut self) -> Option<Url> {
        if self.check().is_err() {
            return None;
        }
        self.wanted.pop_first()
    }

    /// How many more bytes the bundle takes.
    pub fn room(&self) -> usize {
        self.limits.bytes.saturating_sub(self.size)
    }

    /// Hands over a wanted document, or why there is none. That costs only the places that refer to it.
    pub fn add(&mut self, url: Url, bytes: Result<Vec<u8>, String>) {
        let name = self.name_of(url.as_str());
        self.size = self.size.saturating_add(bytes.as_ref().map_or(0, Vec::len));
        self.files += 1;
        if self.size > self.limits.bytes {
            return;
        }
        // With this entry, the file's references to itself do not make it wanted again.
        self.others.insert(url.to_string(), Ok(Value::Null));
        let parsed =
            bytes.and_then(|bytes| self.parse(&name, &bytes).map_err(|why| why.to_string()));
        let document = parsed.map(|document| self.linked(Some(url.clone()), document));
        self.others.insert(url.into(), document);
    }

    /// Fails if the files are too large together, or too many. Some are then missing, so the bundle must not be used.
    pub fn check(&self) -> Result<(), Refusal> {
        if self.size > self.limits.bytes {
            let what = if self.files == 0 {
                "the document is"
            } else {
                "the document and its files are"
            };
            let most = self.limits.bytes;
            return Err(self.refusal(format!(
                "{what} past the size limit of {most} bytes; raise the limit to read it"
            )));
        }
        let most = if self.remote_url().is_some() {
            MOST_PULLED_FILES
        } else {
            MOST_FILES
        };
        if self.files + self.wanted.len() > most {
            return Err(self.refusal(format!(
                "the document refers to more than {most} other files; bundle it into fewer"
            )));
        }
        Ok(())
    }

    /// The flaws that were found while parsing, which a pin of the bundle no longer shows.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn refusal(&self, message: String) -> Refusal {
        Refusal {
            file: self.name.clone(),
            place: None,
            message,
        }
    }

    /// The URL that relative servers start from.
    pub(crate) fn remote_url(&self) -> Option<&Url> {
        self.url.as_ref().filter(|url| url.scheme() != "file")
    }

    pub(crate) fn scope(&self, options: Options) -> Scope<'_> {
        let others = self
            .others
            .iter()
            .map(|(url, document)| (url.as_str(), document.as_ref().map_err(String::as_str)));
        let documents = self.others.values().flatten().chain([&self.root]).collect();
        Scope::new(
            &self.root,
            others.collect(),
            Rc::new(Budgets::of(documents, options.responses)),
        )
    }

    /// Every document with the name that messages give it.
    pub(crate) fn documents(&self) -> Vec<(String, &Value)> {
        let mut documents = vec![(self.name.clone(), &self.root)];
        for (url, document) in &self.others {
            if let Ok(document) = document {
                documents.push((self.name_of(url), document));
            }
        }
        documents
    }

    fn name_of(&self, url: &str) -> String {
        if let Some(root) = &self.url
            && let Ok(url) = Url::parse(url)
            && let Some(relative) = root.make_relative(&url)
        {
            return relative;
        }
        url.to_owned()
    }

    /// Rewrites references so that they mean the same from anywhere: `#/...` into the first document, else a full URL.
    fn linked(&mut self, base: Option<Url>, mut document: Value) -> Value {
        let Some(base) = base else { return document };
        let is_root = self.url.as_ref() == Some(&base);
        let mut pending = vec![&mut document];
        while let Some(node) = pending.pop() {
            match node {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    let is_schema = members.get("type").is_some_and(Value::is_string);
                    for (key, child) in members {
                        // A key `$ref` within a sample is data.
                        if is_schema
                            && ["const", "default", "enum", "example"].contains(&key.as_str())
                        {
                            continue;
                        }
                        if key == "discriminator" && child.get("propertyName").is_some() {
                            self.link_mapping(&base, child);
                        } else if child.is_object() || child.is_array() {
                            pending.push(child);
                        } else if let Value::String(reference) = child
                            && key == "$ref"
                            && !(is_root && reference.starts_with('#'))
                        {
                            self.link(&base, reference);
                        }
                    }
                }
                _ => {}
            }
        }
        document
    }

    fn link_mapping(&mut self, base: &Url, discriminator: &mut Value) {
        let Some(Value::Object(mapping)) = discriminator.get_mut("mapping") else {
            return;
        };
        for target in mapping.values_mut() {
            if let Value::String(reference) = target
                && names_a_place(reference)
            {
                self.link(base, reference);
            }
        }
    }

    fn link(&mut self, base: &Url, reference: &mut String) {
        if self.size > self.limits.bytes {
            return;
        }
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let Ok(url) = base.join(file) else { return };
        let own_id = self
            .root
            .text("$self")
            .filter(|id| id.len() <= 4 * USUAL_URL)
            .and_then(|id| base.join(id).ok());
        let reachable = match base.scheme() {
            "file" => url.scheme() == "file" && url.host().is_none(),
            _ => url.origin() == base.origin(),
        };
        if self.url.as_ref() == Some(&url) || own_id.as_ref() == Some(&url) {
            *reference = format!("#{pointer}");
        } else if reachable {
            self.size = self
                .size
                .saturating_add(url.as_str().len().saturating_sub(USUAL_URL));
            *reference = format!("{url}#{pointer}");
            if !self.others.contains_key(url.as_str()) {
                self.wanted.insert(url);
            }
        }
    }
}

/// A discriminator's mapping holds either a schema's name or a reference.
fn names_a_place(target: &str) -> bool {
    target.contains(['#', '/'])
        || [".json", ".yaml", ".yml"]
            .iter()
            .any(|end| target.ends_with(end))
}

fn check_is_openapi(root: &Value) -> Result<(), String> {
    let version = root
        .get("openapi")
        .or(root.get("swagger"))
        .map(|version| version.to_string().replace('"', ""));
    let foreign = |what: &str| {
        Err(format!(
            "this is {what}, not an OpenAPI document: convert it to OpenAPI first"
        ))
    };
    match version {
        Some(version) if matches!(version.split('.').next(), Some("2" | "3")) => Ok(()),
        Some(version) => Err(format!(
            "version {version} is not supported: use Swagger 2.0 or OpenAPI 3.0 to 3.2"
        )),
        None if root["item"].is_array() || root["collection"]["item"].is_array() => {
            foreign("a Postman collection")
        }
        None if root.get("asyncapi").is_some() => foreign("an AsyncAPI document"),
        None if root.get("swaggerVersion").is_some() => foreign("a Swagger 1 document"),
        None => Err(
            "this is not an OpenAPI document: it has no `openapi` or `swagger` version at the top"
                .to_owned(),
        ),
    }
}
