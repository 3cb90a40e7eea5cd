//! Every setting of a server, and reading them from flags and variables.

use std::env;

use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::StartError;
use crate::settings::{HttpSettings, ServerSettings};

/// Every setting of a server. Give it to [`Builder::settings`](crate::Builder::settings).
///
/// ```
/// let mut settings = toolrack::Settings::default();
/// settings.server.max_calls = 64;
/// settings.http.port = 3000;
/// let builder = toolrack::Server::builder().settings(settings);
/// ```
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// What holds on every transport.
    pub server: ServerSettings,
    /// What only HTTP needs.
    pub http: HttpSettings,
    /// Whose access tokens are taken.
    #[cfg(feature = "oauth")]
    pub oauth: crate::oauth::Settings,
    /// Where calls are recorded.
    #[cfg(feature = "audit")]
    pub audit: crate::audit::Settings,
    /// How often one caller may call.
    #[cfg(feature = "rate-limit")]
    pub rate_limit: crate::rate_limit::Settings,
    /// What the file tools may reach.
    #[cfg(feature = "toolbox")]
    pub files: crate::workspace::Settings,
    /// What `fetch_url` may reach.
    #[cfg(feature = "toolbox")]
    pub fetch: crate::net::Settings,
    /// The config file and the menu.
    #[cfg(feature = "sources")]
    pub sources: crate::sources::Settings,
    /// A folder of scripts to serve, and the limit on running programs.
    #[cfg(feature = "scripts")]
    pub scripts: crate::sources::scripts::Settings,
    /// One API to serve without a config file.
    #[cfg(feature = "api")]
    pub api: crate::api::Settings,
}

/// Which of the settings a command takes.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Http,
    EveryTransport,
}

/// One part's settings, whatever their type.
trait Part {
    fn add_flags(&self, command: Command) -> Command;
    fn update(&mut self, matches: &ArgMatches) -> Result<(), clap::Error>;
}

impl<T: Args + FromArgMatches> Part for T {
    fn add_flags(&self, command: Command) -> Command {
        T::augment_args(command)
    }

    fn update(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.update_from_arg_matches(matches)
    }
}

impl Settings {
    /// The defaults, with what the `MCP_*` variables change.
    ///
    /// # Errors
    /// If a variable cannot be read as its setting.
    pub fn from_env() -> Result<Self, StartError> {
        let scopes = [Scope::Http, Scope::EveryTransport];
        let mut command = scopes.into_iter().fold(
            Command::new("toolrack").disable_help_flag(true),
            Self::add_flags,
        );
        let mut settings = Self::default();
        let matches = command.try_get_matches_from_mut(["toolrack"]);
        let read = matches.and_then(|it| {
            scopes
                .into_iter()
                .try_for_each(|scope| settings.update(scope, &it))
        });
        read.map_err(|error| {
            let message = name_variable(error, &command).to_string();
            StartError::new(message.trim_start_matches("error: ").trim_end())
        })?;
        Ok(settings)
    }

    fn parts(&mut self, scope: Scope) -> Vec<&mut dyn Part> {
        match scope {
            Scope::Http => vec![
                &mut self.http,
                #[cfg(feature = "oauth")]
                &mut self.oauth,
            ],
            Scope::EveryTransport => vec![
                &mut self.server,
                #[cfg(feature = "audit")]
                &mut self.audit,
                #[cfg(feature = "rate-limit")]
                &mut self.rate_limit,
                #[cfg(feature = "toolbox")]
                &mut self.files,
                #[cfg(feature = "toolbox")]
                &mut self.fetch,
                #[cfg(feature = "api")]
                &mut self.api,
                #[cfg(feature = "sources")]
                &mut self.sources,
                #[cfg(feature = "scripts")]
                &mut self.scripts,
            ],
        }
    }

    pub(crate) fn add_flags(command: Command, scope: Scope) -> Command {
        let mut defaults = Self::default();
        let command = (defaults.parts(scope).into_iter())
            .fold(command, |command, part| part.add_flags(command));
        match scope {
            Scope::Http => also_read(command, "MCP_API_KEY", "SIMPLE_MCP_API_KEY"),
            Scope::EveryTransport => command,
        }
    }

    /// Takes over what flags and variables say, and leaves the rest as it is.
    pub(crate) fn update(&mut self, scope: Scope, matches: &ArgMatches) -> Result<(), clap::Error> {
        let mut given = matches.clone();
        for id in matches.ids() {
            if matches.value_source(id.as_str()) == Some(ValueSource::DefaultValue) {
                // The id comes from these very matches, so it is known.
                let _ = given.try_clear_id(id.as_str());
            }
        }
        self.parts(scope)
            .into_iter()
            .try_for_each(|part| part.update(&given))
    }
}

/// Has the setting of `variable` read from `other`, if only that one is set.
pub(crate) fn also_read(command: Command, variable: &str, other: &'static str) -> Command {
    if env::var_os(variable).is_some() || env::var_os(other).is_none() {
        return command;
    }
    command.mut_args(|arg| {
        if arg.get_env() == Some(variable.as_ref()) {
            arg.env(other)
        } else {
            arg
        }
    })
}

/// clap blames a flag even when the bad value came from its variable, so this names both.
pub(crate) fn name_variable(mut error: clap::Error, command: &Command) -> clap::Error {
    let Some(ContextValue::String(shown)) = error.get(ContextKind::InvalidArg) else {
        return error;
    };
    let flag = shown.trim_start_matches('-').split([' ', '=', '[']).next();
    let mut arguments =
        (command.get_subcommands().chain([command])).flat_map(Command::get_arguments);
    if let Some(variable) = arguments
        .find(|it| it.get_long() == flag)
        .and_then(Arg::get_env)
    {
        let both = format!("{shown}' or '{}", variable.display());
        error.insert(ContextKind::InvalidArg, ContextValue::String(both));
    }
    error
}
