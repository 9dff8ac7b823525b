//! Stands in for a user's browser during a sign-in.

use std::collections::BTreeMap;

use toolwire::reqwest::header::{CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use toolwire::reqwest::{Client, redirect};
use toolwire::{Outcome, Pause, Registry, Result};
use url::Url;

/// Nothing listens here. The browser stops when it is sent to this URL.
pub const CALLBACK: &str = "http://127.0.0.1:9/callback";

pub fn client() -> Client {
    // Building a registry installs the TLS provider, without which reqwest does not start.
    Registry::builder().build().unwrap();
    Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .build()
        .unwrap()
}

/// Follows redirects and submits forms as the user `login`. It gives the callback's parameters, or none if it ends on
/// a page without a form.
pub async fn browse(start: &str, login: &str) -> BTreeMap<String, String> {
    let (client, mut cookies) = (client(), BTreeMap::new());
    let (mut url, mut form) = (Url::parse(start).unwrap(), None::<String>);
    for _ in 0..30 {
        if url.path() == "/callback" {
            return url.query_pairs().into_owned().collect();
        }
        assert!(
            matches!(url.host_str(), Some("127.0.0.1" | "localhost")),
            "{url} is not on loopback"
        );
        let request = match form.take() {
            Some(form) => client
                .post(url.clone())
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form),
            None => client.get(url.clone()),
        };
        let jar: Vec<String> = cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let response = request
            .header(COOKIE, jar.join("; "))
            .header("accept", "text/html")
            .send()
            .await
            .unwrap();
        for cookie in response.headers().get_all(SET_COOKIE) {
            let (name, value) = cookie
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .split_once('=')
                .unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        if let Some(location) = response.headers().get(LOCATION) {
            url = url.join(location.to_str().unwrap()).unwrap();
            continue;
        }
        let page = response.text().await.unwrap();
        let Some((action, fields)) = fill_form(&page, login) else {
            return BTreeMap::new();
        };
        (url, form) = (url.join(action).unwrap(), Some(fields));
    }
    panic!("the sign-in does not end");
}

fn fill_form<'a>(page: &'a str, login: &str) -> Option<(&'a str, String)> {
    fn attribute<'t>(tag: &'t str, name: &str) -> Option<&'t str> {
        tag.split('>')
            .next()?
            .split_once(&format!(" {name}=\""))?
            .1
            .split('"')
            .next()
    }
    let forms = page
        .split("<form")
        .skip(1)
        .filter_map(|rest| rest.split("</form>").next());
    let form =
        forms.min_by_key(|form| !form.contains("password") && !form.contains("client_id"))?;
    let granting = form
        .split("<button")
        .find(|tag| attribute(tag, "name") == Some("granted"));
    let is_kept = |tag, value: &str| !value.is_empty() || attribute(tag, "type") == Some("hidden");
    let field = |tag| {
        Some((
            attribute(tag, "name")?,
            attribute(tag, "value")
                .filter(|value| is_kept(tag, value))
                .unwrap_or(login),
        ))
    };
    let mut fields = url::form_urlencoded::Serializer::new(String::new());
    Some((
        attribute(form, "action")?,
        fields
            .extend_pairs(
                form.split("<input")
                    .skip(1)
                    .chain(granting)
                    .filter_map(field),
            )
            .finish(),
    ))
}

pub fn page_of(pause: &Pause) -> String {
    pause
        .challenge
        .clone()
        .and_then(|challenge| challenge.url)
        .expect("the pause has no page")
}

/// Signs in as the requester, delivers the callback and resumes the call.
pub async fn sign_in(registry: &Registry, pause: &Pause) -> Result<Outcome> {
    let parameters = browse(
        &page_of(pause),
        pause.requester.as_ref().map_or("app", |user| user.id()),
    )
    .await;
    let pause = registry
        .callback(parameters, pause.requester.as_ref())
        .await?;
    registry.session_of(&pause).resume(&pause.id).await
}
