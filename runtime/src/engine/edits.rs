//! An approver's change to a call's input.

use serde_json::{Value, json};

use super::steps::{Validated, changed, validate};
use super::{Engine, provide};
use crate::pause::{Edit, StoredPause};
use crate::{Context, Outcome, Result};

const NOTE: &str = "The approver changed the input. The call was made with this one.";

impl Engine {
    /// Holds the new input to all that the model's was held to, and the approver to its responders. It is no edit if
    /// it comes to the same input. `asked` is the paused call's context.
    pub(super) async fn check_edit(
        &self,
        session: &Context,
        asked: &Context,
        stored: &StoredPause,
        input: Value,
    ) -> Result<Option<Edit>> {
        let connection = self.connection_of(asked).await?;
        let context = asked.clone().on(&connection.account);
        let (listing, _) = connection.list(&context).await?;
        let preview = async |input: Value| {
            let mut context = context.clone();
            let Validated {
                entry,
                view,
                spellings,
            } = validate(&mut context, &connection, &listing, input).await?;
            let arguments =
                provide::arguments(&context, &entry.definition, &connection, &listing, &view)?;
            provide::preview(&context, &arguments, &stored.pause.id)
                .await
                .map(|preview| (context, preview, spellings))
        };
        let (edited, new, mut spellings) = preview(input).await?;
        if *edited.input() == stored.pause.input {
            return Ok(None);
        }
        let policies = self.policies(&edited, &connection).await?;
        policies.check_not_denied()?;
        policies
            .check_responder(&edited.approved_by(session.user()))
            .await?;
        // An argument may depend on the input, so the new fingerprints must not hide that it has changed by itself.
        let (_, old, _) = preview(stored.pause.input.clone()).await?;
        if stored
            .binding
            .provided
            .as_ref()
            .is_some_and(|asked_with| *asked_with != old.fingerprints)
        {
            return Err(changed("a provided argument"));
        }
        // The approver saw a number where the model had quoted one, and has left it as it was.
        for (pointer, digits) in &stored.binding.spellings {
            if edited.input().pointer(pointer) == stored.pause.input.pointer(pointer) {
                spellings
                    .entry(pointer.clone())
                    .or_insert_with(|| digits.clone());
            }
        }
        Ok(Some(Edit {
            input: edited.input().clone(),
            fingerprints: new.fingerprints,
            shown: new.shown,
            spellings,
        }))
    }
}

/// Adds the input that ran to what the model gets.
pub(super) fn tell_the_model(outcome: &mut Outcome, input: &Value) {
    let edit = json!({ "input": input, "note": NOTE });
    match outcome {
        Outcome::Failed(error) => {
            *error = error
                .clone()
                .reworded(|message| format!("{message}\n{NOTE} {input}"))
        }
        Outcome::Done(output) if output.parts().is_some() => {
            let part = json!({ "text": json!({ "edited": edit }).to_string(), "type": "text" });
            output
                .value
                .as_array_mut()
                .into_iter()
                .for_each(|parts| parts.push(part.clone()));
        }
        Outcome::Done(output) => {
            output.whole.get_or_insert_with(|| output.value.clone());
            if output
                .value
                .as_object()
                .is_none_or(|members| members.contains_key("edited"))
            {
                output.value = json!({ "result": output.value.take() });
            }
            output.value["edited"] = edit;
        }
        Outcome::Paused(_) => {}
    }
}
