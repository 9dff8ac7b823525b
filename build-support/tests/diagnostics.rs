//! What the build script says about each mistake.

use std::path::Path;

use toolwire_testing::assert_has;
use toolwire_testing::project::write;

const DOCUMENT: &str = "\
openapi: 3.1.0
servers: [{ url: 'https://api.example.com' }]
paths:
  /{owner}/issues: { get: { operationId: issues/list } }
  /status: { get: { operationId: status } }
";

fn connection(module: &str, keys: &str) -> String {
    format!("#[toolwire::connection({keys})]\nmod {module} {{}}\n")
}

fn plain(module: &str) -> String {
    connection(module, r#"spec = "api.yaml", description = "An API.""#)
}

/// The errors and warnings for these files of `agent/`, beside which `api.yaml` holds [`DOCUMENT`].
fn said(files: &[(&str, &str)]) -> String {
    let package = tempfile::tempdir().unwrap();
    write(package.path(), "agent/connections/api.yaml", DOCUMENT);
    files
        .iter()
        .for_each(|(path, content)| write(&package.path().join("agent"), path, content));
    let (_, report) =
        toolwire_build::__private::check(package.path(), Path::new("agent/connections"));
    let warnings = report
        .warnings
        .iter()
        .map(|warning| format!("warning: {warning}\n"));
    (report.render_errors() + &warnings.collect::<String>()).replace('\\', "/")
}

/// The same for one connection with further keys.
fn said_of(keys: &str) -> String {
    said(&[(
        "connections/api.rs",
        &connection(
            "api",
            &format!("spec = \"api.yaml\", description = \"An API.\",\n{keys}"),
        ),
    )])
}

#[test]
fn a_sound_project_gets_no_word_however_its_files_are_saved() {
    let saved = format!("\u{feff}{}", plain("r#type").replace('\n', "\r\n"));
    let files = [
        ("connections/type.rs", saved.as_str()),
        ("connections/.#type.rs", "a lock file"),
        ("tools/types.rs", ""),
    ];
    assert_eq!(said(&files), "");
}

#[test]
fn two_connections_with_one_name_are_both_underlined() {
    let text = said(&[
        ("connections/my-api.rs", &plain("my_api")),
        ("connections/my_api.rs", &plain("my_api")),
    ]);
    assert_has(
        text,
        &[
            "`my-api` and `my_api` have one name",
            "my-api.rs:2:5",
            "my_api.rs:2:5",
            "^^^^^^ named again here",
        ],
    );
}

#[test]
fn a_tool_or_subagent_inside_a_namespace_names_both_sides() {
    let function = "/// Lists.\n#[toolwire::tool]\nfn api__list() {}";
    for (path, content, trespasser) in [
        (
            "tools/api__list.rs",
            "",
            "the tool file `agent/tools/api__list.rs`",
        ),
        ("tools/api.rs", "", "the tool file `agent/tools/api.rs`"),
        ("tools/extra.rs", function, "the tool `api__list`"),
        (
            "subagents/api__helper/agent.rs",
            "",
            "the subagent `agent/subagents/api__helper`",
        ),
    ] {
        let text = said(&[("connections/api.rs", &plain("api")), (path, content)]);
        assert_has(
            text,
            &[
                trespasser,
                "inside the namespace of the connection `api`",
                "api.rs:2:5",
            ],
        );
    }
}

#[test]
fn a_tool_inside_a_built_in_tools_namespace_fails_the_build_as_it_would_the_registry() {
    let text = said(&[(
        "tools/a.rs",
        "/// Reads.\n#[toolwire::tool]\nfn connection_call__read() {}",
    )]);
    assert_has(
        text,
        &[
            "`connection_call__read` is inside the namespace of a built-in tool",
            "a.rs:3:4",
        ],
    );
}

#[test]
fn a_key_in_the_wrong_form_or_on_the_wrong_protocol_is_refused() {
    for (keys, expected) in [
        ("operations = 1", "write this as `operations("),
        ("rename = 1", "write this as `rename("),
        (
            "provided_arguments = 1",
            "write this as `provided_arguments(",
        ),
        ("auth(a = 1)", "write this as `auth ="),
        (
            r#"undeclared_arguments = "never""#,
            r#"expected "warn", "error", "accept", "add" or a list"#,
        ),
        (r#"undeclared_arguments = "add""#, r#""add" is for MCP"#),
        (
            "refuse_drift = true",
            "`refuse_drift` does not apply to an OpenAPI connection",
        ),
        (r#"spec_value = "a""#, "`spec_value` conflicts with `spec`"),
    ] {
        assert_has(said_of(keys), &[expected]);
    }
}

#[test]
fn two_local_tools_with_one_name_are_both_underlined() {
    let function = "/// Adds.\n#[toolwire::tool]\nfn add() {}";
    assert_has(
        said(&[("tools/a.rs", function), ("tools/b.rs", function)]),
        &["two tools are named `add`", "a.rs:3:4", "b.rs:3:4"],
    );
}

#[test]
fn a_file_has_to_hold_one_connection_with_its_own_good_name() {
    for (file, content, parts) in [
        (
            "GitHub.rs",
            plain("GitHub"),
            [
                "`GitHub` is not a connection name",
                "rename `agent/connections/GitHub.rs`",
            ],
        ),
        (
            "connection_call.rs",
            plain("connection_call"),
            ["is reserved", "connection_call.rs:2:5"],
        ),
        (
            "github.rs",
            plain("gitlab"),
            [
                "the module `gitlab` differs from its file's stem",
                "write `mod github`",
            ],
        ),
        (
            "helpers.rs",
            "fn help() {}".to_owned(),
            [
                "`agent/connections/helpers.rs` holds no connection",
                "move the file",
            ],
        ),
        (
            "api.rs",
            plain("api") + &plain("other"),
            ["a file holds one connection", "a second connection"],
        ),
        ("api.rs", "mod api {".to_owned(), ["error", "api.rs:1:9"]),
    ] {
        assert_has(said(&[(&format!("connections/{file}"), &content)]), &parts);
    }
}

#[test]
fn the_attribute_is_read_as_the_macro_reads_it() {
    assert_has(
        said_of("aproval = Approval::always()"),
        &[
            "unknown key `aproval`; did you mean `approval`?",
            "api.rs:2:1",
        ],
    );
}

#[test]
fn what_matches_nothing_in_the_document_gets_the_nearest_name() {
    let filter = said_of(r#"operations(allow = ["status", "issues/lst"])"#);
    assert_has(
        filter,
        &[
            "`issues/lst` matches no tool of `api`; did you mean `issues/list`?",
            "api.rs:2:31",
        ],
    );
    let provided = said_of(r#"provided_arguments(ownr = "acme")"#);
    assert_has(
        provided,
        &[
            "argument `ownr` matches no input",
            "did you mean `owner`?",
            "api.rs:2:20",
        ],
    );
    assert_has(
        said_of(r#"rename("issues/list" = "status")"#),
        &["`status` would name both `status` and `issues/list`"],
    );
}

#[test]
fn an_operation_that_a_provided_argument_does_not_confine_is_a_warning_unless_the_author_chooses() {
    let with = |choice: &str| said_of(&format!(r#"provided_arguments(owner = "acme"), {choice}"#));
    assert_has(
        with(""),
        &[
            "warning: agent/connections/api.rs: the provided argument `owner` does not confine `status`",
        ],
    );
    assert_has(
        with(r#"undeclared_arguments = "error""#),
        &["error: the provided argument `owner` does not confine"],
    );
    assert_eq!(with(r#"undeclared_arguments = "accept""#), "");
}

#[test]
fn a_document_needs_a_usable_server() {
    let with = |server| {
        said(&[
            ("connections/api.rs", &plain("api")),
            (
                "connections/api.yaml",
                &DOCUMENT.replace("https://api.example.com", server),
            ),
        ])
    };
    assert_has(
        with("/v1"),
        &[
            "no usable base URL for `status`, `issues_list`",
            "add `base_url =",
        ],
    );
    assert_has(
        with("http://api.example.com"),
        &[
            "no usable base URL",
            "plain http is allowed only on loopback",
        ],
    );
}

#[test]
fn a_missing_or_unparsable_document_gives_its_place() {
    let missing = said(&[("connections/api.rs", &plain("api").replace("yaml", "yml"))]);
    assert_has(
        missing,
        &[
            "cannot read the document `agent/connections/api.yml`",
            "api.rs:1:31",
            "did you mean `api.yaml`?",
        ],
    );

    let with = |document| {
        said(&[
            ("connections/api.rs", &plain("api")),
            ("connections/api.yaml", document),
        ])
    };
    assert_has(
        with("{\n  \"openapi\": \"3.1.0\"\n  \"paths\": {}\n}"),
        &["api.yaml:3:3: invalid JSON", "- here"],
    );
    assert_has(
        with("openapi: 3.1.0\npaths:\n\t/a: {}\n"),
        &["api.yaml:3:", "invalid YAML"],
    );
    let inline = connection(
        "api",
        r#"spec_inline = "{\"openapi\": }}", description = "An API.""#,
    );
    assert_has(
        said(&[("connections/api.rs", &inline)]),
        &["api.rs (spec_inline):1:13"],
    );
}

#[test]
fn a_pin_that_cannot_serve_says_what_to_do() {
    let remote = plain("api").replace("api.yaml", "https://api.example.com/spec");
    let with = |pin| {
        said(&[
            ("connections/api.rs", &remote),
            ("connections/pins/api.json", pin),
        ])
    };
    assert_has(with("<<<<<<< HEAD"), &["it is damaged", "toolwire sync"]);
    assert_has(
        with(r#"{"version": 3, "pin": 1}"#),
        &["format version 3; upgrade toolwire"],
    );
    let moved = r#"{"version": 1, "pin": {"openapi": {"url": "https://api.example.com/old", "documents": {}}}}"#;
    assert_has(
        with(moved),
        &["was not made from this URL", "toolwire sync api"],
    );
}

#[test]
fn a_correction_that_has_lapsed_is_underlined_in_its_own_file() {
    let overlay = "overlay: 1.0.0\nactions:\n  - target: $.paths['/gone']\n    remove: true\n";
    let file = connection(
        "api",
        r#"spec = "api.yaml", description = "An API.", overlay = ["fix.yaml"]"#,
    );
    let text = said(&[
        ("connections/api.rs", &file),
        ("connections/fix.yaml", overlay),
    ]);
    assert_has(
        text,
        &[
            "fix.yaml:3:13",
            "matches nothing",
            "- target: $.paths['/gone']",
        ],
    );
    assert_has(
        said_of(r#"overlay = "absent.yaml""#),
        &["cannot read the overlay"],
    );
    assert_has(
        said_of(r#"describe("statsu" = "Says.")"#),
        &["did you mean `status`?", "^^^^^^^^"],
    );
    assert_has(
        said_of(r#"unchecked_bodies = ["statsu"]"#),
        &["did you mean `status`?", "^^^^^^^^"],
    );
    let unpinned = connection(
        "api",
        r#"url = "https://example.com/mcp", description = "A.", describe("a" = "B.")"#,
    );
    assert_has(
        said(&[("connections/api.rs", &unpinned)]),
        &["only a pinned server's tools", "toolwire sync api"],
    );
}
