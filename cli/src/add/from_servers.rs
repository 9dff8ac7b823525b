//! `add --from`: a connection for each entry of an `mcpServers` file.
//!
//! No header's or variable's value is ever copied. A URL or an argument is copied only if it is plainly no secret.

use std::path::Path;
use std::process::ExitCode;

use toolwire::{Error, Result, Value};
use toolwire_spec::endpoint;
use toolwire_spec::json::Members;
use toolwire_spec::names::replace_runs;

use super::NewFile;
use crate::project::Location;

/// The flags of launchers that stand before a package or an image.
const BEFORE_PACKAGES: [&str; 8] = [
    "-y",
    "-m",
    "-i",
    "--yes",
    "--from",
    "--with",
    "--package",
    "--rm",
];
const SECRET_WORDS: [&str; 11] = [
    "key",
    "token",
    "secret",
    "pass",
    "pw",
    "bearer",
    "login",
    "auth",
    "credential",
    "header",
    "cookie",
];

/// An entry that cannot be added does not stop the others.
pub(super) fn add_all(file: &Path, location: &Location) -> Result<ExitCode> {
    let unreadable = |error: &dyn std::fmt::Display| {
        Error::new(format!("cannot read `{}`: {error}", file.display()))
    };
    let text = std::fs::read_to_string(file).map_err(|error| unreadable(&error))?;
    let root: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| unreadable(&error))?;
    let Some(Value::Object(servers)) = root.get("mcpServers").or(root.get("servers")) else {
        return Err(unreadable(&"it has no `mcpServers`"));
    };
    let mut code = ExitCode::SUCCESS;
    for (written, server) in servers {
        if server["disabled"] == true {
            println!("passed over {written:?}, which is disabled");
        } else if let Err(error) = add(written, server, location) {
            eprintln!("error: {written:?} is not added: {error}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

fn add(written: &str, server: &Value, location: &Location) -> Result<()> {
    let name = replace_runs(&written.to_lowercase(), |c| c.is_ascii_alphanumeric())
        .trim_matches('_')
        .to_owned();
    let mut entry = Entry {
        name: &name,
        keys: Vec::new(),
        variables: Vec::new(),
    };
    if server.get("cwd").is_some() {
        return Err(Error::new(
            "it has a `cwd`, and a connection's server runs in the app's folder",
        ));
    }
    if let Some(url) = ["url", "serverUrl", "httpUrl"]
        .iter()
        .find_map(|key| server.text(key))
    {
        entry.remote(url, server);
    } else if let Some(command) = server.text("command") {
        entry.stdio(command, server);
    } else {
        return Err(Error::new("it has neither a `url` nor a `command`"));
    }
    entry
        .keys
        .insert(1, format!("description = \"The {name} service.\""));
    entry.filter(server);
    let file = NewFile::new(&name, location)?;
    file.write(&entry.keys, "tools", &[])?;
    file.announce();
    for (variable, content) in entry.variables {
        println!("next: set {variable} to {content}");
    }
    Ok(())
}

struct Entry<'a> {
    name: &'a str,
    keys: Vec<String>,
    /// The environment variables that the file reads, each with what it has to hold.
    variables: Vec<(String, String)>,
}

impl Entry<'_> {
    fn remote(&mut self, url: &str, server: &Value) {
        if may_be_secret(url) {
            let variable = self.variable(url, "URL", "the server's URL");
            self.keys.push(format!(
                "url = std::env::var({variable:?}).unwrap_or_default()"
            ));
        } else {
            self.keys.push(format!("url = {url:?}"));
            if endpoint::parse(url, false).is_err() {
                self.keys.push("private_network = true".to_owned());
            }
        }
        let mut headers = Vec::new();
        for (header, value) in server.entries("headers") {
            let value = value.as_str().unwrap_or_default();
            if header.eq_ignore_ascii_case("authorization")
                && let Some(token) = value.strip_prefix("Bearer ")
            {
                let variable = self.variable(token, "TOKEN", "the bearer token");
                self.keys
                    .push(format!("auth = toolwire::Auth::env({variable:?})"));
            } else {
                let variable = self.variable(value, header, &format!("the header {header:?}"));
                headers.push(format!("{header:?} = toolwire::Secret::env({variable:?})"));
            }
        }
        if !headers.is_empty() {
            self.keys.push(format!("headers({})", headers.join(", ")));
        }
    }

    fn filter(&mut self, server: &Value) {
        let names = |key| server.list(key).iter().filter_map(Value::as_str);
        let blocked: Vec<&str> = names("disabledTools")
            .chain(names("excludeTools"))
            .collect();
        if server.get("includeTools").is_some() {
            let allowed: Vec<&str> = names("includeTools")
                .filter(|name| !blocked.contains(name))
                .collect();
            self.keys.push(format!("tools(allow = {allowed:?})"));
        } else if !blocked.is_empty() {
            self.keys.push(format!("tools(block = {blocked:?})"));
        }
    }

    fn stdio(&mut self, command: &str, server: &Value) {
        let mut words = Vec::new();
        let mut before = String::new();
        let arguments = server.list("args").iter().map(|word| {
            word.as_str()
                .map_or_else(|| word.to_string(), str::to_owned)
        });
        for (position, word) in [command.to_owned()]
            .into_iter()
            .chain(arguments)
            .enumerate()
        {
            if may_be_secret(&word) || may_be_a_flags_secret(&before, &word) {
                let variable = self.variable(
                    &word,
                    &format!("ARGUMENT_{position}"),
                    &format!("argument {position} of the command"),
                );
                words.push(format!("&std::env::var({variable:?}).unwrap_or_default()"));
            } else {
                words.push(format!("{word:?}"));
            }
            before = word;
        }
        self.keys.push(format!("command = [{}]", words.join(", ")));

        // The child's environment holds only what is given, and launchers such as `npx` need these two.
        let mut env = Vec::new();
        for name in ["PATH", "HOME"] {
            if server["env"].get(name).is_none() {
                env.push(format!("{name:?} = std::env::var({name:?}).ok()"));
            }
        }
        for (name, value) in server.entries("env") {
            // Two servers may each have an `API_KEY` of their own.
            let variable = self.variable(
                value.as_str().unwrap_or_default(),
                name,
                &format!("the server's {name:?}"),
            );
            env.push(format!("{name:?} = toolwire::Secret::env({variable:?})"));
        }
        self.keys.push(format!("env({})", env.join(", ")));
    }

    /// The variable that the value refers to, or else a new one that ends in `suffix`.
    fn variable(&mut self, value: &str, suffix: &str, content: &str) -> String {
        let own = replace_runs(&format!("{}_{suffix}", self.name), |c| {
            c.is_ascii_alphanumeric()
        })
        .to_uppercase();
        let variable = referenced(value).map_or(own, str::to_owned);
        self.variables.push((variable.clone(), content.to_owned()));
        variable
    }
}

/// The name in `${NAME}`, `${env:NAME}` or `${NAME:-default}`, if that is the whole value.
fn referenced(value: &str) -> Option<&str> {
    let inside = value.strip_prefix("${")?.strip_suffix('}')?;
    let name = inside.trim_start_matches("env:").split(":-").next()?;
    (!name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
    .then_some(name)
}

/// A flag's value is copied only if it is a package, a path, a URL or one short word, and the flag is no secret's.
fn may_be_a_flags_secret(flag: &str, value: &str) -> bool {
    if !flag.starts_with('-')
        || flag.contains('=')
        || value.starts_with("--")
        || BEFORE_PACKAGES.contains(&flag)
    {
        return false;
    }
    let is_a_place = value.starts_with(['/', '.', '~']) || value.starts_with("http");
    let is_a_word = value.len() <= 12
        && value
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    flag.len() == 2 || sounds_secret(flag) || !(is_a_place || is_a_word)
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("pat") || SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether the text has a value that is assigned, a password in a URL, or a run of characters that is no word.
fn may_be_secret(text: &str) -> bool {
    let is_random = |run: &str| {
        let has_digits = run.contains(|c: char| c.is_ascii_digit());
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        run.len() >= 20 || (run.len() >= 8 && (has_digits || capitals >= 3))
    };
    let has_password = text.contains(':') && text.contains('@');
    text.contains(['=', '?', '$', '{', ' ', '#', '!'])
        || has_password
        || text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_random)
}
