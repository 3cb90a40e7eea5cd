//! The command line's options for wrapping APIs, and loading what they name.

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;

use super::assemble::{self, Api};
use super::filter::Filter;
use super::mapping::{self, ApiConfig, AuthConfig, Problem};
use super::menu::{Menu, MenuMode};
use super::sources::Sources;
use crate::catalog::ToolFilter;
use crate::{Error, Result};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Wrapping an API")]
#[group(id = "api")]
pub(crate) struct Settings {
    /// Serve the operations of this OpenAPI or Swagger description in place of the built-in tools
    #[arg(long, env = "MCP_OPENAPI", value_name = "FILE_OR_URL")]
    openapi: Option<String>,

    /// Where the API is, base path included [default: the description's server]
    #[arg(long, env = "MCP_BASE_URL", value_name = "URL", hide_env_values = true)]
    base_url: Option<String>,

    /// The environment variable that holds the API's credential; for several, SCHEME=NAME for each
    #[arg(
        long,
        env = "MCP_API_KEY_ENV",
        value_name = "NAME",
        value_delimiter = ','
    )]
    api_key_env: Vec<String>,

    /// Another origin that the description's operations, and the credential, may go to
    #[arg(
        long,
        env = "MCP_API_SERVER",
        value_name = "URL",
        value_delimiter = ','
    )]
    api_server: Vec<String>,

    /// Also serve the API's POST, PUT, PATCH and DELETE operations
    #[arg(long, env = "MCP_ALLOW_WRITES", value_parser = BoolishValueParser::new())]
    allow_writes: bool,

    /// Serve only these operations: tag:TAG, path:/PATH, method:METHOD or name:NAME, with * for any text
    #[arg(
        id = "api_include",
        long = "include",
        env = "MCP_INCLUDE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    include: Vec<Filter>,

    /// Leave these operations out; written like --include
    #[arg(
        id = "api_exclude",
        long = "exclude",
        env = "MCP_EXCLUDE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    exclude: Vec<Filter>,

    /// Mark these writes as ones that never delete or overwrite; written like --include
    #[arg(
        long,
        env = "MCP_ADDITIVE",
        value_name = "FILTER",
        value_delimiter = ','
    )]
    additive: Vec<Filter>,

    /// How operations are offered [default: auto]
    #[arg(long, env = "MCP_MENU", value_enum, ignore_case = true)]
    menu: Option<MenuMode>,

    /// Serve the APIs of this toolrack.toml
    #[arg(long, env = "MCP_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Settings {
    /// The environment variables that the mapping file needs.
    pub(crate) fn config_variables(&self) -> Result<Vec<String>> {
        let file = self
            .config_file()
            .map(|path| mapping::File::read(path, &mut Sources::default()))
            .transpose()?;
        Ok(file
            .iter()
            .flat_map(mapping::File::variables)
            .cloned()
            .collect())
    }

    pub(crate) fn replaces_built_ins(&self) -> bool {
        self.openapi.is_some()
    }

    pub(crate) fn config_file(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    /// The APIs that the options name; none if they name none.
    pub(super) async fn load(
        &self,
        chosen: &ToolFilter,
        sources: &mut Sources,
    ) -> Result<Option<Menu>> {
        let (mut apis, mut mode) = (Vec::new(), self.menu);
        match &self.openapi {
            Some(location) => apis.push(self.load_description(location, chosen, sources).await?),
            None => self.refuse_stray_options()?,
        }
        if let Some(path) = &self.config {
            let file = mapping::File::read(path, sources)?;
            mode = mode.or(file.config.menu);
            for (name, config) in &file.config.api {
                let api = assemble::api(name, config, file.folder(), &apis, chosen, sources).await;
                apis.push(api.map_err(|problem| file.locate(problem.under(&["api", name])))?);
            }
        }
        Ok((!apis.is_empty()).then(|| Menu::new(apis, mode.unwrap_or_default())))
    }

    async fn load_description(
        &self,
        location: &str,
        chosen: &ToolFilter,
        sources: &mut Sources,
    ) -> Result<Api> {
        let config = ApiConfig {
            openapi: Some(location.to_owned()),
            base_url: self.base_url.clone(),
            auth: self
                .api_key_env
                .iter()
                .map(|name| AuthConfig::as_described(name))
                .collect(),
            allow_writes: self.allow_writes,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            additive: self.additive.clone(),
            servers: self.api_server.clone(),
            ..ApiConfig::default()
        };
        let api = assemble::api("upstream", &config, Path::new(""), &[], chosen, sources).await;
        api.map_err(|Problem { key, message }| {
            let option = match key.first().map_or("openapi", String::as_str) {
                "auth" => "api-key-env".to_owned(),
                "servers" => "api-server".to_owned(),
                key => key.replace('_', "-"),
            };
            Error::refuse(format!("--{option}: {message}"))
        })
    }

    /// A filter that quietly did nothing would leave operations on.
    fn refuse_stray_options(&self) -> Result<()> {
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
            Some((option, _)) => Err(Error::refuse(format!(
                "{option} applies to the API named by --openapi, and none is named. An API in a config file has its settings there."
            ))),
            None => Ok(()),
        }
    }
}
