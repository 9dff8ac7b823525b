//! Opens rows in format 1 of sealing, in which one member of the data was encrypted and the rest was in the clear.
//! Nothing is written in that format, and the row's reader gets the data as if it had been sealed whole.

use serde_json::Value;
use toolwire_spec::json::from_bounded;

use super::vault::Vault;
use super::{OUTCOME, kind_of};

/// The member that is encrypted, if it is a string, in rows of one kind.
pub(super) struct SealedMember {
    kind: &'static str,
    name: &'static str,
    /// The name under which the row's reader expects what it holds.
    opened_name: &'static str,
}

const MEMBERS: &[SealedMember] = &[
    SealedMember {
        kind: "grant",
        name: "sealed",
        opened_name: "grant",
    },
    SealedMember {
        kind: OUTCOME,
        name: "sealed",
        opened_name: "plain",
    },
    SealedMember {
        kind: "program",
        name: "data",
        opened_name: "data",
    },
    SealedMember {
        kind: "replies",
        name: "data",
        opened_name: "data",
    },
];

/// The member that may be encrypted in the row at this key.
pub(super) fn of(key: &str) -> Option<&'static SealedMember> {
    MEMBERS.iter().find(|member| member.kind == kind_of(key))
}

impl SealedMember {
    /// The data with this member opened. `None` means that none of the keys opens it.
    pub fn open(&self, vault: &Vault, key: &str, mut data: Value) -> Option<Value> {
        if let Value::Object(members) = &mut data
            && let Some(Value::String(sealed)) = members.get(self.name)
        {
            let opened = from_bounded(&vault.decrypt(key, sealed)?).ok()?;
            members.remove(self.name);
            members.insert(self.opened_name.to_owned(), opened);
        }
        Some(data)
    }
}
