//! Checks what a connection's attribute says against its tools.

use std::collections::BTreeSet;

use serde_json::Value;
use syn::LitStr;
use toolwire_spec::lower::{Content, Lowered, Tool};
use toolwire_spec::names::suggestion;
use toolwire_spec::rules::provided::check_taken;
use toolwire_spec::schema::children;
use toolwire_spec::selection::Selection;
use toolwire_spec::{endpoint, inputs, labels};
use toolwire_syntax::{Pair, Undeclared};

use crate::diagnostic::Diagnostic;
use crate::project::ConnectionFile;

fn at(file: &ConnectionFile, entry: &LitStr, message: String) -> Diagnostic {
    Diagnostic::new(message).at(&file.source, entry.span(), "")
}

/// Every pattern and rename has to match a tool.
pub(crate) fn check_selection(
    file: &ConnectionFile,
    selection: &Selection,
    lowered: &Lowered,
) -> Vec<Diagnostic> {
    let connection = &file.connection;
    let mut written: Vec<&LitStr> = connection
        .filter
        .iter()
        .flat_map(|filter| &filter.patterns)
        .collect();
    for patterns in [
        &connection.unchecked,
        &connection.reads,
        &connection.destructive,
        &connection.unconfined,
    ] {
        written.extend(patterns);
    }
    written.extend(connection.renames.iter().flat_map(|(from, to)| [from, to]));

    let mut errors = Vec::new();
    for fault in selection.faults(&lowered.heads) {
        let entry = written
            .iter()
            .find(|literal| literal.value() == fault.entry);
        errors.push(Diagnostic::new(fault.message).at(
            &file.source,
            entry.map_or(file.span, |entry| entry.span()),
            "",
        ));
    }
    for entry in connection.typed.iter().flatten() {
        let pattern = entry.value();
        if let Err(message) = selection.check_matches(&pattern, &lowered.heads) {
            errors.push(at(file, entry, message));
        } else if !lowered
            .tools
            .iter()
            .any(|tool| selection.is_among(&tool.head, &[&pattern]))
        {
            errors.push(at(
                file,
                entry,
                format!("`{pattern}` can have no type, as the filter drops it"),
            ));
        }
    }
    errors
}

/// Every label has to name a place in a schema.
pub(crate) fn check_labels(file: &ConnectionFile, lowered: &Lowered) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for label in &file.connection.content {
        let schemas = lowered.tools.iter().map(|tool| &tool.definition.schema);
        if let Err(message) = labels::check_content(&label.value(), schemas, &lowered.input_schemas)
        {
            errors.push(at(file, label, message));
        }
    }
    for label in &file.connection.trusted {
        if let Err(message) =
            labels::check_trusted(&label.value(), &lowered.tools, &lowered.output_schemas)
        {
            errors.push(at(file, label, message));
        }
    }
    for tool in &lowered.tools {
        for label in &tool.definition.labels.trusted {
            if let Err(message) = labels::check_trusted(label, [tool], &lowered.output_schemas) {
                let message = format!(
                    "`x-toolwire-trusted` of {}: {message}",
                    listed(file, &[tool])
                );
                errors.push(Diagnostic::new(message).at(&file.source, file.span, ""));
            }
        }
    }
    errors
}

/// Names the tools that each provided argument does not confine.
pub(crate) fn check_provided(
    file: &ConnectionFile,
    selection: &Selection,
    lowered: &Lowered,
    warnings: &mut Vec<String>,
) -> Vec<Diagnostic> {
    let choice = file
        .connection
        .undeclared
        .map_or(Undeclared::Warn, |(choice, _)| choice);
    let mut errors = Vec::new();
    if choice == Undeclared::Add {
        return errors;
    }
    for Pair { name, .. } in &file.connection.provided {
        let key = name.value();
        let called = format!("the tools of `{}`", file.name);
        let definitions = &lowered.input_schemas;
        if let Err(message) = check_taken(
            &key,
            lowered.tools.iter(),
            |tool| &tool.definition,
            definitions,
            &called,
        ) {
            errors.push(at(file, name, message));
            continue;
        }
        let lacks = |tool: &&Tool| {
            inputs::locate(&key, &tool.definition, definitions).is_none()
                && !selection.is_among(&tool.head, &selection.unconfined)
        };
        let lacking: Vec<&Tool> = lowered.tools.iter().filter(lacks).collect();
        let unconfined = format!(
            "the provided argument `{key}` does not confine {}",
            listed(file, &lacking)
        );
        let remedy = "filter them out, or list those that any caller may use in `undeclared_arguments = [..]`";
        match choice {
            _ if lacking.is_empty() => {}
            Undeclared::Error => errors.push(at(file, name, unconfined).help(remedy)),
            Undeclared::Warn => {
                warnings.push(format!(
                    "{}: {unconfined}, which a model therefore cannot call; {remedy}",
                    file.source.name
                ));
            }
            Undeclared::Accept | Undeclared::Add => {}
        }
    }
    errors
}

pub(crate) fn check_servers(file: &ConnectionFile, lowered: &Lowered) -> Option<Diagnostic> {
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
    const SHOWN: usize = 10;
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

/// Every format that is given a type has to be in the document.
pub(crate) fn check_formats(file: &ConnectionFile, lowered: &Lowered) -> Option<Vec<Diagnostic>> {
    fn gather<'a>(schema: &'a Value, found: &mut BTreeSet<&'a str>) {
        found.extend(schema["format"].as_str());
        children(schema, &mut |child| gather(child, found));
    }
    if file.connection.formats.is_empty() {
        return None;
    }
    let mut schemas: Vec<&Value> = lowered
        .input_schemas
        .values()
        .chain(lowered.output_schemas.values())
        .collect();
    for tool in &lowered.tools {
        schemas.push(&tool.definition.schema);
        for response in &tool.responses {
            if let Content::Json(schema) = &response.content {
                schemas.push(schema);
            }
        }
    }
    let mut found = BTreeSet::new();
    for schema in schemas {
        gather(schema, &mut found);
    }
    let mut errors = Vec::new();
    for (name, _) in &file.connection.formats {
        let format = name.value();
        let hint = suggestion(&format, found.iter().copied());
        let is_standard = [
            "date",
            "date-time",
            "time",
            "duration",
            "uuid",
            "uri",
            "email",
        ]
        .contains(&format.as_str());
        // One list of the usual formats can serve all of a project's connections.
        if !found.contains(format.as_str()) && !is_standard {
            errors.push(at(
                file,
                name,
                format!("no schema has the format `{format}`{hint}"),
            ));
        }
    }
    (!errors.is_empty()).then_some(errors)
}
