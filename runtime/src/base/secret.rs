//! Values that nothing may show.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use secrecy::{ExposeSecret, SecretString};

use super::mask::MASK;
use super::{Error, Result};

/// Everything but the characters that RFC 3986 leaves unreserved.
pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A value that is masked in results and left out of `Debug` output.
///
/// ```
/// assert_eq!(format!("{:?}", toolwire::Secret::env("STORE_KEY")), "[redacted]");
/// ```
#[derive(Clone)]
pub struct Secret(Source);

#[derive(Clone)]
enum Source {
    Value(SecretString),
    Variable(String),
    File(PathBuf),
}

impl Secret {
    /// Marks a value as secret.
    pub fn new(value: impl Into<String>) -> Self {
        Self(Source::Value(value.into().into()))
    }

    /// The value of an environment variable, read each time it is used.
    pub fn env(variable: impl Into<String>) -> Self {
        Self(Source::Variable(variable.into()))
    }

    /// The content of a file, read each time it is used, so that it can be replaced while the app runs.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Source::File(path.into()))
    }

    /// Whether it is read from the environment or a file.
    pub(crate) fn is_read(&self) -> bool {
        !matches!(self.0, Source::Value(_))
    }

    pub(crate) fn reveal(&self) -> Result<String> {
        match &self.0 {
            Source::Value(value) => Ok(value.expose_secret().to_owned()),
            Source::File(path) => match std::fs::read_to_string(path) {
                Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim().to_owned()),
                Err(error) => Err(Error::configuration(
                    "a file that has to hold a credential cannot be read",
                )
                .caused_by(format!("`{}`: {error}", path.display()))),
            },
            Source::Variable(name) => match std::env::var(name) {
                // A file of secrets usually ends in a line break.
                Ok(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
                _ => Err(Error::configuration(format!(
                    "the environment variable `{name}` is not set, and a credential has to be in it"
                ))),
            },
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}
