//! One connection, from its attribute to its generated code: load, lower, check, emit.

use std::path::{Path, PathBuf};

use syn::LitStr;
use toolwire_spec::document::{Bundle, Limits};
use toolwire_spec::lower::{Lowered, Options, Tool};
use toolwire_spec::pin::Pin;
use toolwire_spec::rules::filling::Filling;

use toolwire_spec::selection::{Filter, Selection};
use toolwire_spec::widen::widen;
use toolwire_spec::{endpoint, inputs, openapi, table};
use toolwire_syntax::{Pair, Protocol};

use crate::checks::{check_formats, check_labels, check_provided, check_selection, check_servers};
use crate::diagnostic::Diagnostic;
use crate::load::{Loader, Values};
use crate::project::{ConnectionFile, Project};
use crate::{emit, types};

/// What one connection adds to the build.
#[derive(Default)]
pub(crate) struct Compiled {
    /// The Rust source of its typed tools.
    pub code: String,
    /// Its table, or nothing if its tools are known only at run time.
    pub table: Vec<u8>,
    /// The JSON Schemas of its generated types.
    pub schemas: Vec<u8>,
    /// What its fake replies are made from.
    pub samples: Vec<u8>,
    pub warnings: Vec<String>,
    pub inputs: Vec<PathBuf>,
    /// Where its token goes, if it has one.
    pub token: Option<String>,
    /// Its tools, if they are known.
    pub lowered: Option<Lowered>,
}

/// `values` is `None` outside a build script, where nothing can give them.
pub(crate) fn connection(
    project: &Project,
    file: &ConnectionFile,
    limits: Limits,
    values: Option<&Values>,
    out: Option<&Path>,
) -> Result<Compiled, Vec<Diagnostic>> {
    let mut loader = Loader {
        project,
        file,
        limits,
        values,
        out,
        inputs: Vec::new(),
        warnings: Vec::new(),
    };
    let selection = selection(file);
    let lowered = lower(
        &mut loader,
        Options {
            selection: Some(&selection),
            responses: true,
            errors: file.connection.has_typed_errors,
        },
    )
    .map_err(|error| vec![error])?;
    let Loader {
        inputs,
        mut warnings,
        ..
    } = loader;
    let token = crate::token::note(file, lowered.as_ref());
    let Some(mut lowered) = lowered else {
        return Ok(Compiled {
            inputs,
            warnings,
            token,
            ..Compiled::default()
        });
    };

    lowered.state_effects(&selection);
    let mut errors = check_selection(file, &selection, &lowered);
    for (tool, description) in &file.connection.descriptions {
        let described = lowered.describe(&selection, &tool.value(), &description.value());
        errors.extend(
            described
                .err()
                .map(|message| Diagnostic::new(message).at(&file.source, tool.span(), "")),
        );
    }
    errors.extend(check_servers(file, &lowered));
    if !errors.is_empty() {
        return Err(errors);
    }
    // The types are made first, as they follow the document to the letter while a tool takes more.
    let model = model(file, &selection, &lowered);
    if let Some(errors) = check_formats(file, &lowered) {
        return Err(errors);
    }
    let code = emit::module(&file.name, &model);
    let schemas = table::write_schemas(&emit::schemas(&model, &lowered));
    widen(&mut lowered);
    let mut errors = check_provided(file, &selection, &lowered, &mut warnings);
    errors.extend(check_labels(file, &lowered));
    if !errors.is_empty() {
        return Err(errors);
    }
    warnings.extend(lowered.warnings.iter().map(ToString::to_string));
    let table = table::write(&lowered);
    let samples = table::Samples::write(&lowered);
    Ok(Compiled {
        code,
        table,
        schemas,
        samples,
        warnings,
        inputs,
        token,
        lowered: Some(lowered),
    })
}

fn lower(loader: &mut Loader, options: Options) -> Result<Option<Lowered>, Diagnostic> {
    let file = loader.file;
    let (spec, mut bundle) = match &file.connection.protocol {
        Protocol::Spec(spec) if endpoint::is_remote(&spec.value()) => (spec, loader.remote(spec)?),
        Protocol::Spec(spec) => (spec, loader.local(spec)?),
        Protocol::SpecInline(text) => (text, loader.inline(text)?),
        Protocol::SpecValue(name) => match loader.value(name)? {
            Some(bundle) => (name, bundle),
            None => return Ok(None),
        },
        Protocol::Dynamic(_) => return Ok(None),
        Protocol::Url(_) | Protocol::Command(_) => {
            return match loader.pin()? {
                Some((
                    name,
                    Pin::Mcp {
                        tools,
                        instructions,
                    },
                )) => {
                    let mut lowered = loader.corrected_tools(&name, &tools, options)?;
                    lowered.instructions = instructions;
                    let has_resources = lowered
                        .heads
                        .iter()
                        .any(|head| head.id == toolwire_spec::mcp::READ_RESOURCE);
                    if file.connection.flag("resources") && !has_resources {
                        loader.warnings.push(format!("{0}: its pin has no resources; if the server has, run `toolwire sync {0}`", file.name));
                    }
                    Ok(Some(lowered))
                }
                Some((name, _)) => Err(Diagnostic::new(format!(
                    "the pin `{name}` is not of an MCP server"
                ))
                .at(&file.source, file.span, "")
                .help(format!(
                    "run `toolwire sync {}`, or delete the pin",
                    file.name
                ))),
                None => match file.connection.first_correction() {
                    Some(entry) => Err(loader
                        .error(
                            entry,
                            "only a pinned server's tools can be corrected".to_owned(),
                        )
                        .help(format!(
                            "run `toolwire sync {}`, and commit the pin",
                            file.name
                        ))),
                    None => Ok(None),
                },
            };
        }
    };
    loader.correct(&mut bundle)?;
    openapi::read(&bundle, options)
        .map(Some)
        .map_err(|refusal| loader.error(spec, format!("cannot use the document {refusal}")))
}

/// Which tools the connection keeps, and what it states about them.
pub fn selection(file: &ConnectionFile) -> Selection {
    let texts = |patterns: &[LitStr]| patterns.iter().map(LitStr::value).collect();
    let filter = match &file.connection.filter {
        Some(filter) if filter.allow => Filter::Allow(texts(&filter.patterns)),
        Some(filter) => Filter::Block(texts(&filter.patterns)),
        None => Filter::All,
    };
    let renames = file
        .connection
        .renames
        .iter()
        .map(|(from, to)| (from.value(), to.value()))
        .collect();
    Selection {
        connection: file.name.clone(),
        filter,
        renames,
        unchecked: texts(&file.connection.unchecked),
        reads: texts(&file.connection.reads),
        destructive: texts(&file.connection.destructive),
        confining: Vec::new(),
        unconfined: texts(&file.connection.unconfined),
    }
}

/// The types that a build would generate from this pin.
pub(crate) fn model_of_pin(
    project: &Project,
    file: &ConnectionFile,
    pin: Pin,
) -> Result<types::Model, Diagnostic> {
    let selection = selection(file);
    let options = Options {
        selection: Some(&selection),
        responses: true,
        errors: file.connection.has_typed_errors,
    };
    Ok(model(
        file,
        &selection,
        &lower_pin(project, file, pin, options)?,
    ))
}

/// The tools of this pin, with the connection's overlays applied.
pub(crate) fn lower_pin(
    project: &Project,
    file: &ConnectionFile,
    pin: Pin,
    options: Options,
) -> Result<Lowered, Diagnostic> {
    let (limits, inputs, warnings) = Default::default();
    let mut loader = Loader {
        project,
        file,
        limits,
        values: None,
        out: None,
        inputs,
        warnings,
    };
    match pin {
        Pin::Mcp {
            tools,
            instructions,
        } => {
            let mut lowered = loader.corrected_tools("the pin", &tools, options)?;
            lowered.instructions = instructions;
            Ok(lowered)
        }
        Pin::OpenApi { url, documents } => {
            let mut bundle =
                Bundle::from_pin("the pin", &url, documents).map_err(Diagnostic::new)?;
            loader.correct(&mut bundle)?;
            openapi::read(&bundle, options).map_err(|refusal| Diagnostic::new(refusal.to_string()))
        }
    }
}

/// The types of the tools, without the inputs that the app fills.
fn model(file: &ConnectionFile, selection: &Selection, lowered: &Lowered) -> types::Model {
    let (connection, definitions) = (&file.connection, &lowered.input_schemas);
    let names = |pairs: &[Pair]| pairs.iter().map(|pair| pair.name.value()).collect();
    let has_auth = connection.setting("auth").is_some();
    let schemas = lowered.tools.iter().map(|Tool { definition, .. }| {
        let filling = Filling::new(
            definition,
            names(&connection.provided),
            names(&connection.headers),
            has_auth,
        );
        inputs::remove(
            &definition.schema,
            &filling.hidden(definition, definitions),
            definitions,
        )
    });
    let mut model = types::model(lowered, selection, schemas.collect(), &formats(file));
    if let Some(patterns) = &connection.typed {
        let patterns: Vec<String> = patterns.iter().map(LitStr::value).collect();
        let is_typed: Vec<bool> = lowered
            .tools
            .iter()
            .map(|tool| selection.is_among(&tool.head, &patterns))
            .collect();
        model.keep_only(&is_typed);
    }
    model
}

/// For each format that has a type of the author's, the position of the first pair that names that type.
fn formats(file: &ConnectionFile) -> types::Formats {
    let connection = &file.connection;
    let formats = connection.formats.iter().enumerate();
    formats
        .map(|(position, (name, _))| (name.value(), connection.first_with_same_type(position)))
        .collect()
}
