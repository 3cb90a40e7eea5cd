//! A mistake in a source's settings.

use std::fmt::Display;

/// A mistake in the settings, and the key that it is at. It is shown with that key's file and line.
#[derive(Debug)]
pub struct Problem {
    pub(super) key: Vec<String>,
    pub(super) message: String,
}

impl Problem {
    /// The mistake is at `key` of the source's table.
    pub fn at(key: &str, message: impl Display) -> Self {
        Self {
            key: vec![key.to_owned()],
            message: message.to_string(),
        }
    }

    /// The same mistake, with its key inside these tables.
    #[must_use]
    pub fn under(mut self, parents: &[&str]) -> Self {
        self.key
            .splice(..0, parents.iter().map(|parent| (*parent).to_owned()));
        self
    }
}
