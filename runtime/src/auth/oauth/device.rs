//! The device flow of RFC 8628, which asks the provider no more often than it allows.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::json::{Members, digest};

use super::client::{Client, Fields};
use super::reply::{Failure, seconds, unusable};
use crate::auth::Challenge;
use crate::base::{after, now};
use crate::{Context, Error, Result};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The members in which providers name the page to open, the best first.
const PAGE_MEMBERS: [&str; 3] = [
    "verification_uri_complete",
    "verification_uri",
    "verification_url",
];
const DEFAULT_INTERVAL: u64 = 5;
const LONGEST_INTERVAL: u64 = 300;
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// A resume that comes this much too early waits. One that is earlier still is told that the user has not finished.
const LONGEST_WAIT: Duration = Duration::from_secs(DEFAULT_INTERVAL);

/// When the provider may be asked again.
#[derive(Serialize, Deserialize)]
struct Pace {
    not_before: u64,
    interval: u64,
}

pub(super) async fn start(
    context: &Context,
    client: &Client,
    url: &str,
    fields: Fields<'_>,
) -> Result<Challenge> {
    let reply = client.ask_at(context, url, fields).await?;
    let page = PAGE_MEMBERS.iter().find_map(|name| reply.text(name));
    let (Some(page), Some(user_code), Some(device_code)) =
        (page, reply.text("user_code"), reply.text("device_code"))
    else {
        return Err(unusable());
    };
    let life = seconds(&reply["expires_in"])
        .map_or(context.services().limits.sign_in, Duration::from_secs);
    let resume = json!({ "device_code": device_code, "interval": reply["interval"] });
    if !url::Url::parse(page).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(unusable());
    }
    Ok(Challenge::new(page)
        .with_user_code(user_code)
        .polled()
        .expires_in(life.min(LONGEST_LIFE))
        .with_resume(resume))
}

/// Asks once whether the user has typed the code in.
pub(super) async fn poll(context: &Context, client: &Client, resume: &Value) -> Result<Value> {
    let state = &context.services().state;
    let device_code = resume.text("device_code").unwrap_or_default();
    context.keep_secret(device_code);
    let key = context.caller().tenant_key("pace") + &digest([device_code]);
    let first = Pace {
        not_before: 0,
        interval: seconds(&resume["interval"]).unwrap_or(DEFAULT_INTERVAL),
    };
    let pace = state
        .replaceable_row(key.clone())
        .await?
        .value
        .unwrap_or(first);
    let wait = Duration::from_millis(pace.not_before.saturating_sub(now()));
    if wait > LONGEST_WAIT {
        return Err(Error::authorization_required());
    }
    tokio::time::sleep(wait).await;

    let mut interval = pace.interval;
    let fields = vec![
        ("grant_type", DEVICE_GRANT.to_owned()),
        ("device_code", device_code.to_owned()),
    ];
    match client.ask_for_token(context, fields).await {
        Err(Failure::Refused(refusal)) if refusal.code == "authorization_pending" => {}
        Err(Failure::Refused(refusal)) if refusal.code == "slow_down" => {
            interval = refusal
                .interval
                .unwrap_or_default()
                .max(interval.saturating_add(DEFAULT_INTERVAL));
        }
        // The user's code is still good after an outage.
        Err(Failure::Other(error)) if error.kind() != crate::ErrorKind::Configuration => {
            tracing::warn!(%error, "the provider could not be asked about a device code");
            interval = interval.saturating_mul(2);
        }
        ended => return Ok(ended?),
    }
    let interval = interval.min(LONGEST_INTERVAL);
    let pace = Pace {
        not_before: after(Duration::from_secs(interval)),
        interval,
    };
    state.put(&key, &pace, after(LONGEST_LIFE)).await?;
    Err(Error::authorization_required())
}
