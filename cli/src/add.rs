//! `add`: writes a connection file.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use toolwire::{Connection, Document, Error, Registry, Result};
use toolwire_build::__private::Project;
use toolwire_build::__private::syntax::identifiers;
use toolwire_spec::{endpoint, names};

use crate::flags::Access;
use crate::project::{Location, sync_project};

#[derive(Args)]
#[command(group(ArgGroup::new("protocol").required(true).args(["spec", "url"])))]
pub struct Add {
    /// The connection's name, which starts each tool's
    name: String,
    /// An OpenAPI document. A URL is pulled and pinned
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// Sends requests here, and not to the document's server
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    base_url: Option<String>,
    /// An MCP server. `toolwire sync` pins its tools
    #[arg(long, value_name = "MCP_URL")]
    url: Option<String>,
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
        names::check_connection(&self.name).map_err(Error::new)?;
        let package = self.location.package()?;
        let folder = package.join(&self.location.folder);
        let file = folder.join(format!("{}.rs", self.name));
        let (project, _) = Project::scan(&package, &self.location.folder);
        if file.exists()
            || project
                .connections
                .iter()
                .any(|known| names::in_namespace(&known.name, &self.name))
        {
            return Err(Error::new(format!(
                "there is a connection `{}` already; edit its file, or choose another name",
                self.name
            )));
        }
        let remote = self.spec.iter().filter(|spec| endpoint::is_remote(spec));
        for url in remote.clone().chain(&self.url).chain(&self.base_url) {
            endpoint::parse(url, self.access.private_network)
                .map_err(|reason| Error::new(format!("a URL cannot be used: {reason}")))?;
        }
        let failed = |path: &Path, error: std::io::Error| {
            Error::new(format!("cannot write `{}`: {error}", path.display()))
        };
        fs::create_dir_all(&folder).map_err(|error| failed(&folder, error))?;
        fs::write(&file, self.source(&folder)?).map_err(|error| failed(&file, error))?;
        if remote.count() > 0 {
            let synced = sync_project(
                &self.location,
                Some(&self.name),
                None,
                false,
                &self.access.for_document(),
            )
            .await;
            if synced.as_ref().ok() != Some(&ExitCode::SUCCESS) {
                fs::remove_file(&file).map_err(|error| failed(&file, error))?;
                return synced;
            }
        }
        println!(
            "wrote {}",
            self.location
                .folder
                .join(format!("{}.rs", self.name))
                .display()
        );
        let script = package.join("build.rs");
        if !script.exists() {
            fs::write(&script, self.build_script()).map_err(|error| failed(&script, error))?;
            println!("wrote build.rs");
        }
        self.print_next_steps(&package);
        Ok(ExitCode::SUCCESS)
    }

    fn source(&self, folder: &Path) -> Result<String> {
        let mut keys = match (&self.spec, &self.url) {
            (Some(url), _) if endpoint::is_remote(url) => vec![format!("spec = {url:?}")],
            (Some(file), _) => {
                Registry::builder()
                    .connection(
                        &self.name,
                        Connection::openapi(Document::file(file)).description("To be added."),
                    )
                    .build()?;
                vec![format!(
                    "spec = {:?}",
                    relative(&Path::new(file).canonicalize()?, &folder.canonicalize()?)
                )]
            }
            (None, url) => vec![format!("url = {:?}", url.as_deref().unwrap_or_default())],
        };
        keys.push(format!(
            "description = {:?}",
            self.description
                .clone()
                .unwrap_or_else(|| format!("The {} service.", self.name))
        ));
        keys.extend(
            self.base_url
                .iter()
                .map(|url| format!("base_url = {url:?}")),
        );
        let prefix = self
            .access
            .token_prefix
            .as_ref()
            .map(|prefix| format!(".prefix({prefix:?})"))
            .unwrap_or_default();
        keys.extend(
            self.access
                .token_env
                .iter()
                .map(|variable| format!("auth = toolwire::Auth::env({variable:?}){prefix}")),
        );
        keys.extend(
            self.access
                .oauth
                .then(|| "auth = toolwire::Auth::mcp_oauth()".to_owned()),
        );
        let plain = self
            .access
            .header
            .iter()
            .map(|(name, value)| format!("{name:?} = {value:?}"));
        let secret = self.access.header_env.iter();
        let secret = secret
            .map(|(name, variable)| format!("{name:?} = toolwire::Secret::env({variable:?})"));
        let headers: Vec<String> = plain.chain(secret).collect();
        keys.extend((!headers.is_empty()).then(|| format!("headers({})", headers.join(", "))));
        keys.extend(
            self.access
                .private_network
                .then(|| "private_network = true".to_owned()),
        );
        keys.push("approval = toolwire::Approval::writes()".to_owned());
        keys.push("to_model_output = toolwire::ModelOutput::compact()".to_owned());
        let filter = if self.spec.is_some() {
            "operations"
        } else {
            "tools"
        };
        let keys: String = keys.iter().map(|key| format!("    {key},\n")).collect();
        let keys = format!(
            "{keys}    // The model can call every tool. Keep only those that it needs, which `toolwire tools` lists:\n    \
             // {filter}(allow = [\"name\", \"prefix*\"]),\n"
        );
        Ok(format!(
            "#[toolwire::connection(\n{keys})]\nmod {} {{}}\n",
            identifiers::module(&self.name)
        ))
    }

    fn build_script(&self) -> String {
        let call = match self.location.folder == Path::new("agent/connections") {
            true => "generate()".to_owned(),
            false => format!(
                "Builder::new().folder({:?}).generate()",
                self.location.folder
            ),
        };
        format!("fn main() {{\n    toolwire_build::{call};\n}}\n")
    }

    fn print_next_steps(&self, package: &Path) {
        let holds = |file: &str, text: &str| {
            fs::read_to_string(package.join(file)).is_ok_and(|content| content.contains(text))
        };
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
                !holds("src/main.rs", "include_connections!")
                    && !holds("src/lib.rs", "include_connections!"),
                "put `toolwire::include_connections!();` in src/main.rs",
            ),
            (self.access.oauth, "turn on toolwire's `mcp-oauth` feature"),
            (
                self.description.is_none(),
                "say in the file's `description` what the service is for; the model reads it",
            ),
            (
                self.url.is_some(),
                "run `toolwire sync` to pin the server's tools and get typed ones",
            ),
        ];
        steps
            .iter()
            .filter(|(is_due, _)| *is_due)
            .for_each(|(_, step)| println!("next: {step}"));
    }
}

/// The way from `folder` to `file`, with `/` on every system. The file stays where it is, beside those it refers to.
fn relative(file: &Path, folder: &Path) -> String {
    let shared = file
        .iter()
        .zip(folder)
        .take_while(|(left, right)| left == right)
        .count();
    let up = folder
        .iter()
        .skip(shared)
        .map(|_| "..".into())
        .filter(|_| shared > 0);
    up.chain(file.iter().skip(shared).map(|step| step.to_string_lossy()))
        .collect::<Vec<_>>()
        .join("/")
}
