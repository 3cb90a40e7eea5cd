//! From a description and its settings to a server and its routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::builder::Builder;
use super::features::refuse_variables_of_missing_features;
use super::settings::Settings;
use crate::catalog::ToolFilter;
use crate::error::Cause;
use crate::extend::{Authenticator, Budget, Protected};
use crate::handler::{Notice, Registration, apps};
use crate::server::Parts;
use crate::{Catalog, Entry, Error, Routes, Server, StartError, State};

/// What a server is built for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Purpose {
    /// Other machines may be able to reach it.
    #[cfg_attr(not(feature = "toolbox"), expect(dead_code))]
    pub is_public: bool,
    /// It ends after one command, so it need not follow changes.
    pub is_brief: bool,
    /// Its clients may have last seen another build of this program.
    pub is_reloaded: bool,
}

/// What [`Server::routes`] needs. It waits in the shared state, where no handler can name its type.
struct ForRoutes {
    settings: Settings,
    authenticator: Option<Arc<dyn Authenticator>>,
}

impl Builder {
    /// Builds the server, with the given [`settings`](Self::settings) or else those of the environment.
    ///
    /// Who can reach it is not known here, so its file sandbox is off unless the settings name a root.
    ///
    /// # Errors
    /// If a setting or the config file is bad, shared state cannot be made, or an entry has an illegal
    /// or duplicate name or no description.
    pub async fn build(mut self) -> Result<Server, StartError> {
        let settings = self.settings.take().map_or_else(Settings::from_env, Ok)?;
        self.assemble(
            settings,
            Purpose {
                is_public: true,
                ..Purpose::default()
            },
        )
        .await
    }

    /// Every way to start a server comes through here.
    pub(crate) async fn assemble(
        mut self,
        settings: Settings,
        purpose: Purpose,
    ) -> Result<Server, StartError> {
        refuse_variables_of_missing_features()?;
        settings.server.check()?;
        let budget = Budget::new(settings.server.memory_budget());
        let catalog = Catalog::new(ToolFilter::new(
            &settings.server.tools,
            &settings.server.exclude_tools,
        )?);
        let mut state = State::default();
        state.insert(catalog.clone());
        state.insert(self.about.clone());
        state.insert(Protected::default());
        #[cfg(feature = "metrics")]
        state.insert(crate::metrics::Upstreams::default());
        #[cfg(feature = "toolbox")]
        {
            let programs = state.get::<Protected>()?.clone();
            state.insert(open_workspace(&settings, purpose.is_public)?.protecting(programs));
            state.insert(crate::net::Fetcher::new(&settings.fetch)?.within(budget.clone()));
        }
        #[cfg(feature = "audit")]
        if let Some(path) = &settings.audit.audit_log {
            let audit = Arc::new(crate::audit::Audit::open(path, state.get()?)?);
            let guarding = audit.clone();
            self = self.on_end(move |call| audit.record(call));
            self.hooks.insert(
                0,
                Box::new(async move |call: crate::Call<'_>| guarding.guard(call).await),
            );
        }
        let gate = cfg_select! {
            feature = "rate-limit" => settings.rate_limit.calls_a_minute.map(crate::rate_limit::gate).transpose()?.map(|gate| Box::new(gate) as _),
            _ => None,
        };
        let matches = match (self.matches.take(), self.flags.take()) {
            (None, Some(flags)) => flags
                .try_get_matches_from([""; 0])
                .map_err(StartError::new)?,
            (given, _) => given.unwrap_or_default(),
        };
        for setup in std::mem::take(&mut self.setups) {
            state = setup(state, matches.clone()).await?;
        }
        let mut entries = std::mem::take(&mut self.entries);
        if !self.is_bare && api_replaces_own_tools(&settings)? {
            entries.clear();
        } else if !self.is_bare {
            entries.extend(registered_entries(&state)?);
        }
        catalog.replace(&[""; 0], entries)?;
        #[cfg(feature = "sources")]
        if !self.is_bare {
            let sources = self.take_sources(&settings)?;
            let running =
                crate::sources::start(&settings.sources, sources, &state, !purpose.is_brief)
                    .await?;
            state.insert(running);
        }
        catalog.filter().warn_of_unmatched();
        if !self.is_bare {
            warn_of_unserved(&catalog);
            if apps::check(&catalog.entries())? {
                self.about
                    .extensions
                    .entry(crate::protocol::APPS_EXTENSION)
                    .or_insert(serde_json::json!({}));
            }
        }

        let server_settings = settings.server.clone();
        state.insert(ForRoutes {
            settings,
            authenticator: self.authenticator,
        });
        Server::new(Parts {
            settings: server_settings,
            about: self.about,
            hooks: self.hooks,
            end_hooks: self.end_hooks,
            gate,
            is_reloaded: purpose.is_reloaded,
            catalog,
            state,
            budget,
        })
    }

    /// The stock sources of tools, and then the program's own.
    #[cfg(feature = "sources")]
    pub(crate) fn take_sources(
        &mut self,
        #[cfg_attr(
            not(any(feature = "api", feature = "scripts")),
            expect(unused_variables)
        )]
        settings: &Settings,
    ) -> Result<Vec<Box<dyn crate::sources::AnySource>>, StartError> {
        #[cfg(feature = "scripts")]
        let (scripts, commands) = crate::sources::scripts::sources(&settings.scripts)?;
        let stock: Vec<Box<dyn crate::sources::AnySource>> = vec![
            #[cfg(feature = "api")]
            Box::new(crate::api::Apis::new(&settings.api)?),
            #[cfg(feature = "scripts")]
            Box::new(commands),
            #[cfg(feature = "scripts")]
            Box::new(scripts),
        ];
        // Last, so that another server's names can never push out those of the program.
        let mounts: Vec<Box<dyn crate::sources::AnySource>> = vec![
            #[cfg(feature = "mount")]
            Box::new(crate::sources::mount::Mounts::default()),
        ];
        Ok(stock
            .into_iter()
            .chain(std::mem::take(&mut self.sources))
            .chain(mounts)
            .collect())
    }
}

impl Server {
    /// The HTTP routes, with the settings that the server was built with.
    ///
    /// # Errors
    /// If a setting of HTTP or OAuth is bad.
    pub fn routes(&self) -> Result<Routes, StartError> {
        let ForRoutes {
            settings,
            authenticator,
        } = self.state().get()?;
        #[cfg(feature = "oauth")]
        let authenticator = &match crate::oauth::ResourceServer::new(
            &settings.oauth,
            &settings.http,
            self.catalog(),
        )? {
            Some(_) if authenticator.is_some() => {
                return Err(StartError::new(
                    "this program checks tokens in a way of its own; unset MCP_OAUTH_ISSUER",
                ));
            }
            Some(oauth) => Some(Arc::new(oauth) as Arc<dyn Authenticator>),
            None => authenticator.clone(),
        };
        #[cfg(feature = "sources")]
        let authenticator = &match self.state().get::<Option<crate::sources::Running>>() {
            Ok(Some(running)) => running
                .keys
                .before(authenticator.clone(), settings.http.api_key.as_deref())?,
            _ => authenticator.clone(),
        };
        let metrics = cfg_select! {
            feature = "metrics" => Some(crate::metrics::page as _),
            _ => None,
        };
        Routes::new(self.clone(), &settings.http, authenticator.clone(), metrics)
    }
}

#[cfg(feature = "toolbox")]
fn open_workspace(
    settings: &Settings,
    is_public: bool,
) -> crate::Result<crate::workspace::Workspace> {
    let config = cfg_select! {
        feature = "sources" => settings.sources.config.as_deref(),
        _ => None,
    };
    let workspace = crate::workspace::Workspace::open(&settings.files, is_public, config)?;
    Ok(workspace.protecting_name("toolrack.toml"))
}

/// With `--openapi`, the API's operations are all that is served.
#[cfg_attr(not(feature = "api"), expect(unused_variables))]
fn api_replaces_own_tools(settings: &Settings) -> Result<bool, StartError> {
    #[cfg(all(feature = "api", feature = "toolbox"))]
    if settings.api.openapi.is_some() && settings.files.allow_write && !settings.api.allow_writes {
        return Err(StartError::new(
            "--allow-write (MCP_ALLOW_WRITE) is for the file tools, which --openapi turns off. To serve the API's writes, use --allow-writes, with an s. Otherwise leave it out.",
        ));
    }
    Ok(cfg_select! {
        feature = "api" => settings.api.openapi.is_some(),
        _ => false,
    })
}

fn warn_of_unserved(catalog: &Catalog) {
    for Notice(notice) in inventory::iter {
        tracing::warn!("{notice}");
    }
    if catalog.entries().is_empty() {
        tracing::warn!(
            "no tool is served; a tool needs `register!`, and a file in src/tools/ needs `toolrack::tools!();` in main.rs"
        );
    }
}

fn registered_entries(state: &State) -> Result<Vec<Entry>, StartError> {
    let mut entries = Vec::new();
    let mut off = BTreeMap::<String, Vec<String>>::new();
    for registration in inventory::iter::<Registration> {
        let entry = (registration.entry)();
        match (registration.available)(state) {
            Ok(()) => entries.push(entry),
            Err(Error(Cause::Refused(reason))) => off.entry(reason).or_default().push(entry.name),
            Err(error) => {
                return Err(StartError::new(format!(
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
