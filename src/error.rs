//! Why a call fails, and why a server cannot start.

use std::any::type_name;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::budget::Busy;
use crate::protocol::{Capability, Status};

/// The result of a handler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a handler failed.
///
/// `?` turns any ordinary error into an unexpected one: it is logged in full, and the caller sees
/// only a reference to the log line. The caller does read [`Error::refuse`], a [`Refusal`], and a fixed
/// text as in `Err("Too long".into())`. A `String` stays hidden, since it may hold anything.
#[derive(Debug)]
pub struct Error(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    Refused(String),
    NotFound(String),
    /// A service behind the tool failed or could not be reached.
    Upstream(String),
    UpstreamTimedOut(String),
    /// Another MCP server's result with `isError`: its text, and its members as they came.
    RelayedResult(Box<(String, String)>),
    /// Another MCP server's JSON-RPC error: its code, message and data.
    RelayedError(Box<(i32, String, serde_json::Value)>),
    Invalid(Vec<Issue>),
    Unexpected(BoxError),
    /// An unexpected error that has been logged under this reference. Only `Debug` shows it, which
    /// is what a failing test prints.
    Logged(u64, #[expect(dead_code, reason = "read by Debug")] BoxError),
    BadJson(serde_json::Error),
    /// No tool has that name.
    Unknown(String),
    /// The scopes that the caller needs, separated by spaces.
    Forbidden(Box<str>),
    TimedOut(Duration),
    /// A timeout in the handler's own words.
    Stopped(String),
    Cancelled,
    /// The setting whose limit was reached.
    Overloaded(&'static str),
    /// The seconds to wait.
    RateLimited(u64),
    CannotAnswer(Capability),
    /// The handler has questions that the client has yet to answer.
    Unanswered,
    /// The call goes on as this job.
    Running {
        job: Box<str>,
        progress: Box<str>,
    },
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

    /// A failure that is only logged. The caller gets a reference to the log line.
    pub fn unexpected(error: impl Into<BoxError>) -> Self {
        Self(Cause::Unexpected(error.into()))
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

    /// A service behind the tool failed or could not be reached. The caller reads `message`.
    pub fn upstream(message: impl Into<String>) -> Self {
        Self(Cause::Upstream(message.into()))
    }

    /// A service behind the tool did not answer in time. The caller reads `message`.
    pub fn upstream_timeout(message: impl Into<String>) -> Self {
        Self(Cause::UpstreamTimedOut(message.into()))
    }

    /// The handler has stopped its work because the call's time is up. The caller reads `message`.
    pub fn stopped(message: impl Into<String>) -> Self {
        Self(Cause::Stopped(message.into()))
    }

    /// The caller has made too many calls, and may try again after `seconds`.
    pub fn rate_limited(seconds: u64) -> Self {
        Self(Cause::RateLimited(seconds))
    }

    /// The server has no room for the call, and the caller may try again shortly.
    pub fn busy(Busy(limit): Busy) -> Self {
        Self(Cause::Overloaded(limit))
    }

    /// The limit that was reached, if the server had no room for the call.
    pub fn as_busy(&self) -> Option<Busy> {
        match self.0 {
            Cause::Overloaded(limit) => Some(Busy(limit)),
            _ => None,
        }
    }

    /// Several fields are bad.
    pub fn from_issues(issues: Vec<Issue>) -> Self {
        Self(Cause::Invalid(issues))
    }

    /// The kind of failure as `/invoke` and the log name it, such as `invalid_input`.
    pub fn code(&self) -> &'static str {
        self.class().0
    }

    /// The bad fields, if the input was refused.
    pub fn issues(&self) -> &[Issue] {
        match &self.0 {
            Cause::Invalid(issues) => issues,
            _ => &[],
        }
    }

    fn classify(error: BoxError, is_fixed_text: bool) -> Self {
        if is_fixed_text || inventory::iter::<RefusalType>().any(|kind| kind.0(&error)) {
            return Self::refuse(error.to_string());
        }
        Self(Cause::Unexpected(error))
    }

    /// The same failure, for a job's result that is asked for more than once.
    pub(crate) fn duplicate(&self) -> Self {
        Self(match &self.0 {
            Cause::Logged(reference, _) => Cause::Logged(*reference, "see the log".into()),
            Cause::Invalid(issues) => Cause::Invalid(issues.clone()),
            Cause::Upstream(message) => Cause::Upstream(message.clone()),
            Cause::UpstreamTimedOut(message) => Cause::UpstreamTimedOut(message.clone()),
            Cause::TimedOut(limit) => Cause::TimedOut(*limit),
            Cause::Stopped(message) => Cause::Stopped(message.clone()),
            Cause::Cancelled => Cause::Cancelled,
            _ => Cause::Refused(self.to_string()),
        })
    }

    pub(crate) fn status(&self) -> Status {
        match &self.0 {
            Cause::Forbidden(scopes) => Status::NeedsScopes(scopes.clone()),
            Cause::Overloaded(_) => Status::RetryAfter(self.class().1, 1),
            Cause::RateLimited(seconds) => Status::RetryAfter(self.class().1, *seconds),
            _ => Status::Code(self.class().1),
        }
    }

    fn class(&self) -> (&'static str, u16) {
        match self.0 {
            Cause::Running { .. } => ("running", 202),
            Cause::BadJson(_) => ("invalid_json", 400),
            Cause::Invalid(_) => ("invalid_input", 400),
            Cause::Forbidden(_) => ("insufficient_scope", 403),
            Cause::Unknown(_) => ("unknown_tool", 404),
            Cause::Refused(_) | Cause::NotFound(_) | Cause::RelayedResult(_) => ("refused", 422),
            Cause::RelayedError(ref error) if error.0 == -32602 => ("invalid_input", 400),
            Cause::CannotAnswer(_) | Cause::Unanswered => ("input_required", 422),
            Cause::Cancelled => ("cancelled", 422),
            Cause::RateLimited(_) => ("rate_limited", 429),
            Cause::Unexpected(_) | Cause::Logged(..) => ("internal_error", 500),
            Cause::Upstream(_) | Cause::RelayedError(_) => ("upstream_error", 502),
            Cause::Overloaded(_) => ("overloaded", 503),
            Cause::UpstreamTimedOut(_) => ("upstream_timeout", 504),
            Cause::TimedOut(_) | Cause::Stopped(_) => ("timeout", 504),
        }
    }
}

impl Issue {
    /// Says that the field at `path` is bad.
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}

/// An error type of your own whose message is for the caller, so that a plain `?` shows it.
/// Announce it with `register!(error Name)`.
pub trait Refusal: std::error::Error + 'static {
    /// Whether the caller may read this one. By default an error that has a `source`, such as a
    /// database's, stays hidden.
    fn is_for_caller(&self) -> bool {
        self.source().is_none()
    }
}

/// What `register!(error Name)` submits. Rust allows no second `From` beside the one for all errors.
pub struct RefusalType(fn(&BoxError) -> bool);

impl RefusalType {
    /// For the errors of type `T`.
    pub const fn of<T: Refusal>() -> Self {
        Self(|error| error.downcast_ref().is_some_and(T::is_for_caller))
    }
}

inventory::collect!(RefusalType);

impl<E: Into<BoxError>> From<E> for Error {
    fn from(error: E) -> Self {
        // A borrowed type has no `TypeId`.
        let is_fixed_text = type_name::<E>() == type_name::<&str>();
        Self::classify(error.into(), is_fixed_text)
    }
}

/// The full text, with the sources of an unexpected error.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Refused(message)
            | Cause::NotFound(message)
            | Cause::Unknown(message)
            | Cause::Stopped(message)
            | Cause::Upstream(message)
            | Cause::UpstreamTimedOut(message) => f.write_str(message),
            Cause::RelayedResult(result) => f.write_str(&result.0),
            Cause::RelayedError(error) => f.write_str(&error.1),
            Cause::Logged(reference, _) => write!(
                f,
                "The call failed unexpectedly. The server's log has the details under reference {reference:012x}."
            ),
            Cause::BadJson(error) => write!(f, "The arguments cannot be read as JSON: {error}."),
            Cause::Forbidden(scopes) => write!(
                f,
                "This needs a token with the scopes: {scopes}. The server may take them from your roles or your key."
            ),
            Cause::TimedOut(limit) => write!(
                f,
                "The call did not finish within {limit:?} and was stopped. What it had begun may have taken effect."
            ),
            Cause::Running { job, progress } => {
                let progress = if progress.is_empty() {
                    String::new()
                } else {
                    format!(" ({progress})")
                };
                write!(
                    f,
                    "The job is still running{progress}. Do not start it again: call wait_for_job with job=\"{job}\" to get its result."
                )
            }
            Cause::Cancelled => f.write_str("The call was cancelled."),
            Cause::Overloaded(setting) => {
                write!(
                    f,
                    "The server is at its limit ({setting}). Try again shortly."
                )
            }
            Cause::RateLimited(seconds) => write!(f, "Too many calls. Try again in {seconds} s."),
            Cause::CannotAnswer(capability) => write!(
                f,
                "This call must ask a question that this client cannot answer. Use an MCP client that supports {}.",
                capability.name()
            ),
            Cause::Unanswered => f.write_str("The call is waiting for an answer from the client."),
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

/// Lets `?` pass a failed call on from a function such as `main`.
impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

/// Why a server cannot start. The message names the setting or the file, and the remedy.
#[derive(Clone, PartialEq, Eq)]
pub struct StartError(String);

impl StartError {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for StartError {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The plain message, since this is what is printed when `main` returns an error.
impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
