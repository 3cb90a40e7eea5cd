//! Scripts and commands as tools.

mod command;
mod header;
mod interpreter;
mod output;
mod run;
mod script;
mod template;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use self::command::Commands;
use self::run::Runner;
use self::script::Scripts;
use crate::StartError;

/// A folder of scripts, and the limit on running programs.
#[derive(clap::Args, Clone, Debug)]
#[command(about = None, long_about = None, next_help_heading = "Scripts")]
#[group(id = "script-settings")]
#[non_exhaustive]
pub struct Settings {
    /// Serve each script in this folder that has a toolrack header
    #[arg(long, env = "MCP_SCRIPTS", value_name = "DIR")]
    pub scripts: Option<PathBuf>,

    /// Run this many scripts and commands at once; more wait for their turn
    #[arg(long, env = "MCP_MAX_CHILDREN", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().max_children)]
    pub max_children: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scripts: None,
            max_children: 64,
        }
    }
}

pub(crate) fn sources(settings: &Settings) -> Result<(Scripts, Commands), StartError> {
    if settings.max_children == 0 {
        return Err(StartError::new("MCP_MAX_CHILDREN must be at least 1"));
    }
    let runner = Arc::new(Runner::new(settings.max_children.into()));
    Ok((
        Scripts {
            folder: settings.scripts.clone(),
            runner: runner.clone(),
        },
        Commands { runner },
    ))
}
