//! Describing a server.

use std::sync::Arc;

use clap::{ArgMatches, Args, Command};
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::settings::Settings;
use crate::extend::Authenticator;
use crate::handler::Registration;
use crate::server::{EndHook, Hook};
use crate::{About, Call, Ended, Entry, Error, Icon, Reply, Result, Server, State};

type Setup = Box<dyn FnOnce(State, ArgMatches) -> LocalBoxFuture<'static, Result<State>>>;

/// Describes a server. [`run`](Self::run) gives it the stock command line.
#[derive(Default)]
#[must_use]
pub struct Builder {
    pub(crate) about: About,
    pub(crate) settings: Option<Settings>,
    /// A tool and its arguments, for the start-up message.
    pub(crate) example: Option<(String, String)>,
    /// Whether only the offered entries are served, as in a test of one tool.
    pub(crate) is_bare: bool,
    /// The program's own flags, and what the command line gave for them.
    pub(crate) flags: Option<Command>,
    pub(crate) matches: Option<ArgMatches>,
    pub(super) end_hooks: Vec<EndHook>,
    pub(super) setups: Vec<Setup>,
    pub(super) hooks: Vec<Box<dyn Hook>>,
    pub(super) entries: Vec<Entry>,
    pub(super) authenticator: Option<Arc<dyn Authenticator>>,
    #[cfg(feature = "sources")]
    pub(super) sources: Vec<Box<dyn crate::sources::AnySource>>,
}

impl Server {
    /// Starts describing a server. It will offer everything that the program [`register!`](crate::register)s.
    pub fn builder() -> Builder {
        let (name, version) = this_program();
        Builder::default().name(name, version)
    }
}

/// The name and version that cargo gave the program, as its `register!` lines saw them.
fn this_program() -> (String, &'static str) {
    let mut registrations = inventory::iter::<Registration>();
    if let Some((name, version)) = registrations.find_map(|it| Some((it.program?, it.version))) {
        return (name.to_owned(), version);
    }
    let file = std::env::current_exe().unwrap_or_default();
    (
        file.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        "0.0.0",
    )
}

impl Builder {
    /// The name and version that clients are shown. By default they are the program's own.
    pub fn name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.about.name, self.about.version) = (name.into(), version.into());
        self
    }

    /// Tells the model what this server is for, in place of a text that is made from what is served.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.about.instructions = Some(instructions.into());
        self
    }

    /// Shares a value with every handler, which finds it by type with [`Context::state`](crate::Context::state).
    pub fn state<T: Send + Sync + 'static>(self, value: T) -> Self {
        self.state_from(async { Ok(value) })
    }

    /// Shares a value that takes work to make, such as a database pool. It is made when the server
    /// is built, and an error stops start-up.
    pub fn state_from<T: Send + Sync + 'static>(
        mut self,
        make: impl Future<Output = Result<T>> + 'static,
    ) -> Self {
        self.setups.push(Box::new(|mut state, _| {
            Box::pin(async move {
                state.insert(make.await?);
                Ok(state)
            })
        }));
        self
    }

    /// Gives the program flags of its own, and shares the value that `make` builds from them.
    /// `install --stdio` passes them on. [`build`](Self::build) takes their variables and defaults.
    ///
    /// ```
    /// use toolrack::clap;
    ///
    /// #[derive(clap::Args)]
    /// struct Flags {
    ///     /// The file that holds the notes
    ///     #[arg(long, env = "NOTES_FILE", default_value = "notes.txt")]
    ///     notes: std::path::PathBuf,
    /// }
    ///
    /// struct Notes(String);
    ///
    /// let builder = toolrack::Server::builder()
    ///     .state_from_flags(async |flags: Flags| Ok(Notes(std::fs::read_to_string(flags.notes)?)));
    /// ```
    pub fn state_from_flags<F: Args, T: Send + Sync + 'static>(
        mut self,
        make: impl AsyncFnOnce(F) -> Result<T> + 'static,
    ) -> Self {
        let earlier = self
            .flags
            .take()
            .unwrap_or_else(|| Command::new("flags").no_binary_name(true));
        self.flags = Some(F::augment_args(earlier));
        self.setups.push(Box::new(|mut state, matches| {
            Box::pin(async move {
                let flags = F::from_arg_matches(&matches)
                    .map_err(|error| Error::refuse(error.to_string()))?;
                state.insert(make(flags).await?);
                Ok(state)
            })
        }));
        self
    }

    /// Is told once when a call ends, however it ends: also when it is refused, times out, panics
    /// or is cancelled. It runs on the call's thread before the reply is sent, so keep it short.
    ///
    /// ```
    /// let audited = toolrack::Server::builder().on_end(|call| {
    ///     let who = call.context().caller().subject();
    ///     eprintln!("{who:?} {:?} {:?}: {}", call.name(), call.arguments(), call.outcome());
    /// });
    /// ```
    pub fn on_end(mut self, hook: impl Fn(&Ended<'_>) + Send + Sync + 'static) -> Self {
        self.end_hooks.push(Box::new(hook));
        self
    }

    /// Wraps every call whose arguments are valid, on every transport. The first hook added is the outermost.
    ///
    /// ```
    /// use toolrack::{Call, Error, Server};
    ///
    /// let read_only = Server::builder().hook(async |call: Call<'_>| {
    ///     if !call.is_read_only() {
    ///         return Err(Error::refuse("This server is frozen for the audit."));
    ///     }
    ///     call.run().await
    /// });
    /// ```
    pub fn hook(
        mut self,
        hook: impl AsyncFn(Call<'_>) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Offers an entry that is not registered, such as a [`RawTool`](crate::RawTool).
    pub fn offer(mut self, entry: impl Into<Entry>) -> Self {
        self.entries.push(entry.into());
        self
    }

    /// Sets the settings in code. [`build`](Self::build) uses exactly these. Under [`run`](Self::run)
    /// they take the place of the defaults, so flags and variables can still change them.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = Some(settings);
        self
    }

    /// Adds a picture that clients may show for the server.
    pub fn icon(mut self, icon: Icon) -> Self {
        self.about.icons.push(icon);
        self
    }

    /// Declares an MCP extension among the server's capabilities, with its settings. A handler learns
    /// from [`Context::client_supports`](crate::Context::client_supports) whether the client has it too.
    pub fn extension(mut self, id: impl Into<String>, settings: Value) -> Self {
        self.about.extensions.insert(id.into(), settings);
        self
    }

    /// Checks the bearer tokens of HTTP callers in a way of your own.
    pub fn authenticator(mut self, authenticator: impl Authenticator) -> Self {
        self.authenticator = Some(Arc::new(authenticator));
        self
    }

    /// Adds a source of tools, which reads its own tables of `toolrack.toml`.
    #[cfg(feature = "sources")]
    pub fn source(mut self, source: impl crate::sources::Source) -> Self {
        self.sources.push(Box::new(source));
        self
    }

    /// A call for the start-up message to suggest: a tool, and its arguments as JSON.
    pub fn example(mut self, tool: impl Into<String>, arguments: impl Into<String>) -> Self {
        self.example = Some((tool.into(), arguments.into()));
        self
    }
}
