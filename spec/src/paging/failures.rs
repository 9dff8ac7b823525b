//! Notices a failure that comes under a status of success.

use serde_json::Value;

use crate::page_plan::words::{holds, is_among, plain};

const MOST_MEMBERS: usize = 200;
const CODES: &str = "code errcode errorcode errno retcode statuscode status stat";
const MESSAGES: &str = "message msg errmsg detail";
const ERRORS: &str = "error errors errormessage errormessages errordescription exception fault";
const FAILING_WORDS: &str =
    "error fail denied invalid limit unauthorized forbidden timeout unavailable throttl";

/// What some services report on every reply, whatever its status.
#[derive(Default)]
pub(super) struct Report {
    code: Value,
    message: Value,
    /// Whether it says outright that something has failed.
    pub has_error: bool,
}

impl Report {
    pub fn of(body: &Value) -> Self {
        let mut report = Self::default();
        for (key, value) in body.as_object().into_iter().flatten().take(MOST_MEMBERS) {
            let name = plain(key);
            let is_scalar = value.is_string() || value.is_number();
            if is_among(&name, CODES) && is_scalar {
                report.has_error |= value
                    .as_str()
                    .is_some_and(|word| holds(&plain(word), FAILING_WORDS));
                report.code = Value::Array(vec![report.code.take(), value.clone()]);
            } else if is_among(&name, MESSAGES) && is_scalar {
                report.message = value.clone();
            } else if is_among(&name, ERRORS) {
                report.has_error |= is_given(value);
            } else if is_among(&name, "ok success") {
                report.has_error |= *value == false;
            }
        }
        report
    }

    /// Whether a reply without items has another code than the `first` page, which has worked. Another message counts
    /// if the list is left out too.
    pub fn differs_from(&self, first: &Self, lacks_list: bool) -> bool {
        let says_no_results = holds(
            &plain(&self.code.to_string()),
            "zeroresults noresults nodata empty",
        );
        let has_other_code = !self.code.is_null() && self.code != first.code && !says_no_results;
        let has_other_message = !self.message.is_null() && self.message != first.message;
        has_other_code || (lacks_list && has_other_message)
    }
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
