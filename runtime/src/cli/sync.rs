//! `sync`: saves remote documents and tool lists as pins.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use toolwire_build::__private::{self as build, Project};
use toolwire_spec::document::Bundle;
use toolwire_spec::lower::{Lowered, Options};
use toolwire_spec::pin::{self, Pin};
use toolwire_spec::selection::Selection;

use super::pauses::sign_in_everywhere;
use super::terminal::{note, print, printable, tool_count, with_cause};
use crate::{Document, Error, Registry, Result, Session};

const ALL_TOOLS: Options = Options {
    selection: None,
    responses: true,
    errors: false,
};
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
pub async fn sync(
    session: &Session,
    name: Option<&str>,
    options: &SyncOptions,
) -> Result<ExitCode> {
    let names = session.connection_names(name)?;
    if options.waits_for_sign_in {
        sign_in_everywhere(session).await?;
    }
    let mut is_clean = true;
    for name in &names {
        match sync_one(session, name, options).await {
            Ok(was_current) => {
                if options.check && !was_current {
                    is_clean = false;
                }
            }
            Err(error) => {
                is_clean = false;
                note(&format!(
                    "error: {}",
                    with_cause(&error.about_connection(name))
                ));
            }
        }
    }
    Ok(if is_clean {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Whether the pin was up to date.
async fn sync_one(session: &Session, name: &str, options: &SyncOptions) -> Result<bool> {
    let Some(new) = session
        .live_pin(name, options.headers.as_ref(), &mut progress())
        .await?
    else {
        return Ok(true);
    };
    let path = options
        .folder
        .join(pin::FOLDER)
        .join(format!("{name}.json"));
    let old_text = fs::read_to_string(&path).unwrap_or_default();
    let old = Pin::parse(&old_text).ok();
    if old.as_ref() == Some(&new) {
        print(&format!("{name}: up to date"))?;
        return Ok(true);
    }
    let text = new.to_text();
    // The filter and the names follow from the connection's file, as in a build, if it has one.
    let (project, _) = Project::scan(Path::new(""), &options.folder);
    let file = project.connections.iter().find(|file| file.name == name);
    let selection = file.map_or_else(|| session.selection(name), build::selection);
    // An overlay may rename a tool into the filter. If it does not apply, a warning below says so.
    let corrected =
        |text: &str| build::corrected_pin(&project, file?, Pin::parse(text).ok()?, ALL_TOOLS);
    let (old_tools, new_tools) = match (corrected(&old_text), corrected(&text)) {
        (Some(old), Some(new)) => (Some(old), new),
        _ => (old.and_then(|old| lower(old).ok()), lower(new)?),
    };
    let changes = describe_changes(&selection, old_tools, &new_tools, options.check);
    if !options.check {
        replace(&path, &text)
            .map_err(|error| Error::new(format!("cannot write `{}`: {error}", path.display())))?;
    }
    for change in changes {
        print(&printable(&format!("{name}: {change}")))?;
    }
    if let Some(file) = file {
        for warning in build::changed_names(&project, file, &old_text, &text) {
            note(&format!("warning: {warning}"));
        }
    }
    Ok(false)
}

fn describe_changes(
    selection: &Selection,
    old: Option<Lowered>,
    new: &Lowered,
    only_checks: bool,
) -> Vec<String> {
    let Some(old) = old else {
        let start = if only_checks {
            "no pin for its"
        } else {
            "pinned"
        };
        return vec![format!("{start} {}", tool_count(new.tools.len()))];
    };
    let changes = toolwire_spec::drift::lines(selection, &old, new);
    if changes.is_empty() {
        vec!["changed, though no tool did".to_owned()]
    } else {
        changes
    }
}

/// Pulls a document for a connection that flags describe.
pub async fn pull_document(
    document: &Document,
    headers: &HeaderMap,
    private_network: bool,
    timeout: super::Timeout,
) -> Result<()> {
    let session = timeout.apply(Registry::builder().build()?.session(""));
    session
        .pull_document(document, headers, private_network, &mut progress())
        .await
}

fn progress() -> impl FnMut(usize) + Send {
    let mut last = Instant::now();
    move |bytes| {
        if last.elapsed() >= PROGRESS_EVERY {
            last = Instant::now();
            note(&format!(
                "pulling the document: {:.1} MB so far",
                bytes as f64 / 1e6
            ));
        }
    }
}

fn lower(pin: Pin) -> Result<Lowered> {
    match pin {
        Pin::Mcp {
            tools,
            instructions,
        } => {
            let mut lowered = toolwire_spec::mcp::lower("the pin", &tools, ALL_TOOLS);
            lowered.instructions = instructions;
            Ok(lowered)
        }
        Pin::OpenApi { url, documents } => {
            let bundle =
                Bundle::from_pin("the document", &url, documents).map_err(Error::configuration)?;
            toolwire_spec::openapi::lower(&bundle, ALL_TOOLS)
                .map_err(|refusal| Error::configuration(refusal.to_string()))
        }
    }
}

/// Writes beside the file and then renames, so that a failure leaves the old one whole.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let replaced = write_to_disk(&draft, text).and_then(|()| fs::rename(&draft, path));
    if replaced.is_err() {
        let _ = fs::remove_file(&draft);
    }
    replaced
}

fn write_to_disk(path: &Path, text: &str) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
