//! Putting a server together.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::hook::{Call, Hook};
use super::{About, Core, Server};
use crate::catalog::{Catalog, ToolFilter};
use crate::config::{self, Settings};
use crate::net::Fetcher;
use crate::seal::Seal;
use crate::tool::error::{Cause, Error, Result};
use crate::tool::{Entry, Registration, Reply, State};
use crate::workspace::Workspace;

type Setup = Box<dyn FnOnce(State) -> LocalBoxFuture<'static, Result<State>>>;

/// Describes a server. [`run`](Self::run) gives it the stock command line.
#[derive(Default)]
#[must_use]
pub struct Builder {
    pub(crate) about: About,
    setups: Vec<Setup>,
    hooks: Vec<Box<dyn Hook>>,
    entries: Vec<Entry>,
    skips_registered: bool,
}

impl Builder {
    /// The name and version that clients are shown.
    pub fn name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.about.name, self.about.version) = (name.into(), version.into());
        self
    }

    /// Guidance for the model on how to use this server.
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
        self.setups.push(Box::new(|mut state| {
            Box::pin(async move {
                state.insert(make.await?);
                Ok(state)
            })
        }));
        self
    }

    /// Wraps every call, on every transport. The first hook added is the outermost.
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

    /// Leaves out what the program registers and offers.
    pub(crate) fn without_own_entries(self) -> Self {
        Self {
            skips_registered: true,
            entries: Vec::new(),
            ..self
        }
    }

    /// Builds the server, with its settings from the environment. Who can reach it is not known
    /// here, so its [`Workspace`] is off unless `MCP_WORKSPACE_ROOT` names a folder.
    ///
    /// # Errors
    /// If a setting is bad, shared state cannot be made, or an entry has an illegal or duplicate
    /// name or no description.
    pub async fn build(self) -> Result<Server> {
        let workspace = Workspace::open(&config::from_env()?, true, None)?;
        let fetcher = Fetcher::new(&config::from_env()?)?;
        self.build_with(config::from_env()?, workspace, fetcher)
            .await
    }

    pub(crate) async fn build_with(
        mut self,
        settings: Settings,
        workspace: Workspace,
        fetcher: Fetcher,
    ) -> Result<Server> {
        let catalog = Catalog::new(ToolFilter::new(&settings.tools, &settings.exclude_tools)?);
        let mut state = State::default();
        state.insert(catalog.clone());
        state.insert(self.about.clone());
        state.insert(workspace);
        let limits = super::limits::Limits::new(&settings);
        state.insert(fetcher.within(limits.budget.clone()));
        for setup in self.setups {
            state = setup(state).await?;
        }
        if !self.skips_registered {
            self.entries.extend(available_entries(&state)?);
        }
        catalog.replace(&[""; 0], self.entries)?;

        let server_info = self.about.implementation();
        Ok(Server(Arc::new(Core {
            stateless_members: format!(
                r#""resultType":"complete","_meta":{{"io.modelcontextprotocol/serverInfo":{server_info}}}"#
            ),
            limits,
            seal: Seal::new(settings.state_key.as_deref())?,
            about: self.about,
            hooks: self.hooks,
            metrics: super::metrics::Metrics::default(),
            sessions: super::sessions::Sessions::default(),
            is_closing: false.into(),
            closing: tokio::sync::Notify::new(),
            is_reloaded: std::env::var_os("TOOLRACK_RELOADED").is_some(),
            settings,
            catalog,
            state,
        })))
    }
}

fn available_entries(state: &State) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut off = BTreeMap::<String, Vec<String>>::new();
    for registration in inventory::iter::<Registration> {
        let entry = (registration.entry)();
        match (registration.available)(state) {
            Ok(()) => entries.push(entry),
            Err(Error(Cause::Refused(reason))) => off.entry(reason).or_default().push(entry.name),
            Err(error) => {
                return Err(Error::refuse(format!(
                    "`{}` cannot start: {error}",
                    entry.name
                )));
            }
        }
    }
    for (reason, mut names) in off {
        names.sort();
        tracing::info!("not serving {}: {reason}", names.join(", "));
    }
    Ok(entries)
}
