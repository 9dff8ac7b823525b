//! Files, errors and awkward keys in each provider's form of a result.

use toolwire::ModelOutput;
use toolwire::model::Dialect;

use crate::prelude::*;

const DIALECTS: [Dialect; 4] = [
    Dialect::Anthropic,
    Dialect::OpenAiResponses,
    Dialect::Gemini,
    Dialect::OpenAiChat,
];

async fn written(
    status: u16,
    content_type: &'static str,
    body: Vec<u8>,
    output: ModelOutput,
) -> [Value; 4] {
    let server =
        Mock::start(move |_| reply(status, &[("content-type", content_type)], body.clone())).await;
    let outcome = read(&session(notes(&server.url).to_model_output(output))).await;
    DIALECTS.map(|dialect| dialect.present(&[]).unwrap().result(&json!({}), &outcome))
}

fn file(start: &[u8]) -> Vec<u8> {
    [start, &[0; 30_000]].concat()
}

#[tokio::test]
async fn pictures_and_pdfs_are_media_whatever_their_label_and_budget() {
    let mut picture = super::todays_providers::png(10);
    picture.splice(33..33, vec![0; 30_008 - picture.len()]);
    let [anthropic, responses, gemini, chat] = written(
        200,
        "application/octet-stream",
        picture,
        ModelOutput::offload(),
    )
    .await;
    assert_eq!(anthropic["content"][1]["source"]["media_type"], "image/png");
    assert_has(
        &responses["output"][1]["image_url"],
        &["data:image/png;base64,iVBOR"],
    );
    assert_eq!(
        gemini["functionResponse"]["parts"][0]["inlineData"]["mimeType"],
        "image/png"
    );
    for text in [
        &anthropic["content"][0],
        &responses["output"][0],
        &gemini["functionResponse"]["response"],
        &chat,
    ] {
        assert!(
            text.to_string().len() < 300 && text.to_string().contains("30008"),
            "{text}"
        );
    }
    let [anthropic, responses, ..] = written(
        200,
        "application/pdf",
        super::todays_providers::pdf(1),
        ModelOutput::default(),
    )
    .await;
    assert_eq!(
        [
            &anthropic["content"][1]["type"],
            &responses["output"][1]["type"]
        ],
        ["document", "input_file"]
    );
    for result in written(200, "application/zip", file(b"PK"), ModelOutput::default()).await {
        assert!(
            result.to_string().len() < 300 && result.to_string().contains("application/zip"),
            "{result}"
        );
    }
}

#[tokio::test]
async fn an_error_status_is_flagged_and_nothing_is_sent_that_a_provider_refuses() {
    let [anthropic, _, gemini, _] = written(
        404,
        "application/json",
        b"{}".into(),
        ModelOutput::default(),
    )
    .await;
    assert_eq!(
        (
            &anthropic["is_error"],
            &gemini["functionResponse"]["response"]["error"]["status"]
        ),
        (&json!(true), &json!(404))
    );
    let [_, _, gemini, _] = written(
        200,
        "application/json",
        br##"[{"$ref":"#/a"}]"##.into(),
        ModelOutput::default(),
    )
    .await;
    assert!(
        gemini["functionResponse"]["response"]["output"]
            .as_str()
            .unwrap()
            .contains("$ref")
    );
    let [anthropic, ..] = written(200, "text/plain", Vec::new(), " ".into()).await;
    assert_eq!(anthropic["content"], "(no content)");
}
