//! The ways in which services page. Each row is a list of 7 items, 3 a page, whose document names only its inputs.

use crate::prelude::*;

/// How a request names the position of the item at this index.
type Mark = fn(usize) -> Value;
const TOKEN: Mark = |at| format!("c+{at}/=").into();
const PAGE: Mark = |at| (at / 3 + 1).into();
const PAGE_FROM_0: Mark = |at| (at / 3).into();
const OFFSET: Mark = |at| at.into();
const LAST_ID: Mark = |at| format!("i{}", at as i64 - 1).into();
const TIME: Mark = |at| (1_700_000 - at).into();

fn items() -> Vec<Value> {
    (0..7).map(|at| json!({ "id": format!("i{at}") })).collect()
}

/// The reply's words are filled in, and a member that is `$next` or `$url` is left out on the last page.
fn filled(template: &Value, words: &Value) -> Value {
    match template {
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|(_, member)| member.as_str().is_none_or(|word| words[word] != "absent"));
            kept.map(|(key, member)| (key.clone(), filled(member, words)))
                .collect()
        }
        Value::Array(items) => items.iter().map(|item| filled(item, words)).collect(),
        Value::String(word) => words.get(word).unwrap_or(template).clone(),
        _ => template.clone(),
    }
}

async fn service(input: &'static str, mark: Mark, reply: Value) -> Mock {
    Mock::start(move |seen| {
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let in_query = url::form_urlencoded::parse(seen.query().as_bytes()).find(|(name, _)| name == input);
        let given = in_query.map(|(_, value)| value.into_owned()).or(seen.json().get(input).cloned().map(text));
        let Some(at) = given.map_or(Some(0), |given| (0..12).find(|at| text(mark(*at)) == given)) else {
            return mock::json(400, json!({}));
        };
        let query = url::form_urlencoded::Serializer::new(String::new()).append_pair(input, &text(mark(at + 3))).finish();
        let (more, url) = (at + 3 < 7, format!("http://{}/things?{query}", seen.header("host")));
        let ahead = |value: Value| if more { value } else { "absent".into() };
        let words = json!({
            "$items": items().into_iter().skip(at).take(3).collect::<Value>(), "$more": more, "$last": !more, "$here": mark(at),
            "$next": ahead(mark(at + 3)), "$url": ahead(url.clone().into()), "$kept": mark(at + 3),
        });
        let link = format!("</things>; rel=\"first\", <{url}>; rel=\"next\"");
        match reply == "$linked" {
            true => mock::reply(200, &[("link", if more { &link } else { "</things>; rel=first" })], words["$items"].to_string()),
            false => mock::json(200, filled(&reply, &words)),
        }
    })
    .await
}

#[tokio::test]
async fn each_style_is_walked_with_nothing_declared() {
    let rows: [(&str, &str, Mark, Value, usize); 24] = [
        ("", "after", TOKEN, json!("$linked"), 3),
        (
            "",
            "$skiptoken",
            TOKEN,
            json!({ "value": "$items", "@odata.nextLink": "$url" }),
            3,
        ),
        (
            "",
            "page",
            PAGE,
            json!({ "_embedded": { "things": "$items" }, "_links": { "next": { "href": "$url" } } }),
            3,
        ),
        (
            "",
            "p",
            TOKEN,
            json!({ "data": "$items", "links": [{ "rel": "next", "uri": "$url" }] }),
            3,
        ),
        (
            "pageToken",
            "pageToken",
            TOKEN,
            json!({ "items": "$items", "nextPageToken": "$next", "nextSyncToken": "s" }),
            3,
        ),
        (
            "cursor",
            "cursor",
            TOKEN,
            json!({ "things": "$items", "meta": { "next_cursor": "$next", "prev_cursor": "p" } }),
            3,
        ),
        (
            "pagination_token",
            "pagination_token",
            TOKEN,
            json!({ "data": "$items", "meta": { "next_token": "$next" } }),
            3,
        ),
        (
            "after",
            "after",
            TOKEN,
            json!({ "nodes": "$items", "pageInfo": { "endCursor": "$kept", "hasNextPage": "$more" } }),
            3,
        ),
        (
            "offset",
            "offset",
            TOKEN,
            json!({ "records": "$items", "offset": "$next" }),
            3,
        ),
        (
            "Marker",
            "Marker",
            TOKEN,
            json!({ "Users": "$items", "Marker": "$next", "IsTruncated": "$more" }),
            3,
        ),
        (
            "since until",
            "until",
            TIME,
            json!({ "things": "$items", "pagination": { "next": "$next", "prev": 1 } }),
            3,
        ),
        (
            "start limit",
            "start",
            OFFSET,
            json!({ "values": "$items", "nextPageStart": "$next", "isLastPage": "$last" }),
            3,
        ),
        (
            "body.start_cursor",
            "start_cursor",
            TOKEN,
            json!({ "results": "$items", "next_cursor": "$next", "has_more": "$more" }),
            3,
        ),
        (
            "starting_after",
            "starting_after",
            LAST_ID,
            json!({ "data": "$items", "has_more": "$more" }),
            3,
        ),
        ("since_id", "since_id", LAST_ID, json!("$items"), 4),
        ("page", "page", PAGE, json!("$items"), 4),
        ("page", "page", PAGE_FROM_0, json!("$items"), 3),
        (
            "page",
            "page",
            PAGE,
            json!({ "data": "$items", "page": "$here", "total_pages": 3 }),
            3,
        ),
        (
            "page",
            "page",
            PAGE_FROM_0,
            json!({ "content": "$items", "number": "$here", "totalPages": 3 }),
            3,
        ),
        (
            "page",
            "page",
            PAGE_FROM_0,
            json!({ "hits": "$items", "nbPages": 3 }),
            3,
        ),
        (
            "page[number]",
            "page[number]",
            PAGE,
            json!({ "data": "$items", "meta": { "total": 7 } }),
            4,
        ),
        ("$skip", "$skip", OFFSET, json!({ "value": "$items" }), 4),
        (
            "offset marker",
            "offset",
            OFFSET,
            json!({ "entries": "$items", "total_count": 7, "next_marker": null }),
            3,
        ),
        (
            "body.offset",
            "offset",
            OFFSET,
            json!({ "warnings": [1], "result": { "rows": "$items", "total": 7 } }),
            3,
        ),
    ];
    for (declared, input, mark, reply, requests) in rows {
        let server = service(input, mark, reply.clone()).await;
        let item = match declared.strip_prefix("body.") {
            Some(name) => {
                let content = json!({ "application/json": { "schema": { "properties": { name: {}, "q": {} } } } });
                json!({ "post": { "operationId": "search", "requestBody": { "content": content } } })
            }
            None => {
                let schema = |name| {
                    if name == "start" {
                        json!({ "type": "integer" })
                    } else {
                        json!({})
                    }
                };
                let parameter =
                    |name| json!({ "name": name, "in": "query", "schema": schema(name) });
                json!({ "get": { "operationId": "search", "parameters": declared.split_whitespace().chain(["q"]).map(parameter).collect::<Value>() } })
            }
        };
        let filter = if item.get("post").is_some() {
            json!({ "body": { "q": "x" } })
        } else {
            json!({ "q": "x" })
        };
        let session = session(api(&server, json!({ "/things": item })));
        let result = session
            .call(ToolCall::new("api__search", filter).all_pages())
            .await
            .done();
        assert_eq!(
            (&result["body"], result.get("more"), server.count()),
            (&items().into(), None, requests),
            "{input} {reply}"
        );
        assert!(
            server
                .seen()
                .iter()
                .all(|seen| seen.query().contains("q=x") || seen.json()["q"] == "x"),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn an_extension_states_or_forbids_paging() {
    let reply = json!({ "found": "$items", "zzz": [{}, {}, {}, {}], "place": "$next" });
    for (key, stated, count) in [
        (
            "x-toolwire-paging",
            json!({ "cursor": "spot", "next": "place", "items": "found" }),
            Some(7),
        ),
        (
            "x-fern-pagination",
            json!({ "cursor": "$request.spot", "next_cursor": "$response.place", "results": "$response.found" }),
            Some(7),
        ),
        (
            "x-speakeasy-pagination",
            json!({ "inputs": [{ "name": "spot", "type": "cursor" }], "outputs": { "nextCursor": "$.place", "results": "$.found" } }),
            Some(7),
        ),
        ("x-toolwire-paging", json!(false), None),
    ] {
        let server = service("spot", TOKEN, reply.clone()).await;
        let get = json!({ "operationId": "op", key: stated, "parameters": [{ "name": "spot", "in": "query" }] });
        let outcome = session(api(&server, json!({ "/things": { "get": get } })))
            .call(ToolCall::new("api__op", json!({})).all_pages())
            .await;
        assert_eq!(
            outcome.to_model()["body"].as_array().map(Vec::len),
            count,
            "{stated}"
        );
    }
}
