//! `tools` and `search`, and the warnings about a document.

use std::io::{self, BufWriter, Write};

use toolwire_spec::json::excerpt;

use super::terminal::{broken_pipe, note, print, printable, tool_count};
use crate::model::SearchReply;
use crate::{Result, Session};

/// How many of a document's warnings verbs other than `tools` print.
const MOST_WARNINGS: usize = 20;

pub(super) async fn print_warnings(session: &Session, shows_all: bool) {
    let most = if shows_all { usize::MAX } else { MOST_WARNINGS };
    for warnings in session.warnings(shows_all).await {
        for warning in warnings.iter().take(most) {
            note(&format!("warning: {warning}"));
        }
        if warnings.len() > most {
            note(&format!(
                "warning: and {} more, which `tools` shows",
                warnings.len() - most
            ));
        }
    }
}

/// Prints each tool as it is decoded, since all the definitions of a large document may not fit in memory.
pub(super) async fn list(session: &Session, json: bool) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let mut count = 0;
    session
        .each_tool(json, |tool| {
            count += 1;
            if json {
                let before = if count == 1 { "[" } else { "," };
                let definition = serde_json::to_string(&tool)?;
                return write!(out, "{before}\n{definition}").map_err(broken_pipe);
            }
            let summary = excerpt(tool.description.lines().next().unwrap_or_default(), 100);
            let operation = tool.operation.unwrap_or_default();
            let entry = format!("{}  {operation}\n    {summary}", tool.name);
            writeln!(out, "{}", printable(entry.trim_end())).map_err(broken_pipe)
        })
        .await?;
    let end = if !json {
        tool_count(count)
    } else if count == 0 {
        "[]".to_owned()
    } else {
        "\n]".to_owned()
    };
    writeln!(out, "{end}").map_err(broken_pipe)?;
    out.flush().map_err(broken_pipe)
}

/// The query `-` stands for one query on each line of standard input.
pub(super) async fn search(session: &Session, query: &str, limit: usize, json: bool) -> Result<()> {
    if query != "-" {
        return print_results(&session.search(query, limit).await?, json);
    }
    for line in io::stdin().lines() {
        let query = line.map_err(broken_pipe)?;
        print_results(&session.search(&query, limit).await?, json)?;
    }
    Ok(())
}

fn print_results(reply: &SearchReply, json: bool) -> Result<()> {
    if json {
        return print(&serde_json::to_string(reply)?);
    }
    for unavailable in &reply.unavailable {
        note(&format!(
            "warning: `{}` is unavailable: {}",
            unavailable.connection, unavailable.error
        ));
    }
    let mut text = String::new();
    for result in &reply.results {
        text += &format!(
            "{}\n    {}\n    {}\n",
            result.tool, result.description, result.signature
        );
        for (input, tools) in &result.needs {
            text += &format!("    {input} comes from {}\n", tools.join(" or "));
        }
        text.push('\n');
    }
    let matches = reply.results.len() + reply.remaining;
    text += &format!("{matches} of {} tools match", reply.searched);
    print(&printable(&text))
}
