//! Notes which rows are a user's, where their keys do not show it, so that the user can be forgotten.

use serde::{Deserialize, Serialize};
use toolwire_spec::json::digest;

use super::Context;
use crate::base::identity;
use crate::{Principal, Result};

const KIND: &str = "owned";

#[derive(Serialize, Deserialize)]
struct Owned {
    user: Principal,
    key: String,
}

impl Context {
    /// Notes that the row at this key is the user's, if there is a user.
    pub(crate) async fn note_owned(&self, key: &str, keep_until: u64) -> Result<()> {
        let Some(user) = self.user() else {
            return Ok(());
        };
        let owned = Owned {
            user: user.clone(),
            key: key.to_owned(),
        };
        self.services()
            .state
            .put(&(self.owned_prefix() + &digest([key])), &owned, keep_until)
            .await
    }

    /// Deletes the rows that have been noted for the user.
    pub(crate) async fn forget_owned(&self) -> Result<()> {
        let state = &self.services().state;
        for row in state.rows::<Owned>(&self.owned_prefix()).await? {
            if let Some(owned) = &row.value {
                state.clear(&owned.key).await?;
            }
            state.remove(row).await?;
        }
        Ok(())
    }

    /// The tenant's users for whom a row has been noted.
    pub(crate) async fn owners(&self) -> Result<Vec<Principal>> {
        let rows = self
            .services()
            .state
            .rows::<Owned>(&self.caller().tenant_key(KIND))
            .await?;
        let mut users: Vec<Principal> = rows
            .into_iter()
            .filter_map(|row| Some(row.value?.user))
            .collect();
        users.dedup_by_key(|user| identity(Some(user)));
        Ok(users)
    }

    fn owned_prefix(&self) -> String {
        format!(
            "{}{}/",
            self.caller().tenant_key(KIND),
            identity(self.user())
        )
    }
}
