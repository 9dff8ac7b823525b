//! Names that two parts of an agent both claim.

use toolwire_spec::names::in_namespace;
use toolwire_spec::rules::namespace::{self, Conflict};
use toolwire_syntax::identifiers;

use super::{ConnectionFile, Project, entries, stem};
use crate::diagnostic::Diagnostic;

pub(super) fn find(project: &Project) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (index, file) in project.connections.iter().enumerate() {
        for earlier in &project.connections[..index] {
            let Some(conflict) = namespace::between_connections(&earlier.name, &file.name) else {
                continue;
            };
            let error =
                Diagnostic::new(conflict.message).at(&file.source, file.span, "named again here");
            let help = format!("`-` and `_` count as one; {}", conflict.remedy);
            found.push(
                error
                    .at(&earlier.source, earlier.span, "first named here")
                    .help(help),
            );
        }
        for (folder, kind) in [("tools", "tool file"), ("subagents", "subagent")] {
            for path in entries(&project.beside(folder)).unwrap_or_default() {
                found.extend(trespass(
                    file,
                    &stem(&path),
                    &format!("the {kind} `{}`", project.display(&path)),
                ));
            }
        }
        for tools in project
            .tools
            .iter()
            .filter(|tools| !in_namespace(&file.name, &tools.stem))
        {
            for tool in &tools.tools {
                let error = trespass(file, &tool.name, &format!("the tool `{}`", tool.name));
                found.extend(error.map(|error| error.at(&tools.source, tool.span, "defined here")));
            }
        }
    }
    found.extend(among_tools(project));
    found
}

fn trespass(file: &ConnectionFile, name: &str, owner: &str) -> Option<Diagnostic> {
    let error = diagnostic(namespace::inside_connection(&file.name, name, owner)?);
    Some(error.at(
        &file.source,
        file.span,
        &format!("this reserves `{0}` and `{0}__*`", file.name),
    ))
}

fn diagnostic(conflict: Conflict) -> Diagnostic {
    Diagnostic::new(conflict.message).help(conflict.remedy)
}

fn among_tools(project: &Project) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (index, file) in project.tools.iter().enumerate() {
        let module = identifiers::module(&file.stem);
        if syn::parse_str::<syn::Ident>(&module).is_err() {
            let message = format!("`{}` cannot be a module", file.source.name);
            found.push(
                Diagnostic::new(message)
                    .help("name it with letters, digits, `_` and `-`, starting with a letter"),
            );
        }
        for tool in &file.tools {
            let conflict = namespace::inside_built_in(&tool.name);
            found.extend(
                conflict.map(|conflict| diagnostic(conflict).at(&file.source, tool.span, "")),
            );
        }
        for earlier in &project.tools[..index] {
            if identifiers::module(&earlier.stem) == module {
                let message = format!(
                    "`{}` and `{}` would both be the module `{module}`",
                    earlier.source.name, file.source.name
                );
                found.push(Diagnostic::new(message).help("rename either"));
            }
            for (first, second) in earlier
                .tools
                .iter()
                .flat_map(|first| file.tools.iter().map(move |second| (first, second)))
            {
                let Some(conflict) = namespace::between_tools(&first.name, &second.name) else {
                    continue;
                };
                let error = diagnostic(conflict).at(&file.source, second.span, "named again here");
                found.push(error.at(&earlier.source, first.span, "first named here"));
            }
        }
    }
    found
}
