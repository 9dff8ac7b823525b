//! Names that two parts of an agent both claim.

use toolwire_spec::names::in_namespace;
use toolwire_syntax::identifiers;

use super::{ConnectionFile, Project, entries, stem};
use crate::diagnostic::Diagnostic;

pub(super) fn find(project: &Project) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (index, file) in project.connections.iter().enumerate() {
        for earlier in project.connections[..index].iter().filter(|earlier| in_namespace(&earlier.name, &file.name)) {
            let message = format!("the connections `{}` and `{}` have one name", earlier.name, file.name);
            let error = Diagnostic::new(message).at(&file.source, file.span, "named again here");
            found.push(
                error
                    .at(&earlier.source, earlier.span, "first named here")
                    .help("`-` and `_` count as one; rename either"),
            );
        }
        for (folder, kind) in [("tools", "tool file"), ("subagents", "subagent")] {
            let paths = entries(&project.beside(folder)).unwrap_or_default();
            for path in paths.iter().filter(|path| in_namespace(&file.name, &stem(path))) {
                found.push(trespass(file, &format!("the {kind} `{}`", project.display(path))));
            }
        }
        for tools in project.tools.iter().filter(|tools| !in_namespace(&file.name, &tools.stem)) {
            for tool in tools.tools.iter().filter(|tool| in_namespace(&file.name, &tool.name)) {
                found.push(trespass(file, &format!("the tool `{}`", tool.name)).at(
                    &tools.source,
                    tool.span,
                    "defined here",
                ));
            }
        }
    }
    found.extend(among_tools(project));
    found
}

fn trespass(file: &ConnectionFile, trespasser: &str) -> Diagnostic {
    let name = &file.name;
    Diagnostic::new(format!("{trespasser} is inside the namespace of the connection `{name}`"))
        .at(&file.source, file.span, &format!("this reserves `{name}` and `{name}__*`"))
        .help("rename either")
}

fn among_tools(project: &Project) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (index, file) in project.tools.iter().enumerate() {
        let module = identifiers::module(&file.stem);
        if syn::parse_str::<syn::Ident>(&module).is_err() {
            let message = format!("`{}` cannot be a module", file.source.name);
            found.push(
                Diagnostic::new(message).help("name it with letters, digits, `_` and `-`, starting with a letter"),
            );
        }
        for earlier in &project.tools[..index] {
            if identifiers::module(&earlier.stem) == module {
                let message =
                    format!("`{}` and `{}` would both be the module `{module}`", earlier.source.name, file.source.name);
                found.push(Diagnostic::new(message).help("rename either"));
            }
            for (first, second) in
                earlier.tools.iter().flat_map(|first| file.tools.iter().map(move |second| (first, second)))
            {
                if first.name == second.name {
                    let error = Diagnostic::new(format!("two tools are named `{}`", first.name));
                    found.push(error.at(&file.source, second.span, "named again here").at(
                        &earlier.source,
                        first.span,
                        "first named here",
                    ));
                }
            }
        }
    }
    found
}
