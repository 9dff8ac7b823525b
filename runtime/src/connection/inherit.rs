//! What a resolver's connection takes over from the static one that it replaces.

use toolwire_spec::selection::Filter;

use super::{Connection, Undeclared};

impl Connection {
    /// Takes each guard of the `replaced` connection that this one does not set itself.
    pub(crate) fn inheriting(mut self, replaced: &Self) -> Self {
        self.approval = self.approval.or_else(|| replaced.approval.clone());
        // The app's function may be what hides a field.
        self.to_model_output = self
            .to_model_output
            .or_else(|| replaced.to_model_output.clone());
        for (key, value) in &replaced.provided {
            if self.provided.iter().all(|(own, _)| own != key) {
                self.provided.push((key.clone(), value.clone()));
            }
        }
        self.secret_arguments
            .extend(replaced.secret_arguments.iter().cloned());
        if self.undeclared == Undeclared::default() && self.unconfined.is_empty() {
            self.undeclared = replaced.undeclared;
            self.unconfined = replaced.unconfined.clone();
        }
        if self.filter == Filter::All {
            self.filter = replaced.filter.clone();
            // A filter may go by the new names.
            if self.renames.is_empty() {
                self.renames = replaced.renames.clone();
            }
        }
        if self.destructive.is_empty() {
            self.destructive = replaced.destructive.clone();
        }
        self
    }
}
