//! How much YAML aliases may add. The files of a document share one allowance, or many small ones would each get it.

use serde_json::Value;

/// What aliases may still add, beyond what a file's own length allows.
pub(super) struct Aliases {
    pub events: usize,
    pub text: usize,
}

impl Default for Aliases {
    fn default() -> Self {
        Self {
            events: 500_000,
            text: 32 << 20,
        }
    }
}

impl Aliases {
    /// Takes off what a file of `length` bytes has expanded to.
    pub fn take_off(&mut self, document: &Value, length: usize) {
        let mut events: usize = 0;
        let mut text: usize = 0;
        let mut pending = vec![document];
        while let Some(value) = pending.pop() {
            events += 1;
            match value {
                Value::String(string) => text += string.len(),
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    for (key, child) in members {
                        events += 1;
                        text += key.len();
                        pending.push(child);
                    }
                }
                _ => {}
            }
        }
        self.events = self.events.saturating_sub(events.saturating_sub(length));
        self.text = self.text.saturating_sub(text.saturating_sub(4 * length));
    }

    /// What a file that failed has expanded to is unknown, so it counts as half of what is left.
    pub fn halve(&mut self) {
        self.events /= 2;
        self.text /= 2;
    }
}
