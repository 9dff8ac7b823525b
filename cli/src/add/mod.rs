//! `add`: writes a connection file.

mod from_servers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use toolwire::{Connection, Document, Error, Registry, Result};
use toolwire_build::__private::syntax::identifiers;
use toolwire_build::__private::{self as build, Project};
use toolwire_spec::{endpoint, names};

use crate::flags::Access;
use crate::project::{Location, sync_project};

/// A document with more operations than this gets no types until its author lists some.
const LARGE: usize = 100;

#[derive(Args)]
#[command(group(ArgGroup::new("protocol").required(true).args(["spec", "url", "from"])))]
pub struct Add {
    /// The connection's name, which starts each tool's
    #[arg(required_unless_present = "from")]
    name: Option<String>,
    /// An OpenAPI document. A URL is pulled and pinned
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// Sends requests here, and not to the document's server
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    base_url: Option<String>,
    /// An MCP server. `toolwire sync` pins its tools
    #[arg(long, value_name = "MCP_URL")]
    url: Option<String>,
    /// Adds each server of a file with `mcpServers`, such as .mcp.json. No secret is copied
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "base_url", "description", "Access"])]
    from: Option<PathBuf>,
    /// What the service is for; the model reads it
    #[arg(long)]
    description: Option<String>,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    location: Location,
}

impl Add {
    pub async fn run(&self) -> Result<ExitCode> {
        let package = self.location.package()?;
        let code = match (&self.from, &self.name) {
            (Some(file), _) => from_servers::add_all(file, &self.location)?,
            (None, name) => {
                let code = self
                    .add_one(name.as_deref().unwrap_or_default(), &package)
                    .await?;
                if code != ExitCode::SUCCESS {
                    return Ok(code);
                }
                code
            }
        };
        let script = package.join("build.rs");
        if !script.exists() {
            fs::write(&script, self.build_script()).map_err(|error| unwritable(&script, error))?;
            println!("wrote build.rs");
        }
        self.print_next_steps(&package);
        Ok(code)
    }

    async fn add_one(&self, name: &str, package: &Path) -> Result<ExitCode> {
        let pulled = self.spec.as_ref().filter(|spec| endpoint::is_remote(spec));
        for url in [pulled, self.url.as_ref(), self.base_url.as_ref()]
            .into_iter()
            .flatten()
        {
            endpoint::parse(url, self.access.private_network)
                .map_err(|reason| Error::new(format!("a URL cannot be used: {reason}")))?;
        }
        let file = NewFile::new(name, &self.location)?;
        let mut keys = vec![self.protocol(name, &package.join(&self.location.folder))?];
        let description = self
            .description
            .clone()
            .unwrap_or_else(|| format!("The {name} service."));
        keys.push(format!("description = {description:?}"));
        keys.extend(
            self.base_url
                .iter()
                .map(|url| format!("base_url = {url:?}")),
        );
        keys.extend(self.access_keys());
        let filter = if self.spec.is_some() {
            "operations"
        } else {
            "tools"
        };
        file.write(&keys, filter, &[])?;

        if pulled.is_some() {
            let (project, _) = Project::scan(package, &self.location.folder);
            let synced = sync_project(
                &project,
                Some(name),
                None,
                false,
                &self.access.for_document(),
            )
            .await;
            if synced.as_ref().ok() != Some(&ExitCode::SUCCESS) {
                fs::remove_file(&file.path).map_err(|error| unwritable(&file.path, error))?;
                return synced;
            }
        }
        file.write(&keys, filter, &self.advice(name, package))?;
        file.announce();
        Ok(ExitCode::SUCCESS)
    }

    fn protocol(&self, name: &str, folder: &Path) -> Result<String> {
        let Some(spec) = &self.spec else {
            return Ok(format!(
                "url = {:?}",
                self.url.as_deref().unwrap_or_default()
            ));
        };
        if endpoint::is_remote(spec) {
            return Ok(format!("spec = {spec:?}"));
        }
        // A document that cannot be read is refused before any file is written.
        let connection = Connection::openapi(Document::file(spec)).description("To be added.");
        Registry::builder().connection(name, connection).build()?;
        Ok(format!(
            "spec = {:?}",
            relative(&Path::new(spec).canonicalize()?, &folder.canonicalize()?)
        ))
    }

    fn access_keys(&self) -> Vec<String> {
        let access = &self.access;
        let mut keys = Vec::new();
        if let Some(variable) = &access.token_env {
            let prefix = access
                .token_prefix
                .as_ref()
                .map(|prefix| format!(".prefix({prefix:?})"));
            keys.push(format!(
                "auth = toolwire::Auth::env({variable:?}){}",
                prefix.unwrap_or_default()
            ));
        }
        if access.oauth {
            keys.push("auth = toolwire::Auth::mcp_oauth()".to_owned());
        }
        let mut headers = Vec::new();
        for (name, value) in &access.header {
            headers.push(format!("{name:?} = {value:?}"));
        }
        for (name, variable) in &access.header_env {
            headers.push(format!("{name:?} = toolwire::Secret::env({variable:?})"));
        }
        if !headers.is_empty() {
            keys.push(format!("headers({})", headers.join(", ")));
        }
        if access.private_network {
            keys.push("private_network = true".to_owned());
        }
        keys
    }

    /// The lines that follow from the document's operations.
    fn advice(&self, name: &str, package: &Path) -> Vec<String> {
        let (project, _) = Project::scan(package, &self.location.folder);
        let file = project.connections.iter().find(|file| file.name == name);
        let Some(lowered) = file.and_then(|file| build::tools(&project, file)) else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        if lowered.tools.len() > LARGE {
            lines.push("// List the operations that your Rust code calls. Only those get types, and the model keeps all.".to_owned());
            lines.push("typed = [],".to_owned());
        }
        if let Some(reads) = build::suggested_reads(name, &lowered) {
            lines.push("// These POSTs are named like reads. Confirm each, and they will need no approval:".to_owned());
            lines.push(format!("// {reads},"));
        }
        lines
    }

    fn build_script(&self) -> String {
        let folder = &self.location.folder;
        let call = if folder == Path::new("agent/connections") {
            "generate()".to_owned()
        } else {
            format!("Builder::new().folder({folder:?}).generate()")
        };
        format!("fn main() {{\n    toolwire_build::{call};\n}}\n")
    }

    fn print_next_steps(&self, package: &Path) {
        let holds = |file: &str, text: &str| {
            fs::read_to_string(package.join(file)).is_ok_and(|content| content.contains(text))
        };
        let is_included = holds("src/main.rs", "include_connections!")
            || holds("src/lib.rs", "include_connections!");
        let steps = [
            (
                !holds("Cargo.toml", "toolwire-build"),
                "add `toolwire` to the dependencies, and `toolwire-build` to the build dependencies",
            ),
            (
                !holds("build.rs", "toolwire_build"),
                "call `toolwire_build::generate()` in build.rs",
            ),
            (
                !is_included,
                "put `toolwire::include_connections!();` in src/main.rs",
            ),
            (self.access.oauth, "turn on toolwire's `mcp-oauth` feature"),
            (
                self.description.is_none(),
                "say in the file's `description` what the service is for; the model reads it",
            ),
            (
                self.spec.is_none(),
                "run `toolwire sync` to pin the server's tools and get typed ones",
            ),
        ];
        for (is_due, step) in steps {
            if is_due {
                println!("next: {step}");
            }
        }
    }
}

/// The file of a connection whose name is free.
struct NewFile {
    name: String,
    path: PathBuf,
    /// Its path from the package's root.
    shown: PathBuf,
}

impl NewFile {
    fn new(name: &str, location: &Location) -> Result<Self> {
        names::check_connection(name).map_err(Error::new)?;
        let package = location.package()?;
        let shown = location.folder.join(format!("{name}.rs"));
        let path = package.join(&shown);
        let (project, _) = Project::scan(&package, &location.folder);
        if path.exists()
            || project
                .connections
                .iter()
                .any(|known| names::in_namespace(&known.name, name))
        {
            return Err(Error::new(format!(
                "there is a connection `{name}` already; edit its file, or choose another name"
            )));
        }
        let folder = package.join(&location.folder);
        fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, error))?;
        Ok(Self {
            name: name.to_owned(),
            path,
            shown,
        })
    }

    /// `filter` is the key that chooses its tools. The `lines` go last, as they are.
    fn write(&self, keys: &[String], filter: &str, lines: &[String]) -> Result<()> {
        let mut all: Vec<String> = keys.iter().map(|key| format!("{key},")).collect();
        all.push("approval = toolwire::Approval::writes(),".to_owned());
        all.push("to_model_output = toolwire::ModelOutput::compact(),".to_owned());
        all.push("// The model can call every tool. Keep only those that it needs, which `toolwire tools` lists:".to_owned());
        all.push(format!("// {filter}(allow = [\"name\", \"prefix*\"]),"));
        all.extend_from_slice(lines);
        let source = format!(
            "#[toolwire::connection(\n    {}\n)]\nmod {} {{}}\n",
            all.join("\n    "),
            identifiers::module(&self.name)
        );
        fs::write(&self.path, source).map_err(|error| unwritable(&self.path, error))
    }

    fn announce(&self) {
        println!("wrote {}", self.shown.display());
    }
}

fn unwritable(path: &Path, error: std::io::Error) -> Error {
    Error::new(format!("cannot write `{}`: {error}", path.display()))
}

/// The way from `folder` to `file`, with `/` on every system. The file stays where it is, beside those it refers to.
fn relative(file: &Path, folder: &Path) -> String {
    let shared = file
        .iter()
        .zip(folder)
        .take_while(|(left, right)| left == right)
        .count();
    let mut steps = Vec::new();
    if shared > 0 {
        steps.resize(folder.iter().count() - shared, "..".into());
    }
    steps.extend(file.iter().skip(shared).map(|step| step.to_string_lossy()));
    steps.join("/")
}
