//! What a handler fails with: one message for the caller, or one for the log.

use std::fmt;

use serde::Serialize;

/// The result of a handler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a handler failed.
///
/// `?` turns any ordinary error into an unexpected one: it is logged in full, and the caller sees
/// only a reference to the log line. Use [`Error::refuse`] for what the caller should read.
#[derive(Debug)]
pub struct Error(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    Refused(String),
    NotFound(String),
    Invalid(Vec<Issue>),
    Unexpected(BoxError),
}

/// One bad field of an input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Issue {
    /// The field by its name on the wire, such as `address.lines[0]`; empty for the whole input.
    pub path: String,
    /// What is wrong with it.
    pub message: String,
}

impl Error {
    /// The handler says no. The caller reads `message`, so name the cause and the remedy.
    pub fn refuse(message: impl Into<String>) -> Self {
        Self(Cause::Refused(message.into()))
    }

    /// What was asked for does not exist. Shown like a refusal; for a resource it is the
    /// protocol's "resource not found".
    pub fn not_found(message: impl Into<String>) -> Self {
        Self(Cause::NotFound(message.into()))
    }

    /// The field at `path` is bad in a way that its type could not express.
    pub fn invalid(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::from_issues(vec![Issue::new(path, message)])
    }

    pub(crate) fn from_issues(issues: Vec<Issue>) -> Self {
        Self(Cause::Invalid(issues))
    }
}

impl Issue {
    pub(crate) fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}

impl<E: Into<BoxError>> From<E> for Error {
    fn from(error: E) -> Self {
        Self(Cause::Unexpected(error.into()))
    }
}

/// The full text, with the sources of an unexpected error.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Refused(message) | Cause::NotFound(message) => f.write_str(message),
            Cause::Invalid(issues) => {
                f.write_str("Invalid input:")?;
                issues.iter().try_for_each(|issue| match &*issue.path {
                    "" => write!(f, "\n- {}", issue.message),
                    path => write!(f, "\n- {path}: {}", issue.message),
                })
            }
            Cause::Unexpected(error) => {
                write!(f, "{error}")?;
                std::iter::successors(error.source(), |error| error.source())
                    .try_for_each(|source| write!(f, ": {source}"))
            }
        }
    }
}
