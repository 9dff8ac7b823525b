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

/// GitHub says it with a 403.
pub(super) fn is_rate_limit(status: StatusCode, headers: &HeaderMap) -> bool {
    let is_spent =
        || headers.contains_key(RETRY_AFTER) || text(headers, "x-ratelimit-remaining") == Some("0");
    status == StatusCode::TOO_MANY_REQUESTS || (status == StatusCode::FORBIDDEN && is_spent())
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = text(headers, RETRY_AFTER.as_str())?;
    text.parse()
        .ok()
        .and_then(seconds)
        .or_else(|| Some(until(httpdate::parse_http_date(text).ok()?, headers)))
}

/// The wait that a rate limit's headers name.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let reset = || {
        // With requests left, this is another limit than the one whose window the headers tell of.
        let left = [
            "x-ratelimit-remaining",
            "ratelimit-remaining",
            "x-rate-limit-remaining",
        ]
        .iter()
        .find_map(|name| text(headers, name));
        let number: f64 = RESETS
            .iter()
            .find_map(|name| text(headers, name)?.parse().ok())
            .filter(|_| left.is_none_or(|left| left.parse() == Ok(0.0)))?;
        let in_seconds = if number > 1_000.0 * EPOCH_SECONDS {
            number / 1_000.0
        } else {
            number
        };
        match in_seconds > EPOCH_SECONDS {
            true => Some(until(
                UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(in_seconds).ok()?)?,
                headers,
            )),
            false => seconds(in_seconds),
        }
    };
    retry_after(headers)
        .or_else(|| in_ratelimit(text(headers, "ratelimit")?))
        .or_else(reset)
}

/// Reads `"minute";r=0;t=30, "day";r=9;t=900`, and the earlier `limit=5, remaining=0, reset=30`.
fn in_ratelimit(header: &str) -> Option<Duration> {
    let number = |text: &str, name: &str| -> Option<f64> {
        text.split([';', ','])
            .filter_map(|part| part.split_once('='))
            .find(|(key, _)| key.trim() == name)?
            .1
            .trim()
            .parse()
            .ok()
    };
    let spent = header
        .split(',')
        .filter(|policy| number(policy, "r") == Some(0.0));
    spent
        .filter_map(|policy| seconds(number(policy, "t")?))
        .max()
        .or_else(|| seconds(number(header, "reset")?))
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
