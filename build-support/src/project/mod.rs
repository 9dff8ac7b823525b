//! Finds an agent's connection files and tool files, and parses their attributes.

mod conflicts;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Item, Meta};
use toolwire_spec::{names, pin};
use toolwire_syntax::{Connection, Protocol, Tool, identifiers};

use crate::diagnostic::{Diagnostic, Report, SourceFile};

/// An agent's folders, and what parsed in them.
pub struct Project {
    package: PathBuf,
    /// The folder of the connection files.
    pub folder: PathBuf,
    /// The connections that parsed.
    pub connections: Vec<ConnectionFile>,
    pub(crate) tools: Vec<ToolFile>,
}

/// One file of the connections' folder.
pub struct ConnectionFile {
    /// The file's stem.
    pub name: String,
    /// Its attribute.
    pub connection: Connection,
    pub(crate) path: PathBuf,
    pub(crate) source: Rc<SourceFile>,
    /// The module's name.
    pub(crate) span: Span,
    /// The `#[cfg]` attributes that the module is under.
    pub(crate) conditions: String,
}

impl ConnectionFile {
    /// The name under which the build script has to give its document, if it has one.
    pub(crate) fn value_name(&self) -> Option<String> {
        if let Protocol::SpecValue(name) = &self.connection.protocol {
            Some(name.value())
        } else {
            None
        }
    }
}

/// One file of the tools' folder that uses `#[tool]`.
pub(crate) struct ToolFile {
    pub stem: String,
    pub path: PathBuf,
    pub source: Rc<SourceFile>,
    pub tools: Vec<ToolFunction>,
}

pub(crate) struct ToolFunction {
    pub name: String,
    pub span: Span,
    pub conditions: String,
}

impl Project {
    /// Scans `folder`, which is relative to `package`. A file with a mistake is reported and left out.
    pub fn scan(package: &Path, folder: &Path) -> (Self, Report) {
        let mut project = Self {
            package: package.to_owned(),
            folder: package.join(folder),
            connections: Vec::new(),
            tools: Vec::new(),
        };
        let mut report = Report::default();
        let files = entries(&project.folder).unwrap_or_else(|error| {
            let message = format!(
                "cannot read the folder `{}`: {error}",
                project.display(&project.folder)
            );
            report.errors.push(
                Diagnostic::new(message).help("create it, or run `toolwire add NAME --spec FILE`"),
            );
            Vec::new()
        });
        for path in files.into_iter().filter(|path| is_rust(path)) {
            match project.connection_file(path) {
                Ok(file) => project.connections.push(file),
                Err(errors) => report.errors.extend(errors),
            }
        }
        for path in entries(&project.beside("tools"))
            .unwrap_or_default()
            .into_iter()
            .filter(|path| is_rust(path))
        {
            match project.tool_file(path) {
                Ok(file) => project
                    .tools
                    .extend(Some(file).filter(|file| !file.tools.is_empty())),
                Err(errors) => report.errors.extend(errors),
            }
        }
        report.errors.extend(conflicts::find(&project));
        (project, report)
    }

    /// A folder beside that of the connections.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.folder.with_file_name(name)
    }

    /// Where the pin of this connection belongs.
    pub fn pin_path(&self, name: &str) -> PathBuf {
        self.folder.join(pin::FOLDER).join(format!("{name}.json"))
    }

    /// A path as messages give it: from the package on.
    pub(crate) fn display(&self, path: &Path) -> String {
        path.strip_prefix(&self.package)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn read(&self, path: &Path) -> Result<(Rc<SourceFile>, syn::File), Vec<Diagnostic>> {
        let name = self.display(path);
        let text = fs::read_to_string(path)
            .map_err(|error| vec![Diagnostic::new(format!("cannot read `{name}`: {error}"))])?;
        let source = Rc::new(SourceFile {
            name,
            text: text.trim_start_matches('\u{feff}').to_owned(),
        });
        let parsed = syn::parse_file(&source.text)
            .map_err(|error| Diagnostic::from_syntax(&source, error))?;
        Ok((source, parsed))
    }

    fn connection_file(&self, path: PathBuf) -> Result<ConnectionFile, Vec<Diagnostic>> {
        let (source, parsed) = self.read(&path)?;
        let name = stem(&path);
        let expected = identifiers::module(&name);
        let mut modules = parsed.items.iter().filter_map(|item| match item {
            Item::Mod(module) => Some((module, arguments(&module.attrs, "connection")?)),
            _ => None,
        });
        let Some((module, arguments)) = modules.next() else {
            let help = format!(
                "write `#[toolwire::connection(..)] mod {expected} {{}}` in it, or move the file out of this folder"
            );
            return Err(vec![
                Diagnostic::new(format!("`{}` holds no connection", source.name))
                    .within(&source, 0..0, "")
                    .help(help),
            ]);
        };
        let span = module.ident.span();
        let error = if let Some((second, _)) = modules.next() {
            let error = Diagnostic::new("a file holds one connection").at(
                &source,
                second.ident.span(),
                "a second connection",
            );
            error
                .at(&source, span, "the first")
                .help("move this one to a file of its own name")
        } else if let Err(message) = names::check_connection(&name) {
            Diagnostic::new(message)
                .at(&source, span, "")
                .help(format!("rename `{}`, whose stem is the name", source.name))
        } else if module.ident.unraw() != expected.trim_start_matches("r#") {
            let message = format!(
                "the module `{}` differs from its file's stem, `{name}`",
                module.ident
            );
            Diagnostic::new(message)
                .at(&source, span, "")
                .help(format!("write `mod {expected}`, or rename the file"))
        } else {
            let connection = Connection::parse(arguments, module)
                .map_err(|error| Diagnostic::from_syntax(&source, error))?;
            let conditions = conditions(&parsed.attrs) + &conditions(&module.attrs);
            return Ok(ConnectionFile {
                name,
                connection,
                path,
                source,
                span,
                conditions,
            });
        };
        Err(vec![error])
    }

    fn tool_file(&self, path: PathBuf) -> Result<ToolFile, Vec<Diagnostic>> {
        let (source, parsed) = self.read(&path)?;
        let mut tools = Vec::new();
        for item in &parsed.items {
            if let Item::Fn(function) = item
                && let Some(arguments) = arguments(&function.attrs, "tool")
            {
                let tool = Tool::parse(arguments, function)
                    .map_err(|error| Diagnostic::from_syntax(&source, error))?;
                let conditions = conditions(&parsed.attrs) + &conditions(&function.attrs);
                tools.push(ToolFunction {
                    name: tool.name,
                    span: function.sig.ident.span(),
                    conditions,
                });
            }
        }
        Ok(ToolFile {
            stem: stem(&path),
            path,
            source,
            tools,
        })
    }
}

/// A folder's entries in order, without hidden ones such as an editor's lock files.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs") && path.is_file()
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The arguments of `#[name(..)]` or `#[toolwire::name(..)]`.
fn arguments(attributes: &[Attribute], name: &str) -> Option<TokenStream> {
    let is_ours = |attribute: &&Attribute| {
        let path: Vec<String> = attribute
            .path()
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        path == [name] || path == ["toolwire", name]
    };
    Some(match &attributes.iter().find(is_ours)?.meta {
        Meta::List(list) => list.tokens.clone(),
        _ => TokenStream::new(),
    })
}

fn conditions(attributes: &[Attribute]) -> String {
    let conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    conditions
        .map(|attribute| format!("#[{}] ", attribute.meta.to_token_stream()))
        .collect()
}
