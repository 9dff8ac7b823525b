//! Values that the app's functions keep for a session.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwire_spec::json::{digest, to_bytes};

use super::Context;
use crate::base::after;
use crate::{Error, ErrorKind, Result};

const MEMO_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const LARGEST_MEMO: usize = 1 << 20;

impl Context {
    /// Runs `compute` once for this key, and keeps the result for the session's user in the store. A failure is not
    /// kept. The value is stored for a day, and is encrypted only if the registry has an encryption key.
    pub async fn memo<T, Later>(&self, key: &str, compute: impl FnOnce() -> Later) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        Later: Future<Output = Result<T>>,
    {
        let state = &self.services().state;
        let key = self.caller().own_key("memo") + &digest([self.connection(), key]);
        let mut row = state.row::<Value>(key.clone()).await?;
        // A value that an earlier release of the app stored may no longer fit its type.
        if let Some(value) = row.value.take()
            && let Ok(known) = serde_json::from_value(value)
        {
            return Ok(known);
        }
        let mut value = serde_json::to_value(compute().await?)?;
        if to_bytes(&value).len() > LARGEST_MEMO {
            return Err(Error::of(
                ErrorKind::TooLarge,
                format!("a memo holds at most {LARGEST_MEMO} bytes"),
            ));
        }
        self.note_owned(&key, after(MEMO_LIFE)).await?;
        // Of two that race, both go on with the one that was stored.
        if !state
            .replace(&mut row, value.clone(), after(MEMO_LIFE))
            .await?
        {
            value = state.row(key).await?.value.unwrap_or(value);
        }
        Ok(serde_json::from_value(value)?)
    }
}
