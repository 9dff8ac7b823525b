//! A file that is no usable document gets a clear refusal, under a cap on memory and processor time.
#![cfg(target_os = "linux")]

use crate::prelude::*;

async fn tools(content: impl AsRef<[u8]>) -> Ran {
    let folder = tempdir().unwrap();
    write(folder.path(), "spec", content);
    capped(folder.path()).await
}

async fn capped(folder: &Path) -> Ran {
    let mut shell = Command::new("sh");
    shell.current_dir(folder).args([
        "-c",
        r#"ulimit -d 1000000 && ulimit -t 60 && exec "$0" tools --json --spec spec"#,
        TOOLWIRE,
    ]);
    run(shell).await
}

#[tokio::test]
async fn each_kind_of_wrong_file_is_named() {
    let bomb = (1..12).map(|level| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{}, ", level - 1).repeat(9)
        )
    });
    let looped = json!({ "openapi": "3.0.0", "paths": { "/a": { "$ref": "#/paths/~1b" }, "/b": { "$ref": "#/paths/~1a" } } });
    let cases = [
        (
            notes().to_string()[..80].to_owned(),
            "spec:1:80: the JSON ends too early",
        ),
        (String::new(), "the document is empty"),
        (
            "<!doctype html><h1>502</h1>".to_owned(),
            "an HTML or XML page",
        ),
        (
            json!({ "info": { "name": "Notes" }, "item": [] }).to_string(),
            "a Postman collection",
        ),
        (
            "openapi: 4.0.0".to_owned(),
            "version 4.0.0 is not supported",
        ),
        (
            "openapi: 3.0.0\npaths:\n  /a: [\n".to_owned(),
            "invalid YAML",
        ),
        (
            format!("openapi: 3.0.0\na0: &a0 ha\n{}", bomb.collect::<String>()),
            "aliases expand",
        ),
        (looped.to_string(), "reference loop"),
        ("[".repeat(1_000_000), "nests deeper than the limit of 128"),
        (
            format!("openapi: 3.0.0\na: {}", "[".repeat(1_000_000)),
            "nests deeper than the limit of 128",
        ),
    ];
    for (content, reason) in cases {
        assert_has(tools(content).await.expect(1).err, &[reason]);
    }
    assert_has(
        tools(b"openapi: 3.0.0\ninfo: {title: Caf\xe9}")
            .await
            .expect(1)
            .err,
        &["spec:2:18", "not valid UTF-8"],
    );
}

#[tokio::test]
async fn a_file_past_the_size_limit_is_not_read_to_its_end() {
    let folder = tempdir().unwrap();
    std::fs::File::create(folder.path().join("spec"))
        .unwrap()
        .set_len(8 << 30)
        .unwrap();
    assert_has(
        capped(folder.path()).await.expect(1).err,
        &["past the size limit"],
    );
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_the_same_tools_as_a_clean_one() {
    let yaml = "openapi: 3.1.0\npaths:\n  /a:\n    get: &get\n      description: |\n        One.\n        Two.\n      parameters:\n        \
                - {name: no, in: query, schema: {type: integer, maximum: 99999999999999999999999}}\n      \
                responses: {200: {description: ok}}\n    put: {<<: *get}\n";
    let clean = tools(yaml).await.expect(0).json();
    assert_eq!(clean[1]["inputSchema"]["properties"]["no"]["maximum"], 1e23);

    let crlf = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [crlf.into_bytes(), utf_16] {
        assert_eq!(tools(saved).await.expect(0).json(), clean);
    }
}

#[tokio::test]
async fn a_flaw_costs_only_its_own_place_and_is_reported_by_pointer() {
    let mut document = notes();
    document["paths"]["/notes"]["get"]["parameters"] = json!([{ "$ref": "#/nowhere" }]);
    let text = "/paths/~1notes/post/requestBody/content/application~1json/schema/properties/text";
    *document.pointer_mut(text).unwrap() =
        json!({ "type": "string", "description": null, "pattern": "(", "default": 1 });

    let ran = tools(document.to_string()).await.expect(0);
    assert_eq!(
        ran.json()[1]["inputSchema"]["properties"]["body"]["properties"]["text"],
        json!({ "type": "string" })
    );
    let places =
        ["description", "pattern", "default"].map(|keyword| format!("spec#{text}/{keyword}: "));
    assert_has(&ran.err, &places.each_ref().map(String::as_str));
    assert_has(&ran.err, &["spec#/paths/~1notes/get/parameters/0: "]);
}
