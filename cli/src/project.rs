//! `check` and `sync`, which work on the project in the current folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use toolwire::__private::cli::{SyncOptions, sync};
use toolwire::{Connection, Document, Error, Registry, Result};
use toolwire_build::__private::syntax::Protocol;
use toolwire_build::__private::{self as build, ConnectionFile, Project};
use toolwire_spec::names::suggestion;

use crate::flags::Access;
use crate::uncommitted;

/// How many folders below a workspace's root packages are looked for.
const DEEPEST_PACKAGE: usize = 5;

#[derive(Args)]
pub struct Location {
    /// The folder of the connection files, from the package's root
    #[arg(long, default_value = "agent/connections")]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct Check {
    /// Prints a draft of this connection's labels for guarded approvals, or of each one's, as an overlay
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    labels: Option<String>,
    #[command(flatten)]
    location: Location,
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

    /// The packages that have connections: this one, or at a workspace's root each one below it.
    fn packages(&self) -> Result<Vec<PathBuf>> {
        let root = self.package()?;
        let manifest = std::fs::read_to_string(root.join("Cargo.toml"))?;
        if !manifest.lines().any(|line| {
            line.trim_start_matches('\u{feff}')
                .trim()
                .starts_with("[workspace")
        }) {
            return Ok(vec![root]);
        }
        let mut packages = Vec::new();
        self.find_packages(&root, DEEPEST_PACKAGE, &mut packages)?;
        packages.sort();
        if packages.is_empty() {
            return Err(Error::new(format!(
                "no package of this workspace has a folder `{}`",
                self.folder.display()
            )));
        }
        Ok(packages)
    }

    fn find_packages(
        &self,
        folder: &Path,
        levels: usize,
        packages: &mut Vec<PathBuf>,
    ) -> Result<()> {
        if folder.join("Cargo.toml").is_file() && folder.join(&self.folder).is_dir() {
            packages.push(folder.to_owned());
        }
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_passed_over =
                name.starts_with('.') || ["target", "node_modules"].contains(&name.as_str());
            if levels > 0 && entry.file_type()?.is_dir() && !is_passed_over {
                self.find_packages(&entry.path(), levels - 1, packages)?;
            }
        }
        Ok(())
    }
}

impl Check {
    pub fn run(&self) -> Result<ExitCode> {
        let (project, mut report) = build::check(&self.location.package()?, &self.location.folder);
        report.warnings.extend(uncommitted::changed_names(&project));
        for warning in &report.warnings {
            eprintln!("warning: {warning}");
        }
        eprint!("{}", report.render_errors());
        if let Some(name) = &self.labels {
            print_labels(&project, name)?;
        } else {
            for note in &report.notes {
                println!("{note}");
            }
            println!(
                "connections: {}, errors: {}, warnings: {}",
                project.connections.len(),
                report.errors.len(),
                report.warnings.len()
            );
        }
        Ok(if report.errors.is_empty() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// An empty `name` stands for all connections, whose drafts are then YAML documents of their own.
fn print_labels(project: &Project, name: &str) -> Result<()> {
    if !name.is_empty() {
        check_name(std::slice::from_ref(project), name)?;
    }
    let mut drafts = Vec::new();
    for file in project
        .connections
        .iter()
        .filter(|file| name.is_empty() || file.name == name)
    {
        match build::draft_labels(project, file) {
            Some(draft) => drafts.push(draft),
            None => eprintln!(
                "warning: {}: its tools are not known to the build, so it has no draft",
                file.name
            ),
        }
    }
    println!("{}", drafts.join("\n---\n"));
    Ok(())
}

fn check_name(projects: &[Project], name: &str) -> Result<()> {
    let names = || {
        projects
            .iter()
            .flat_map(|project| &project.connections)
            .map(|file| file.name.as_str())
    };
    if names().any(|known| known == name) {
        return Ok(());
    }
    Err(Error::new(format!(
        "there is no connection `{name}`{}",
        suggestion(name, names())
    )))
}

impl Sync {
    pub async fn run(&self) -> Result<ExitCode> {
        let packages = self.location.packages()?;
        if self.name.is_none() && self.access.has_credential() {
            return Err(Error::new(
                "a credential is for one server: name the connection, as in `toolwire sync NAME`",
            ));
        }
        let root = self.location.package()?;
        let mut projects = Vec::new();
        let mut code = ExitCode::SUCCESS;
        for package in &packages {
            let (project, report) = Project::scan(package, &self.location.folder);
            eprint!("{}", report.render_errors());
            if report.errors.is_empty() {
                projects.push(project);
            } else {
                code = ExitCode::FAILURE;
            }
        }
        if let Some(name) = &self.name
            && code == ExitCode::SUCCESS
        {
            check_name(&projects, name)?;
            projects.retain(|project| project.connections.iter().any(|file| file.name == *name));
            if projects.len() > 1 && (self.access.has_credential() || self.url.is_some()) {
                return Err(Error::new(format!(
                    "several packages have a connection `{name}`; run this inside the one that is meant"
                )));
            }
        }
        for project in &projects {
            if packages != [root.clone()] {
                println!(
                    "in {}:",
                    project
                        .folder
                        .strip_prefix(&root)
                        .unwrap_or(&project.folder)
                        .display()
                );
            }
            if sync_project(
                project,
                self.name.as_deref(),
                self.url.as_deref(),
                self.check,
                &self.access,
            )
            .await?
                != ExitCode::SUCCESS
            {
                code = ExitCode::FAILURE;
            }
        }
        Ok(code)
    }
}

pub async fn sync_project(
    project: &Project,
    name: Option<&str>,
    url: Option<&str>,
    check: bool,
    access: &Access,
) -> Result<ExitCode> {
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
                    "error: connection `{}`: it cannot be reached from here, as its file computes the server or its environment; give --url, or run `sync` from the agent's own binary",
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
            .private_network(file.connection.private_network())
            .resources(file.connection.flag("resources"));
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
