//! The text of a stored value.
//!
//! ```text
//! {"version":1,"keep_until":1800000000000,"data":…}
//! {"version":1,"keep_until":1800000000000,"sealed":{"format":2,"text":"…"}}
//! ```
//!
//! The second form holds the same data, encrypted. It has no `data`, so a release that does not know it fails to read
//! it. Format 1 of sealing encrypted only one member of the data, which [`sealed_members`] opens.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::{from_bounded, to_bytes};

use super::sealed_members;
use super::vault::Vault;
use crate::base::now;
use crate::{Error, ErrorKind, Result};

const VERSION: u64 = 1;
const SEALED_FORMAT: u64 = 2;

/// All of an envelope but its `data`.
#[derive(Serialize, Deserialize)]
struct Header {
    version: u64,
    keep_until: u64,
    sealed: Option<Sealed>,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    format: u64,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Clear<T> {
    version: u64,
    keep_until: u64,
    data: T,
}

/// What a row holds.
pub(super) enum Content<T> {
    Value(T),
    /// Its time has passed.
    Expired,
    /// It is encrypted, and none of the keys opens it.
    Locked,
}

pub(super) fn clear(data: &impl Serialize, keep_until: u64) -> Result<String> {
    Ok(serde_json::to_string(&Clear {
        version: VERSION,
        keep_until,
        data,
    })?)
}

/// The text opens only in the row at `key`.
pub(super) fn sealed(
    vault: &Vault,
    key: &str,
    data: &impl Serialize,
    keep_until: u64,
) -> Result<String> {
    let sealed = Sealed {
        format: SEALED_FORMAT,
        text: vault.seal(key, data)?,
    };
    Ok(serde_json::to_string(&Header {
        version: VERSION,
        keep_until,
        sealed: Some(sealed),
    })?)
}

pub(super) fn read<T: DeserializeOwned>(
    vault: &Vault,
    key: &str,
    text: &str,
) -> Result<Content<T>> {
    let header: Header = parse(text.as_bytes())?;
    check_version(header.version, VERSION)?;
    if header.keep_until < now() {
        return Ok(Content::Expired);
    }
    if let Some(sealed) = header.sealed {
        check_version(sealed.format, SEALED_FORMAT)?;
        return match vault.decrypt(key, &sealed.text) {
            Some(plain) => Ok(Content::Value(parse(&plain)?)),
            None => Ok(Content::Locked),
        };
    }
    let Some(member) = sealed_members::of(key) else {
        let envelope: Clear<T> = parse(text.as_bytes())?;
        return Ok(Content::Value(envelope.data));
    };
    let envelope: Clear<Value> = parse(text.as_bytes())?;
    match member.open(vault, key, envelope.data) {
        Some(data) => Ok(Content::Value(parse(&to_bytes(&data))?)),
        None => Ok(Content::Locked),
    }
}

fn check_version(found: u64, known: u64) -> Result<()> {
    if found != known {
        return Err(unreadable(format!(
            "it has format version {found}; upgrade toolwire"
        )));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // The parser's own message can quote the value, which may be a secret.
    from_bounded(bytes)
        .map_err(|error| unreadable(format!("it is malformed at column {}", error.column())))
}

fn unreadable(reason: String) -> Error {
    Error::of(
        ErrorKind::Store,
        format!("a stored value cannot be read: {reason}"),
    )
}
