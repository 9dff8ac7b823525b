//! One connection, from its attribute to its generated code: load, lower, check, emit.

use std::path::{Path, PathBuf};

use syn::LitStr;
use toolwire_spec::document::{Bundle, Limits};
use toolwire_spec::lower::{Lowered, Options, Tool};
use toolwire_spec::pin::Pin;
use toolwire_spec::rules::filling::Filling;
use toolwire_spec::rules::provided::check_taken;
use toolwire_spec::selection::{Filter, Selection};
use toolwire_spec::widen::widen;
use toolwire_spec::{endpoint, inputs, openapi, table};
use toolwire_syntax::{Pair, Protocol, Undeclared};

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
    let code = emit::module(&file.name, &model);
    let schemas = table::write_schemas(&emit::schemas(&model, &lowered));
    widen(&mut lowered);
    let errors = check_provided(file, &lowered, &mut warnings);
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
                Some((name, Pin::Mcp { tools })) => {
                    loader.corrected_tools(&name, &tools, options).map(Some)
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

fn selection(file: &ConnectionFile) -> Selection {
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
    };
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
    let lowered = match pin {
        Pin::Mcp { tools } => loader.corrected_tools("the pin", &tools, options)?,
        Pin::OpenApi { url, documents } => {
            let mut bundle =
                Bundle::from_pin("the pin", &url, documents).map_err(Diagnostic::new)?;
            loader.correct(&mut bundle)?;
            openapi::read(&bundle, options)
                .map_err(|refusal| Diagnostic::new(refusal.to_string()))?
        }
    };
    Ok(model(file, &selection, &lowered))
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
    types::model(lowered, selection, schemas.collect())
}

fn check_selection(
    file: &ConnectionFile,
    selection: &Selection,
    lowered: &Lowered,
) -> Vec<Diagnostic> {
    let patterns = file
        .connection
        .filter
        .iter()
        .flat_map(|filter| &filter.patterns)
        .chain(&file.connection.unchecked);
    let written: Vec<&LitStr> = patterns
        .chain(
            file.connection
                .renames
                .iter()
                .flat_map(|(from, to)| [from, to]),
        )
        .collect();
    let faults = selection.faults(&lowered.heads).into_iter().map(|fault| {
        let span = written
            .iter()
            .find(|literal| literal.value() == fault.entry)
            .map_or(file.span, |literal| literal.span());
        Diagnostic::new(fault.message).at(&file.source, span, "")
    });
    faults.collect()
}

fn check_provided(
    file: &ConnectionFile,
    lowered: &Lowered,
    warnings: &mut Vec<String>,
) -> Vec<Diagnostic> {
    let choice = file
        .connection
        .undeclared
        .map_or(Undeclared::Warn, |(choice, _)| choice);
    let mut errors = Vec::new();
    for Pair { name, .. } in file
        .connection
        .provided
        .iter()
        .filter(|_| choice != Undeclared::Add)
    {
        let key = name.value();
        let error = |message| Diagnostic::new(message).at(&file.source, name.span(), "");
        let (tools, called) = (
            lowered.tools.iter(),
            format!("the tools of `{}`", file.name),
        );
        if let Err(message) = check_taken(
            &key,
            tools,
            |tool| &tool.definition,
            &lowered.input_schemas,
            &called,
        ) {
            errors.push(error(message));
            continue;
        }
        let lacks =
            |tool: &&Tool| inputs::locate(&key, &tool.definition, &lowered.input_schemas).is_none();
        let lacking: Vec<&Tool> = lowered.tools.iter().filter(lacks).collect();
        let unconfined = format!(
            "the provided argument `{key}` does not confine {}",
            listed(file, &lacking)
        );
        let remedy = r#"filter them out, or set `undeclared_arguments = "accept"`"#;
        match choice {
            _ if lacking.is_empty() => {}
            Undeclared::Error => errors.push(error(unconfined).help(remedy)),
            Undeclared::Warn => {
                warnings.push(format!("{}: {unconfined}; {remedy}", file.source.name))
            }
            Undeclared::Accept | Undeclared::Add => {}
        }
    }
    errors
}

fn check_servers(file: &ConnectionFile, lowered: &Lowered) -> Option<Diagnostic> {
    let private_network = file.connection.private_network();
    let fault = |tool: &Tool| match &tool.definition.plan()?.server {
        _ if file.connection.setting("base_url").is_some() => None,
        Some(server) => endpoint::parse(server, private_network)
            .err()
            .map(|reason| format!("the document names `{server}`, but {reason}")),
        None => Some("the document names no absolute http or https server".to_owned()),
    };
    let reason = lowered.tools.iter().find_map(fault)?;
    let unserved: Vec<&Tool> = lowered
        .tools
        .iter()
        .filter(|tool| fault(tool).is_some())
        .collect();
    let error = Diagnostic::new(format!(
        "no usable base URL for {}: {reason}",
        listed(file, &unserved)
    ));
    Some(
        error
            .at(&file.source, file.span, "")
            .help(r#"add `base_url = "https://..."`"#),
    )
}

fn listed(file: &ConnectionFile, tools: &[&Tool]) -> String {
    const SHOWN: usize = 3;
    let names: Vec<String> = tools
        .iter()
        .take(SHOWN)
        .map(|tool| format!("`{}`", tool.head.name(&file.name)))
        .collect();
    match tools.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
