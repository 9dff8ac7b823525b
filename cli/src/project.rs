//! `check` and `sync`, which work on the project in the current folder.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use toolwire::__private::cli::{SyncOptions, sync};
use toolwire::{Connection, Document, Error, Registry, Result};
use toolwire_build::__private::syntax::Protocol;
use toolwire_build::__private::{ConnectionFile, Project};
use toolwire_spec::names::suggestion;

use crate::flags::Access;
use crate::uncommitted;

#[derive(Args)]
pub struct Location {
    /// The folder of the connection files, from the package's root
    #[arg(long, default_value = "agent/connections")]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct Sync {
    /// Only this connection
    name: Option<String>,
    /// Writes nothing, and exits with 1 if a pin is out of date
    #[arg(long)]
    check: bool,
    /// The MCP server's URL, where the connection file computes it
    #[arg(long, value_name = "MCP_URL", requires = "name")]
    url: Option<String>,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    location: Location,
}

impl Location {
    /// The nearest folder with a `Cargo.toml`, from the current one up.
    pub fn package(&self) -> Result<PathBuf> {
        let current = std::env::current_dir()?;
        let package = current
            .ancestors()
            .find(|folder| folder.join("Cargo.toml").is_file());
        package.map(PathBuf::from).ok_or_else(|| {
            Error::new("there is no Cargo.toml in this folder or above it; run this inside the agent's package")
        })
    }

    pub fn check(&self) -> Result<ExitCode> {
        let (project, mut report) =
            toolwire_build::__private::check(&self.package()?, &self.folder);
        report.warnings.extend(uncommitted::changed_names(&project));
        report
            .warnings
            .iter()
            .for_each(|warning| eprintln!("warning: {warning}"));
        eprint!("{}", report.render_errors());
        report.notes.iter().for_each(|note| println!("{note}"));
        println!(
            "connections: {}, errors: {}, warnings: {}",
            project.connections.len(),
            report.errors.len(),
            report.warnings.len()
        );
        Ok(if report.errors.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

impl Sync {
    pub async fn run(&self) -> Result<ExitCode> {
        if self.name.is_none() && self.access.has_credential() {
            return Err(Error::new(
                "a credential is for one server: name the connection, as in `toolwire sync NAME`",
            ));
        }
        sync_project(
            &self.location,
            self.name.as_deref(),
            self.url.as_deref(),
            self.check,
            &self.access,
        )
        .await
    }
}

pub async fn sync_project(
    location: &Location,
    name: Option<&str>,
    url: Option<&str>,
    check: bool,
    access: &Access,
) -> Result<ExitCode> {
    let (project, report) = Project::scan(&location.package()?, &location.folder);
    if !report.errors.is_empty() {
        eprint!("{}", report.render_errors());
        return Ok(ExitCode::FAILURE);
    }
    let names = || project.connections.iter().map(|file| file.name.as_str());
    if let Some(name) = name.filter(|name| !names().any(|known| known == *name)) {
        return Err(Error::new(format!(
            "there is no connection `{name}`{}",
            suggestion(name, names())
        )));
    }
    let options = SyncOptions {
        folder: project.folder.clone(),
        check,
        headers: Some(access.document_headers()?),
        waits_for_sign_in: false,
    };
    let mut code = ExitCode::SUCCESS;
    for file in project
        .connections
        .iter()
        .filter(|file| name.is_none_or(|name| name == file.name))
    {
        let is_document = matches!(file.connection.protocol, Protocol::Spec(_));
        let Some(connection) = remote(file, url) else {
            if matches!(
                file.connection.protocol,
                Protocol::Url(_) | Protocol::Command(_)
            ) {
                eprintln!(
                    "error: connection `{}`: its file computes the server; give --url, or run `sync` from the agent's own binary",
                    file.name
                );
                code = ExitCode::FAILURE;
            } else {
                println!("{}: nothing to pin", file.name);
            }
            continue;
        };
        let connection = connection
            .description("To be pinned.")
            .private_network(file.connection.private_network());
        let session = access
            .session(Registry::builder().connection(&file.name, access.apply(connection)))
            .await?;
        let options = SyncOptions {
            folder: options.folder.clone(),
            headers: options.headers.clone(),
            waits_for_sign_in: access.oauth && !is_document,
            ..options
        };
        if sync(&session, None, &options).await? != ExitCode::SUCCESS {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

/// The connection as far as it can be known without running the project's code.
fn remote(file: &ConnectionFile, url: Option<&str>) -> Option<Connection> {
    let declared = &file.connection;
    let written = declared.literal_url().map(|url| url.value());
    match (&declared.protocol, url) {
        (Protocol::Spec(_), _) => Some(Connection::openapi(Document::url(written?))),
        (Protocol::Url(_) | Protocol::Command(_), Some(url)) => Some(Connection::mcp(url)),
        (Protocol::Url(_), None) => Some(Connection::mcp(written?)),
        (Protocol::Command(_), None) if declared.env.is_empty() => {
            Some(Connection::command(declared.literal_command()?))
        }
        _ => None,
    }
}
