//! Writes Rust source. It is written as formatted text, since parsing and printing it again would take longer than
//! all the rest of an unoptimised build script. Text from a document reaches it only as a string literal, a doc
//! comment or an identifier made by [`toolwire_syntax::identifiers`].

mod items;
mod schemas;
mod writer;

use toolwire_syntax::identifiers::module as module_name;

use crate::project::{ConnectionFile, ToolFile};
pub(crate) use items::module;
pub(crate) use schemas::schemas;
use writer::{Writer, line};

/// The body of `pub mod connections`.
pub(crate) fn root(connections: &[&ConnectionFile], tools: &[ToolFile]) -> String {
    let mut out = Writer::default();
    for file in connections {
        let (name, module) = (&file.name, module_name(&file.name));
        line!(out, "/// The connection `{name}`.");
        out.open(&format!("{}pub mod {module}", file.conditions));
        line!(out, "#[path = {:?}]", file.path.to_string_lossy());
        line!(out, "mod source;\n");
        line!(
            out,
            "#[allow(dead_code, missing_docs, nonstandard_style, unnameable_types, unreachable_pub, unused_imports)]"
        );
        line!(
            out,
            "#[allow(unused_qualifications, clippy::all, clippy::nursery, clippy::pedantic, clippy::restriction, rustdoc::all)]"
        );
        out.open("mod generated");
        line!(out, "::core::include!({});", output_path(name, "rs"));
        out.close();
        line!(out, "#[allow(unused_imports)]");
        line!(out, "pub use self::generated::*;\n");
        line!(out, "/// The connection as its file declares it.");
        out.open("pub fn connection() -> ::toolwire::Connection");
        line!(
            out,
            "static TABLE: &[u8] = ::core::include_bytes!({});",
            output_path(name, "table")
        );
        let declared = format!("source::{module}::__toolwire_connection(TABLE)");
        line!(
            out,
            "::toolwire::__private::with_samples!({declared}, {})",
            output_path(name, "samples")
        );
        out.close();
        line!(out, "::toolwire::__private::file_module!({module});");
        out.close();
    }
    for file in tools {
        line!(out, "/// Local tools.");
        line!(out, "#[path = {:?}]", file.path.to_string_lossy());
        line!(out, "pub mod {};\n", module_name(&file.stem));
    }
    line!(
        out,
        "/// A registry's builder that holds every connection and local tool of the agent."
    );
    line!(out, "#[allow(clippy::let_and_return)]");
    out.open("pub fn registry() -> ::toolwire::RegistryBuilder");
    line!(out, "let builder = ::toolwire::Registry::builder();");
    for file in connections {
        let module = module_name(&file.name);
        line!(
            out,
            "{}let builder = builder.connection({:?}, self::{module}::connection());",
            file.conditions,
            file.name
        );
    }
    for (file, tool) in tools
        .iter()
        .flat_map(|file| file.tools.iter().map(move |tool| (file, tool)))
    {
        let module = module_name(&file.stem);
        line!(
            out,
            "{}let builder = builder.tool(self::{module}::__toolwire_tool_{}());",
            tool.conditions,
            tool.name
        );
    }
    line!(out, "builder");
    out.close();
    out.finish()
}

fn output_path(connection: &str, extension: &str) -> String {
    format!(
        r#"::core::concat!(::core::env!("OUT_DIR"), "/toolwire/{connection}.tools.{extension}")"#
    )
}
