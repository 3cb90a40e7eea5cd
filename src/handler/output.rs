//! The types that a handler can return.

use std::any::Any;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::content::Content;
use super::reply::Reply;
use super::schema::OutputShape;
use crate::error::Result;
use crate::protocol::json::to_text;

/// What a handler can return: anything that derives `Serialize` and `JsonSchema`, a `String` for
/// plain text, a [`Content`], a [`Reply`] or a [`Structured`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's output",
    note = "add `#[derive(Serialize, JsonSchema)]`, or return a `String`, a `Content` or a `Reply`"
)]
pub trait IntoReply: Sized {
    /// The output schema, and whether results are wrapped to fit it.
    #[doc(hidden)]
    fn shape() -> (Option<Value>, bool) {
        (None, false)
    }

    #[doc(hidden)]
    fn into_reply(self, wrap: bool) -> Result<Reply>;
}

impl<T: Serialize + JsonSchema + 'static> IntoReply for T {
    fn shape() -> (Option<Value>, bool) {
        let is_text = as_text(&mut None::<T>).is_some();
        match OutputShape::of::<T>() {
            _ if is_text => (None, false),
            OutputShape::Anything => (None, false),
            OutputShape::Object(schema) => (Some(schema), false),
            OutputShape::Wrapped(schema) => (Some(schema), true),
        }
    }

    fn into_reply(self, wrap: bool) -> Result<Reply> {
        let mut output = Some(self);
        match as_text(&mut output).flatten() {
            Some(text) => Ok(Reply::text(text)),
            None => Ok(Reply::serialised(to_text(&output)?, wrap)),
        }
    }
}

/// Takes the text out of an `Option<String>` or an `Option<&str>`. Strings implement `Serialize`
/// too, so they cannot have an `IntoReply` of their own.
fn as_text(output: &mut dyn Any) -> Option<Option<String>> {
    match output.downcast_mut::<Option<&'static str>>() {
        Some(text) => Some(text.map(str::to_owned)),
        None => output.downcast_mut::<Option<String>>().map(Option::take),
    }
}

impl IntoReply for Reply {
    fn into_reply(self, _: bool) -> Result<Reply> {
        Ok(self)
    }
}

impl IntoReply for Content {
    fn into_reply(self, _: bool) -> Result<Reply> {
        Ok(self.into())
    }
}

/// A typed result with other blocks or `_meta` beside it. The tool keeps the output schema of `T`.
///
/// ```
/// use toolrack::{Content, Structured};
///
/// # let png = [0];
/// let sales = Structured::new(vec![120, 95]).with(Content::image(png, "image/png"));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Structured<T> {
    value: T,
    extras: Reply,
}

impl<T> Structured<T> {
    /// The result `value`, so far with nothing beside it.
    pub fn new(value: T) -> Self {
        Self {
            value,
            extras: Vec::new().into(),
        }
    }

    /// Adds a block after the value.
    pub fn with(mut self, block: Content) -> Self {
        self.extras = self.extras.with(block);
        self
    }

    /// Adds a member to the result's `_meta`.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extras = self.extras.meta(key, value);
        self
    }
}

impl<T: IntoReply> IntoReply for Structured<T> {
    fn shape() -> (Option<Value>, bool) {
        T::shape()
    }

    fn into_reply(self, wrap: bool) -> Result<Reply> {
        Ok(self.value.into_reply(wrap)?.followed_by(self.extras))
    }
}
