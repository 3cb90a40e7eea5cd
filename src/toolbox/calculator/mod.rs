//! Arithmetic that is exact wherever it can be, and says so when it is not.
//!
//! A value is a fraction of big integers until a step such as `sqrt(2)` forces it into an interval
//! that is sure to hold it. Only the digits on which both ends agree are shown.

mod format;
mod functions;
mod interval;
mod number;
mod parser;
mod power;
mod tokens;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Error, Result, Stop};

/// The value of an expression.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Answer {
    /// The value in decimal.
    pub result: String,
    /// Whether `result` is the value itself rather than a rounding of it.
    pub exact: bool,
    /// The exact value, when it is a fraction whose decimals had to be cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fraction: Option<String>,
    /// A warning, when few digits are certain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Evaluates `expression`, in bounded time and memory whatever it holds.
///
/// ```
/// let answer = toolrack::toolbox::calculator::evaluate("0.1 + 0.2").unwrap();
/// assert_eq!((answer.result.as_str(), answer.exact), ("0.3", true));
/// ```
///
/// # Errors
/// The expression is malformed, has no real value, or passes a limit. The message is written for
/// the tool's caller.
pub fn evaluate(expression: &str) -> Result<Answer> {
    evaluate_until(expression, &Stop::default())
}

/// As [`evaluate`], but it ends early once `stop` is set.
///
/// # Errors
/// Those of [`evaluate`], or `stop` was set.
pub fn evaluate_until(expression: &str, stop: &Stop) -> Result<Answer> {
    format::answer(&parser::evaluate(expression, stop)?)
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::refuse(message))
}
