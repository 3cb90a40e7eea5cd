//! Wrapping one API without a config file.

use clap::builder::BoolishValueParser;

use super::mapping::{ApiConfig, AuthConfig};
use crate::StartError;
use crate::sources::Filter;

/// One API to serve without a config file.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Wrapping an API")]
#[group(id = "api")]
#[non_exhaustive]
pub struct Settings {
    /// Serve the operations of this OpenAPI or Swagger description in place of the built-in tools
    #[arg(long, env = "MCP_OPENAPI", value_name = "FILE_OR_URL")]
    pub openapi: Option<String>,

    /// Where the API is, base path included [default: the description's server]
    #[arg(long, env = "MCP_BASE_URL", value_name = "URL", hide_env_values = true)]
    pub base_url: Option<String>,

    /// The environment variable that holds the API's credential; for several, SCHEME=NAME for each
    #[arg(
        long,
        env = "MCP_API_KEY_ENV",
        value_name = "NAME",
        value_delimiter = ','
    )]
    pub api_key_env: Vec<String>,

    /// Another origin that the description's operations, and the credential, may go to
    #[arg(
        long,
        env = "MCP_API_SERVER",
        value_name = "URL",
        value_delimiter = ','
    )]
    pub api_server: Vec<String>,

    /// Also serve the API's POST, PUT, PATCH and DELETE operations
    #[arg(long, env = "MCP_ALLOW_WRITES", value_parser = BoolishValueParser::new())]
    pub allow_writes: bool,

    /// Serve only these operations: tag:TAG, path:/PATH, method:METHOD or name:NAME, with * for any text
    #[arg(
        id = "api_include",
        long = "include",
        env = "MCP_INCLUDE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    pub include: Vec<Filter>,

    /// Leave these operations out; written like --include
    #[arg(
        id = "api_exclude",
        long = "exclude",
        env = "MCP_EXCLUDE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    pub exclude: Vec<Filter>,

    /// Mark these writes as ones that never delete or overwrite; written like --include
    #[arg(
        long,
        env = "MCP_ADDITIVE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    pub additive: Vec<Filter>,
}

impl Settings {
    /// The table of the config file that these settings stand for.
    pub(super) fn as_table(&self) -> Option<ApiConfig> {
        let credentials = self
            .api_key_env
            .iter()
            .map(|name| AuthConfig::as_described(name));
        Some(ApiConfig {
            openapi: Some(self.openapi.clone()?),
            base_url: self.base_url.clone(),
            auth: credentials.collect(),
            allow_writes: self.allow_writes,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            additive: self.additive.clone(),
            servers: self.api_server.clone(),
            ..ApiConfig::default()
        })
    }

    /// Refuses API options given without `--openapi`, since an ignored filter would leave
    /// operations enabled.
    pub(super) fn refuse_stray_options(&self) -> Result<(), StartError> {
        if self.openapi.is_some() {
            return Ok(());
        }
        let given = [
            ("--base-url", self.base_url.is_some()),
            ("--api-key-env", !self.api_key_env.is_empty()),
            ("--api-server", !self.api_server.is_empty()),
            ("--additive", !self.additive.is_empty()),
            ("--allow-writes", self.allow_writes),
            ("--include", !self.include.is_empty()),
            ("--exclude", !self.exclude.is_empty()),
        ];
        match given.into_iter().find(|(_, is_given)| *is_given) {
            Some(("--allow-writes", _)) => Err(StartError::new(
                "--allow-writes applies to the API named by --openapi, and none is named. To let the file tools write, use --allow-write, with no s. An API in a config file has its settings there.",
            )),
            Some((option, _)) => Err(StartError::new(format!(
                "{option} applies to the API named by --openapi, and none is named. An API in a config file has its settings there."
            ))),
            None => Ok(()),
        }
    }
}
