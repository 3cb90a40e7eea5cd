//! Which config file is served, and how.

use std::path::PathBuf;

use serde::Deserialize;

/// The config file and the menu.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Config file")]
#[group(id = "source-settings")]
#[non_exhaustive]
pub struct Settings {
    /// Serve the tools of this toolrack.toml
    #[arg(long, env = "MCP_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// How operations are offered [default: auto]
    #[arg(long, env = "MCP_MENU", value_enum, ignore_case = true)]
    pub menu: Option<MenuMode>,
}

/// Whether the tools of sources are listed, or found by search.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum MenuMode {
    /// List up to 40 operations and 100 KB; past that, offer search
    #[default]
    Auto,
    /// List every operation
    All,
    /// List only the tools that search, describe and call operations
    Search,
}
