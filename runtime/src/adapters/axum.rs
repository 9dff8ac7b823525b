//! The route that a user's browser comes back to after a sign-in.
//!
//! It needs the `axum` feature.

use std::collections::BTreeMap;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};

use crate::{ErrorKind, Pause, Principal, Registry};

const MOST_BYTES: usize = 64 << 10;

/// The handler for the registry's callback URL, for GET and POST. It delivers the callback, and hands the pause to
/// `delivered`, which should see that it is [resumed](crate::Session::resume).
///
/// A layer has to put the [`Principal`] of the user who is logged in into the request's extensions. A request without
/// one, or with another user than was asked, gets 403, unless the registry
/// [requires no visitor](crate::RegistryBuilder::require_visitor).
///
/// ```no_run
/// # fn example(registry: toolwire::Registry) {
/// let (ready, mut to_resume) = tokio::sync::mpsc::unbounded_channel();
/// let callback = toolwire::axum::callback(registry, move |pause| {
///     let _ = ready.send(pause);
/// });
/// let app: axum::Router = axum::Router::new().route("/sign-in/callback", callback);
/// # }
/// ```
pub fn callback<S>(
    registry: Registry,
    delivered: impl Fn(Pause) + Clone + Send + Sync + 'static,
) -> MethodRouter<S>
where
    S: Clone + Send + Sync + 'static,
{
    let handle = move |request: Request| async move {
        let (parts, body) = request.into_parts();
        let Ok(form) = to_bytes(body, MOST_BYTES).await else {
            return page(StatusCode::PAYLOAD_TOO_LARGE, "This request is too large.");
        };
        let query = parts.uri.query().unwrap_or_default().as_bytes();
        let mut parameters = BTreeMap::new();
        parameters.extend(url::form_urlencoded::parse(query).into_owned());
        parameters.extend(url::form_urlencoded::parse(&form).into_owned());
        match registry
            .callback(parameters, parts.extensions.get::<Principal>())
            .await
        {
            Ok(pause) => {
                delivered(pause);
                page(
                    StatusCode::OK,
                    "You can close this page, and go back to the conversation.",
                )
            }
            Err(error) => refusal(error.kind()),
        }
    };
    get(handle.clone()).post(handle)
}

fn refusal(kind: ErrorKind) -> Response {
    match kind {
        ErrorKind::NotAllowed => page(
            StatusCode::FORBIDDEN,
            "Log in as the user for whom this sign-in was started, and load this page again.",
        ),
        ErrorKind::Store | ErrorKind::Configuration => page(
            StatusCode::SERVICE_UNAVAILABLE,
            "The sign-in cannot be saved now. Load this page again.",
        ),
        _ => page(
            StatusCode::NOT_FOUND,
            "This sign-in link is unknown, has expired or has been used.",
        ),
    }
}

/// Nothing of the request is repeated in the page.
fn page(status: StatusCode, text: &'static str) -> Response {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    let html =
        format!("<!doctype html><meta charset=\"utf-8\"><title>Sign-in</title><p>{text}</p>");
    (status, headers, Html(html)).into_response()
}
