//! Reads a provider's reply as providers really write it, and tells a refusal from an outage.

use reqwest::StatusCode;
use serde_json::Value;
use toolwire_spec::json::{Members, excerpt};

use crate::{Context, Error, ErrorKind, EventKind};

/// Stands for the code of a refusal that has none.
const NO_CODE: &str = "refused";
/// The members in which providers put an error's code, and its description.
const CODE_MEMBERS: &[&str] = &["error", "error_code", "code", "type"];
const DESCRIPTION_MEMBERS: &[&str] = &["error_description", "message", "msg", "reason", "detail"];
/// A body that is not JSON is taken for a form only if it has one of these fields.
const FORM_FIELDS: &[&str] = &["access_token", "device_code", "error"];
/// Words that mark an error as temporary, in lower case and without spaces or underscores.
const TEMPORARY_WORDS: &[&str] = &[
    "temporar",
    "unavailable",
    "servererror",
    "internal",
    "timeout",
    "ratelimit",
    "toomany",
    "fatalerror",
    "tryagain",
];
/// Words with which the description of an `unauthorized_client` blames the client, and not the refresh token.
const CLIENT_WORDS: &[&str] = &[
    "client secret",
    "client credentials",
    "client authentication",
];
/// Codes that another attempt would get again.
const FINAL_CODES: &[&str] = &["unauthorized_client", "invalid_scope"];

/// Why a request to a provider gave nothing.
pub(super) enum Failure {
    Refused(Refusal),
    /// It says nothing about the grant, and may pass.
    Other(Error),
}

/// A provider's refusal of a request.
pub(super) struct Refusal {
    status: StatusCode,
    /// The provider's code as a plain word. The model reads it.
    pub code: String,
    /// Its own words, which are for the app alone.
    description: Option<String>,
    pub interval: Option<u64>,
}

/// The reply's members, unless it reports a failure. Any 2xx will do, and an error may come under any status.
pub(super) fn read(context: &Context, status: StatusCode, body: &[u8]) -> Result<Value, Failure> {
    let reply = members(body);
    let said = reply.as_ref().unwrap_or(&Value::Null);
    let has_error = said["ok"] == false
        || (said["access_token"].is_null()
            && !matches!(said["error"], Value::Null | Value::Bool(false)));
    if status.is_success() && !has_error {
        return reply.ok_or_else(|| Failure::Other(unusable()));
    }
    let refusal = Refusal::of(context, status, said);
    // A proxy in front of the provider answers with a page, and knows nothing of the grant. Nor does an
    // endpoint that has moved, and answers 404, 405 or 410.
    let is_definite = matches!(status.as_u16(), 200..300 | 400 | 401)
        || (matches!(status.as_u16(), 402 | 403 | 406 | 409 | 411..=422) && reply.is_some());
    if is_definite && !refusal.is_temporary() {
        return Err(Failure::Refused(refusal));
    }
    let error = if refusal.code == NO_CODE {
        refusal.explain(Error::of(
            ErrorKind::Transport,
            format!("the OAuth server answered {status}"),
        ))
    } else {
        Failure::Refused(refusal).into()
    };
    Err(Failure::Other(error))
}

/// The members of a JSON object or of a form.
fn members(body: &[u8]) -> Option<Value> {
    if let Ok(object @ Value::Object(_)) = serde_json::from_slice(body) {
        return Some(object);
    }
    let form: Value = url::form_urlencoded::parse(body)
        .map(|(name, value)| (name, Value::from(value)))
        .collect();
    FORM_FIELDS
        .iter()
        .any(|name| form.get(name).is_some())
        .then_some(form)
}

pub(super) fn unusable() -> Error {
    Error::of(
        ErrorKind::Transport,
        "the OAuth server's answer is not a token response",
    )
}

/// A member's text. Some providers send an empty one for a member that they do not have.
pub(super) fn nonempty_text(reply: &Value, name: &str) -> Option<String> {
    reply
        .text(name)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// A whole number of seconds, which some servers write as text or with a fraction.
pub(super) fn seconds(value: &Value) -> Option<u64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|seconds| *seconds >= 0.0)
        .map(|seconds| seconds.ceil() as u64)
}

impl Refusal {
    pub fn of(context: &Context, status: StatusCode, said: &Value) -> Self {
        let inner = if said["error"].is_object() {
            &said["error"]
        } else {
            said
        };
        let text = |keys: &[&str]| {
            let mut text = keys.iter().find_map(|key| inner.text(key))?.to_owned();
            context.mask().text(&mut text);
            Some(text)
        };
        let mut code = text(CODE_MEMBERS).unwrap_or_default();
        let mut description = text(DESCRIPTION_MEMBERS);
        // Some servers put a whole sentence there, which is not for the model.
        if code.contains(' ') {
            let sentence = std::mem::take(&mut code);
            description = description.or(Some(sentence));
        }
        code.retain(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        code.truncate(48);
        Self {
            status,
            code: if code.is_empty() {
                NO_CODE.to_owned()
            } else {
                code
            },
            description: description.map(|text| excerpt(&text, 500)),
            interval: seconds(&said["interval"]),
        }
    }

    /// Goes by the code, or by the description if there is no code.
    fn is_temporary(&self) -> bool {
        let text = match &self.description {
            Some(description) if self.code == NO_CODE => description,
            _ => &self.code,
        };
        let text = text.to_lowercase().replace(['_', ' '], "");
        TEMPORARY_WORDS.iter().any(|word| text.contains(word))
    }

    /// Whether it is the client that is refused, so that a new sign-in would fail in the same way.
    pub fn is_of_the_client(&self) -> bool {
        let description = self
            .description
            .as_deref()
            .unwrap_or_default()
            .to_lowercase()
            .replace('_', " ");
        match self.code.as_str() {
            // Gitea and Atlassian say this of a refresh token that is dead.
            "unauthorized_client" => CLIENT_WORDS.iter().any(|words| description.contains(words)),
            NO_CODE | "access_denied" if self.status == StatusCode::UNAUTHORIZED => {
                !description.contains("token")
            }
            code => code.to_lowercase().contains("client"),
        }
    }

    pub fn event(&self) -> EventKind {
        EventKind::GrantRefused {
            reason: self.code.clone(),
            description: self.description.clone(),
        }
    }

    /// Gives the error the provider's description as its source.
    pub fn explain(self, error: Error) -> Error {
        match self.description {
            Some(description) => error.caused_by(description),
            None => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let refusal = match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Other(error) => return error,
        };
        let code = refusal.code.as_str();
        let error = if refusal.is_of_the_client() {
            Self::authorization_failed(code, false)
        } else if code == "access_denied" {
            Self::authorization_failed("sign_in_cancelled", false)
        } else {
            Self::authorization_failed(code, !FINAL_CODES.contains(&code))
        };
        refusal.explain(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_may_be_text_or_have_a_fraction() {
        for (value, expected) in [
            ("3600", Some(3600)),
            ("\" 60\"", Some(60)),
            ("0.5", Some(1)),
            ("-1", None),
            ("\"soon\"", None),
        ] {
            assert_eq!(seconds(&serde_json::from_str(value).unwrap()), expected);
        }
    }
}
