//! Notices a failure that comes under a status of success.

use serde_json::Value;

use crate::page_plan::words::{holds, is_about_pages, is_among, plain};

const MOST_MEMBERS: usize = 200;
const CODES: &str = "code errcode errorcode errno retcode statuscode status stat result";
const HOLDERS: &str = "meta metadata status header responseheader responsemetadata";
const MESSAGES: &str = "message msg errmsg detail";
const ERRORS: &str = "error errors errormessage errormessages errordescription exception fault";
const FAILING_WORDS: &str =
    "error fail denied invalid limit unauthorized forbidden timeout unavailable throttl";

/// What some services report on every reply, whatever its status.
#[derive(Default)]
pub(super) struct Report {
    code: Value,
    message: Value,
    /// The plain names of its members.
    names: Vec<String>,
    /// Whether it says outright that something has failed.
    pub has_error: bool,
}

impl Report {
    pub fn of(body: &Value) -> Self {
        let mut report = Self::default();
        for (key, value) in members(body) {
            report.names.push(plain(key));
            if is_among(&plain(key), HOLDERS) {
                report.read(value);
            }
        }
        report.read(body);
        report
    }

    fn read(&mut self, object: &Value) {
        for (key, value) in members(object) {
            let name = plain(key);
            let is_scalar = value.is_string() || value.is_number();
            if is_among(&name, CODES) && is_scalar {
                self.has_error |= value
                    .as_str()
                    .is_some_and(|word| holds(&plain(word), FAILING_WORDS));
                self.code = Value::Array(vec![self.code.take(), value.clone()]);
            } else if is_among(&name, MESSAGES) && is_scalar {
                self.message = value.clone();
            } else if is_among(&name, ERRORS) || name.starts_with("error") {
                self.has_error |= is_given(value);
            } else if is_among(&name, "ok success status") {
                self.has_error |= *value == false;
            }
        }
    }

    /// Whether a reply without items has another code than the `first` page, which has worked. Another message or member counts
    /// if the list is left out too.
    pub fn differs_from(&self, first: &Self, lacks_list: bool) -> bool {
        let says_no_results = holds(
            &plain(&self.code.to_string()),
            "zeroresults noresults nodata empty",
        );
        let has_other_code = !self.code.is_null() && self.code != first.code && !says_no_results;
        let has_other_message = !self.message.is_null() && self.message != first.message;
        let is_new = |name: &String| {
            !first.names.contains(name)
                && !is_about_pages(name)
                && !holds(name, "total count more token")
        };
        has_other_code || (lacks_list && (has_other_message || self.names.iter().any(is_new)))
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().take(MOST_MEMBERS)
}

fn is_given(value: &Value) -> bool {
    match value {
        Value::String(text) => !is_among(&plain(text), " 0 ok none success"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => {
            !members.is_empty() && value["code"] != 0 && value["code"] != "ok"
        }
        other => *other == true,
    }
}
