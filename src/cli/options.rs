//! The settings that a command takes as flags.

use clap::{ArgMatches, Args, Command, FromArgMatches};
use tracing::level_filters::LevelFilter;

use super::{Result, logging};
use crate::assembly::{Purpose, Scope, also_read};
use crate::{Builder, Server, Settings};

/// The flags and variables that were given, with those for HTTP if `HTTP`.
#[derive(Clone)]
pub(super) struct Options<const HTTP: bool>(pub ArgMatches);

impl<const HTTP: bool> Options<HTTP> {
    const SCOPES: &[Scope] = if HTTP {
        &[Scope::Http, Scope::EveryTransport]
    } else {
        &[Scope::EveryTransport]
    };

    /// The program's own settings, with what was given on top.
    pub(super) fn settings(&self, builder: &Builder) -> Result<Settings> {
        let mut settings = builder.settings.clone().unwrap_or_default();
        for scope in Self::SCOPES {
            settings.update(*scope, &self.0)?;
        }
        Ok(settings)
    }
}

/// Starts the log and builds the server.
pub(super) async fn start(
    builder: Builder,
    settings: &Settings,
    purpose: Purpose,
) -> Result<Server> {
    let level = if purpose.is_brief {
        LevelFilter::WARN
    } else {
        LevelFilter::INFO
    };
    logging::start(settings.server.log_format, level)?;
    Ok(builder.assemble(settings.clone(), purpose).await?)
}

/// For a command that ends by itself.
pub(super) const BRIEF: Purpose = Purpose {
    is_public: false,
    is_brief: true,
    is_reloaded: false,
};

impl<const HTTP: bool> Args for Options<HTTP> {
    fn augment_args(command: Command) -> Command {
        let command = Self::SCOPES
            .iter()
            .copied()
            .fold(command, Settings::add_flags);
        // Hosting platforms name the port in this variable.
        also_read(command, "MCP_HTTP_PORT", "PORT")
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const HTTP: bool> FromArgMatches for Options<HTTP> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(matches);
        Ok(())
    }
}
