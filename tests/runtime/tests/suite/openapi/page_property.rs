//! Lists of generated servers: a result has every item once, or says that it does not.

use std::collections::BTreeMap;
use std::sync::Mutex;

use toolwire_testing::mock::Response;
use toolwire_testing::random::{Rng, cases, pick};

use crate::prelude::*;

/// Each style's operation, and the input by which it moves on.
const STYLES: [(&str, &str, &str); 8] = [
    ("cursor", "cursor", "string"),
    ("token", "pageToken", "string"),
    ("page", "page", "integer"),
    ("offset", "offset", "integer"),
    ("after", "starting_after", "string"),
    ("header", "page", "integer"),
    ("link", "cursor", "string"),
    // Its cursor has a name that no table knows.
    ("odd", "cursor", "string"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    /// It gives only the first half of the list, and a total of all.
    Cap,
    FailureUnder200,
    ServerError,
    OddHeader,
    /// A second list that could as well hold the items.
    TwoLists,
    IgnoresPosition,
}

#[derive(Clone, Debug)]
struct Service {
    style: &'static str,
    count: usize,
    /// The most that it gives at once, whatever is asked.
    size: usize,
    list: &'static str,
    holder: Option<&'static str>,
    has_total: bool,
    has_flag: bool,
    has_empty_page: bool,
    decoys: Value,
    trouble: Trouble,
}

impl Service {
    fn new(rng: &mut Rng) -> Self {
        let mut decoys = json!({});
        let all = [
            ("request_id", json!("req-1")),
            ("warnings", json!([{ "code": 1 }])),
            ("errors", json!([])),
            ("took", json!(12)),
            ("status", json!("ok")),
            ("total_cost", json!(900)),
            ("facets", json!([{ "name": "a" }])),
            ("generated_at", json!("2026-01-01")),
        ];
        for (key, value) in all {
            if rng.u8(..4) == 0 {
                decoys[key] = value;
            }
        }
        let troubles = [
            Trouble::Cap,
            Trouble::FailureUnder200,
            Trouble::ServerError,
            Trouble::OddHeader,
            Trouble::TwoLists,
            Trouble::IgnoresPosition,
        ];
        let style = pick(rng, &STYLES).0;
        Self {
            style,
            count: rng.usize(0..24),
            size: rng.usize(3..12),
            list: *pick(rng, &["data", "items", "results", "widgets"]),
            holder: *pick(
                rng,
                &[
                    None,
                    None,
                    Some("meta"),
                    Some("pagination"),
                    Some("result_info"),
                ],
            ),
            has_total: rng.bool(),
            has_flag: rng.bool(),
            has_empty_page: ["cursor", "token"].contains(&style) && rng.u8(..5) == 0,
            decoys,
            trouble: if rng.u8(..3) == 0 {
                *pick(rng, &troubles)
            } else {
                Trouble::None
            },
        }
    }

    fn is_supported(&self) -> bool {
        self.trouble == Trouble::None && self.style != "odd"
    }

    fn answer(&self, seen: &Seen, query: &BTreeMap<String, String>) -> Response {
        let size = query
            .get("limit")
            .map_or(self.size, |limit| self.size.min(limit.parse().unwrap()));
        let position = query.get(STYLES.iter().find(|style| style.0 == self.style).unwrap().1);
        let number = position.map(|text| {
            text.trim_matches(|c: char| !c.is_ascii_digit())
                .parse::<usize>()
                .unwrap()
        });
        let start = match (self.style, number) {
            _ if self.trouble == Trouble::IgnoresPosition => 0,
            (_, None) => 0,
            ("page" | "header", Some(page)) => page.saturating_sub(1) * size,
            ("after", Some(id)) => id + 1,
            (_, Some(start)) => start,
        };
        match self.trouble {
            Trouble::FailureUnder200 if start > 0 => {
                return mock::json(200, json!({ "ok": false, "error": "ratelimited" }));
            }
            Trouble::ServerError if start > 0 => return mock::json(500, json!({ self.list: [] })),
            _ => {}
        }
        let available = if self.trouble == Trouble::Cap {
            self.count / 2
        } else {
            self.count
        };
        let is_empty = self.has_empty_page
            && start == size
            && position.is_some_and(|text| text.starts_with('c'));
        let end = if is_empty {
            start
        } else {
            available.min(start + size)
        };
        let items: Vec<Value> = (start..end)
            .map(|number| json!({ "id": format!("item{number}"), "next_due": "soon" }))
            .collect();
        let goes_on = end < available;
        let cursor = goes_on.then(|| format!("{}{end}", if is_empty { "e" } else { "c" }));
        let next_url = |position: String| {
            format!(
                "http://{}{}?{position}{}",
                seen.header("host"),
                seen.path(),
                filters(query)
            )
        };

        let mut facts = json!({});
        let mut header = None;
        match self.style {
            "cursor" => facts["next_cursor"] = json!(cursor),
            "token" if goes_on => facts["nextPageToken"] = json!(cursor),
            "odd" if goes_on => facts["resume_from"] = json!(cursor),
            "link" => {
                facts["next"] = json!(cursor.map(|cursor| next_url(format!("cursor={cursor}"))))
            }
            "header" if goes_on => {
                header = Some(format!(
                    "<{}>; rel=\"next\"",
                    next_url(format!("page={}", end / size + 1))
                ))
            }
            _ => {}
        }
        if self.has_total || self.trouble == Trouble::Cap {
            facts["total_count"] = self.count.into();
        }
        if self.has_flag {
            facts["has_more"] = goes_on.into();
        }
        let mut body = self.decoys.clone();
        match self.holder {
            Some(holder) => body[holder] = facts,
            None => body
                .as_object_mut()
                .unwrap()
                .extend(facts.as_object().unwrap().clone()),
        }
        body[self.list] = items.into();
        if self.trouble == Trouble::TwoLists {
            body["gadgets"] = json!([{ "id": format!("gadget{start}") }]);
        }
        let mut response = mock::json(200, body);
        if let Some(header) = header {
            let odd: &[u8] = if self.trouble == Trouble::OddHeader {
                b"; title=\"caf\xe9\""
            } else {
                b""
            };
            response.headers_mut().insert(
                "link",
                [header.as_bytes(), odd].concat().try_into().unwrap(),
            );
        }
        response
    }
}

fn filters(query: &BTreeMap<String, String>) -> String {
    let kept = query
        .iter()
        .filter(|(name, _)| ["state", "index", "since", "limit"].contains(&name.as_str()));
    kept.map(|(name, value)| format!("&{name}={value}"))
        .collect()
}

fn query_of(seen: &Seen) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(seen.query().as_bytes())
        .into_owned()
        .collect()
}

fn paths() -> Value {
    let parameter =
        |name: &str, kind: &str| json!({ "name": name, "in": "query", "schema": { "type": kind } });
    let mut paths = json!({});
    for (style, input, kind) in STYLES {
        let mut since = parameter("since", "string");
        since["schema"]["format"] = "date".into();
        let parameters = [
            parameter("index", "string"),
            parameter("state", "string"),
            since,
            parameter("limit", "integer"),
            parameter(input, kind),
        ];
        paths[format!("/{style}")] =
            json!({ "get": { "operationId": style, "parameters": parameters } });
    }
    paths
}

async fn check(seeds: u64) {
    let services: Arc<Mutex<Option<Service>>> = Arc::default();
    let current = services.clone();
    let server = Mock::start(move |seen| {
        current
            .lock()
            .unwrap()
            .as_ref()
            .unwrap()
            .answer(seen, &query_of(seen))
    })
    .await;
    let session = session(api(&server, paths()));
    let mut supported = 0;
    let mut wrongly_incomplete = Vec::new();
    for mut case in cases(seeds) {
        let service = Service::new(&mut case.rng);
        *services.lock().unwrap() = Some(service.clone());
        let mut input = json!({});
        for (name, value) in [
            ("state", json!("open")),
            ("index", json!("main")),
            ("since", json!("2026-01-01")),
            ("limit", json!(5)),
        ] {
            if case.rng.u8(..3) == 0 {
                input[name] = value;
            }
        }
        let outcome = session
            .call(ToolCall::new(format!("api__{}", service.style), input.clone()).all_pages())
            .await;
        for seen in server.take() {
            for name in ["state", "index", "since"] {
                assert_eq!(
                    query_of(&seen).get(name).map(String::as_str),
                    input[name].as_str(),
                    "{service:?}: {}",
                    seen.target
                );
            }
        }
        let result = outcome.to_model();
        let says_so = outcome.is_failure() || result.get("more").is_some();
        let text = result["body"].to_string();
        let is_whole = (0..service.count)
            .all(|number| text.matches(&format!("\"item{number}\"")).count() == 1);
        assert!(is_whole || says_so, "{service:?} for {input}: {result}");
        if service.is_supported() {
            supported += 1;
            if says_so {
                wrongly_incomplete.push(format!("{service:?}: {}", result["more"]));
            }
        }
    }
    println!(
        "{} of {supported} whole lists are called incomplete",
        wrongly_incomplete.len()
    );
    assert!(
        wrongly_incomplete.len() * 50 < supported,
        "{:#?}",
        &wrongly_incomplete[..wrongly_incomplete.len().min(12)]
    );
}

#[tokio::test]
async fn a_list_is_whole_or_says_that_it_is_not() {
    check(600).await;
}

#[tokio::test]
#[ignore = "it takes a minute"]
async fn so_it_is_for_ten_thousand_servers() {
    check(10_000).await;
}
