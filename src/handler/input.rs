//! What a handler can take.

use garde::Validate;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

/// What a handler can take: a struct that derives `Deserialize`, `JsonSchema` and `Validate`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's input",
    note = "add `#[derive(Deserialize, JsonSchema, Validate)]` to a struct with named fields"
)]
pub trait Input: DeserializeOwned + JsonSchema + Validate<Context = ()> + 'static {}

impl<T: DeserializeOwned + JsonSchema + Validate<Context = ()> + 'static> Input for T {}
