//! `sync`: saves remote documents and tool lists as pins.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use toolwire_spec::definition::Placement;
use toolwire_spec::document::Bundle;
use toolwire_spec::lower::{Lowered, Options};
use toolwire_spec::pin::{self, Pin};
use url::Url;

use super::pauses::sign_in_everywhere;
use super::verbs::{counted, note, print};
use crate::auth::Credential;
use crate::connection::{self, Bound, Kind};
use crate::net::Reach;
use crate::util::lock;
use crate::{Context, Document, Error, Registry, Result, Session, mcp, model};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// How to sync.
pub struct SyncOptions {
    /// The folder of the connection files.
    pub folder: PathBuf,
    /// Whether only to compare.
    pub check: bool,
    /// Headers for a document's server. Without them it gets the connection's own, if it is the API's server too.
    pub headers: Option<HeaderMap>,
    /// Whether this process takes sign-in callbacks.
    pub waits_for_sign_in: bool,
}

/// Syncs the named connection, or all. One that fails leaves its pin as it was, and does not stop the others.
pub async fn sync(session: &Session, name: Option<&str>, options: &SyncOptions) -> Result<ExitCode> {
    let connections = &session.registry.0.connections;
    if let Some(name) = name.filter(|name| !connections.contains_key(*name)) {
        return Err(model::unknown_connection(name, connections));
    }
    if options.waits_for_sign_in {
        sign_in_everywhere(session).await?;
    }
    let mut is_clean = true;
    for bound in connections.values().filter(|bound| name.is_none_or(|name| name == bound.name())) {
        let context = Context::new(session, Default::default()).on(bound);
        match sync_one(&context, bound, options).await {
            Ok(is_current) => is_clean &= is_current || !options.check,
            Err(error) => {
                is_clean = false;
                note(&format!("error: {}", bound.blame(lock(&context.call.mask).error(error))));
            }
        }
    }
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether the pin was up to date.
async fn sync_one(context: &Context, bound: &Bound, options: &SyncOptions) -> Result<bool> {
    let name = bound.name();
    let url = match &bound.settings.kind {
        Kind::Compiled(_, url) => *url,
        Kind::Document(document) => document.url_text(),
        _ => None,
    };
    let new = match (&bound.settings.kind, url) {
        (Kind::Mcp(_), _) => Pin::mcp(mcp::listed(context, bound).await?.tools.as_array().cloned().unwrap_or_default()),
        (_, Some(url)) => {
            let headers = match &options.headers {
                Some(headers) => headers.clone(),
                None => own_headers(context, bound, url).await?,
            };
            pull(context, bound.reach, url, &headers).await?.into_pin()
        }
        _ => return Ok(true),
    };
    let path = options.folder.join(pin::FOLDER).join(format!("{name}.json"));
    let old = fs::read_to_string(&path).ok().and_then(|text| Pin::parse(&text).ok());
    if old.as_ref() == Some(&new) {
        return print(&format!("{name}: up to date")).map(|()| true);
    }
    let (text, lowered) = (new.to_text(), lower(new)?);
    let lines = match old.and_then(|old| lower(old).ok()) {
        Some(old) => Some(pin::drift(name, &old, &lowered))
            .filter(|changes| !changes.is_empty())
            .unwrap_or(vec!["changed, though no tool did".to_owned()]),
        None => {
            vec![format!(
                "{} {}",
                if options.check { "no pin for its" } else { "pinned" },
                counted(lowered.tools.len())
            )]
        }
    };
    if !options.check {
        replace(&path, &text).map_err(|error| Error::new(format!("cannot write `{}`: {error}", path.display())))?;
    }
    lines.iter().try_for_each(|line| print(&format!("{name}: {line}"))).map(|()| false)
}

/// The API's credential goes to the document's server only if that is the API's.
async fn own_headers(context: &Context, bound: &Bound, document: &str) -> Result<HeaderMap> {
    let mut url = bound.reach.parse(document, "the document's URL")?;
    let first = match &bound.settings.kind {
        Kind::Compiled(catalog, _) => catalog.entry(0).ok().and_then(|entry| entry.definition.plan().cloned()),
        _ => None,
    };
    let api = bound.endpoint.clone().or_else(|| Url::parse(first.as_ref()?.server.as_ref()?).ok());
    if api.is_none_or(|api| api.origin() != url.origin()) {
        return Ok(HeaderMap::new());
    }
    let mut headers = bound.headers(context).await?;
    Credential::get(context).await?.apply(
        context,
        &first.map_or(Placement::Bearer, |plan| plan.credential(&bound.header_names()).clone()),
        &mut url,
        &mut headers,
    )?;
    Ok(headers)
}

/// Pulls a document for a connection that flags describe.
pub async fn pull_document(url: &str, headers: &HeaderMap, private_network: bool) -> Result<Document> {
    let context = Context::new(&Registry::builder().build()?.session(""), Default::default());
    Document::pulled(
        url,
        &pull(&context, if private_network { Reach::Private } else { Reach::Secure }, url, headers).await?,
    )
}

async fn pull(context: &Context, reach: Reach, url: &str, headers: &HeaderMap) -> Result<Bundle> {
    let mut last = Instant::now();
    let mut progress = |bytes: usize| {
        if last.elapsed() >= PROGRESS_EVERY {
            last = Instant::now();
            note(&format!("pulling the document: {:.1} MB so far", bytes as f64 / 1e6));
        }
    };
    connection::pull(context, reach, url, headers, &mut progress).await
}

fn lower(pin: Pin) -> Result<Lowered> {
    let options = Options { selection: None, responses: true };
    match pin {
        Pin::Mcp { tools } => Ok(toolwire_spec::mcp::lower("the pin", &tools, options)),
        Pin::OpenApi { url, documents } => {
            let bundle = Bundle::from_pin("the document", &url, documents).map_err(Error::configuration)?;
            toolwire_spec::openapi::lower(&bundle, options).map_err(|refusal| Error::configuration(refusal.to_string()))
        }
    }
}

/// Writes beside the file and then renames, so that a failure leaves the old one whole.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let written =
        fs::File::create(&draft).and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()));
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
