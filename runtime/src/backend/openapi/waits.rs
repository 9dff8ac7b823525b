//! Reads from a response whether the service asks for fewer requests, and for how long.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
const RESETS: [&str; 4] = [
    "x-ratelimit-reset-after",
    "ratelimit-reset",
    "x-ratelimit-reset",
    "x-rate-limit-reset",
];
/// A number of seconds past this is a point in time.
const EPOCH_SECONDS: f64 = 1e9;

const REMAINING: [&str; 3] = [
    "x-ratelimit-remaining",
    "ratelimit-remaining",
    "x-rate-limit-remaining",
];
/// GitHub asks for this wait after a limit that names none, and may ban a client that goes on.
const GITHUB_WAIT: Duration = Duration::from_secs(60);

/// GitHub says it with a 403 too, and AWS with a 400.
pub(super) fn is_rate_limit(status: StatusCode, headers: &HeaderMap) -> bool {
    match status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => {
            headers.contains_key(RETRY_AFTER) || text(headers, "x-ratelimit-remaining") == Some("0")
        }
        StatusCode::BAD_REQUEST => {
            text(headers, "x-amzn-errortype").is_some_and(|name| name.contains("Throttl"))
        }
        _ => false,
    }
}

pub(super) fn forbids_retry(headers: &HeaderMap) -> bool {
    ["stripe-should-retry", "x-should-retry"]
        .iter()
        .any(|name| text(headers, name) == Some("false"))
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = text(headers, RETRY_AFTER.as_str())?;
    if let Ok(number) = text.parse() {
        return seconds(number);
    }
    Some(until(httpdate::parse_http_date(text).ok()?, headers))
}

/// The wait that a rate limit's headers name.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let named = retry_after(headers)
        .or_else(|| in_ratelimit(headers))
        .or_else(|| until_reset(headers));
    named.or(headers
        .contains_key("x-github-request-id")
        .then_some(GITHUB_WAIT))
}

/// A reset is a number of seconds, or a point in time in seconds or milliseconds.
fn until_reset(headers: &HeaderMap) -> Option<Duration> {
    // With requests left, this is another limit than the one whose window the headers tell of.
    if let Some(left) = REMAINING.iter().find_map(|name| text(headers, name))
        && left.parse() != Ok(0.0)
    {
        return None;
    }
    let mut number: f64 = RESETS
        .iter()
        .find_map(|name| text(headers, name)?.parse().ok())?;
    if number > 1_000.0 * EPOCH_SECONDS {
        number /= 1_000.0;
    }
    if number <= EPOCH_SECONDS {
        return seconds(number);
    }
    let time = UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(number).ok()?)?;
    Some(until(time, headers))
}

/// Reads `"minute";r=0;t=30, "day";r=9;t=900`, and the earlier `limit=5, remaining=0, reset=30`.
fn in_ratelimit(headers: &HeaderMap) -> Option<Duration> {
    let mut longest = None;
    for line in headers.get_all("ratelimit") {
        for policy in line.to_str().unwrap_or_default().split(',') {
            let is_spent = parameter(policy, "r") == Some(0.0);
            let wait = parameter(policy, if is_spent { "t" } else { "reset" });
            longest = longest.max(wait.and_then(seconds));
        }
    }
    longest
}

fn parameter(policy: &str, name: &str) -> Option<f64> {
    for part in policy.split(';') {
        if let Some((key, value)) = part.split_once('=')
            && key.trim() == name
        {
            return value.trim().parse().ok();
        }
    }
    None
}

/// By the server's own clock, if it tells the time.
fn until(time: SystemTime, headers: &HeaderMap) -> Duration {
    let now = text(headers, DATE.as_str()).and_then(|date| httpdate::parse_http_date(date).ok());
    time.duration_since(now.unwrap_or_else(SystemTime::now))
        .unwrap_or_default()
        .min(LONGEST)
}

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.min(LONGEST.as_secs_f64())).ok()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_naming_a_wait_is_read() {
        const NOW: (&str, &str) = ("date", "Tue, 14 Nov 2023 22:13:20 GMT");
        for (headers, wait) in [
            (&[("retry-after", "7")][..], Some(7_000)),
            (&[("retry-after", "0.25")], Some(250)),
            (
                &[NOW, ("retry-after", "Tue, 14 Nov 2023 22:13:25 GMT")],
                Some(5_000),
            ),
            (
                &[
                    NOW,
                    ("x-ratelimit-reset", "1700000060"),
                    ("x-ratelimit-remaining", "0"),
                ],
                Some(60_000),
            ),
            (
                &[
                    NOW,
                    ("x-ratelimit-reset", "1700000060"),
                    ("x-ratelimit-remaining", "12"),
                ],
                None,
            ),
            (&[NOW, ("x-rate-limit-reset", "1700000002000")], Some(2_000)),
            (&[("ratelimit-reset", "3")], Some(3_000)),
            (
                &[("ratelimit", r#""minute";r=0;t=30, "day";r=9;t=900"#)],
                Some(30_000),
            ),
            (
                &[("ratelimit", "limit=5, remaining=0, reset=4")],
                Some(4_000),
            ),
            (&[("retry-after", "1e300")], Some(86_400_000)),
            (
                &[("retry-after", "-1"), ("x-ratelimit-reset", "1e300")],
                None,
            ),
        ] {
            let map = headers
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect();
            assert_eq!(
                asked_wait(&map).map(|wait| wait.as_millis()),
                wait,
                "{headers:?}"
            );
        }
    }
}
