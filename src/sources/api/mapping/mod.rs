//! An API's table in `toolrack.toml`.

mod credentials;
mod written;

use std::collections::BTreeMap;

use serde::Deserialize;

pub(in crate::sources) use self::credentials::AuthConfig;
pub(super) use self::credentials::{Credential, Credentials};
pub(super) use self::written::WrittenTool;
use crate::sources::Filter;
use crate::sources::values::{Timeout, one_or_many, scopes};

/// One `[api.NAME]` table. The command line's options fill one in too.
#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table of the API's settings"
)]
pub(crate) struct ApiConfig {
    pub base_url: Option<String>,
    pub base_url_env: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub(super) auth: Vec<AuthConfig>,
    pub headers: BTreeMap<String, String>,
    pub timeout: Option<Timeout>,
    #[serde(deserialize_with = "scopes")]
    pub scopes: Vec<String>,
    pub prefix: String,
    pub openapi: Option<String>,
    pub allow_writes: bool,
    #[serde(deserialize_with = "one_or_many")]
    pub include: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub confirm: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub additive: Vec<Filter>,
    /// Origins beside the API's own that its credential may go to.
    #[serde(deserialize_with = "one_or_many")]
    pub servers: Vec<String>,
    pub rename: BTreeMap<String, String>,
    pub(super) tools: BTreeMap<String, WrittenTool>,
}
