//! The state of a running server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::Notify;

use super::about::About;
use super::ending::EndHook;
use super::hook::Hook;
use super::limits::Limits;
use super::seal::Seal;
use super::sessions::Sessions;
use crate::budget::Budget;
use crate::catalog::Catalog;
use crate::error::{Error, StartError};
use crate::handler::jobs::Jobs;
use crate::handler::{Context, State};
use crate::protocol::{MAX_EXTENSIONS, Response};
use crate::settings::ServerSettings;

/// May turn a client's call away before its arguments are read.
type Gate = Box<dyn Fn(&Context) -> Result<(), Error> + Send + Sync>;

/// A catalog and everything needed to run what is in it. Clones share one server.
///
/// Most programs never hold one: they call [`Builder::run`](crate::Builder::run). Build one to mount its
/// [`routes`](Self::routes) in an actix-web app, or to [`call`](Self::call) a tool from a test.
#[derive(Clone)]
pub struct Server(pub(super) Arc<Core>);

pub(crate) struct Core {
    pub settings: ServerSettings,
    pub catalog: Catalog,
    pub about: About,
    pub(super) state: State,
    /// The member of `_meta` that every result of a stateless revision has.
    pub(super) server_info: String,
    pub(super) hooks: Vec<Box<dyn Hook>>,
    pub(super) end_hooks: Vec<EndHook>,
    pub(super) gate: Option<Gate>,
    pub(super) limits: Limits,
    pub(super) sessions: Sessions,
    pub(super) seal: Seal,
    /// Whether a client may have last seen another build of this program.
    pub(super) is_reloaded: bool,
    is_closing: AtomicBool,
    closing: Notify,
}

/// What a server is made from.
pub(crate) struct Parts {
    pub settings: ServerSettings,
    pub about: About,
    pub catalog: Catalog,
    pub state: State,
    pub hooks: Vec<Box<dyn Hook>>,
    pub end_hooks: Vec<EndHook>,
    pub gate: Option<Gate>,
    pub budget: Arc<Budget>,
    pub is_reloaded: bool,
}

/// How busy a server is.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Load {
    /// The calls that are running, or whose blocking work still is.
    pub calls: usize,
    /// The lasting streams that are open.
    pub streams: usize,
    /// The memory that is held for callers.
    pub held_bytes: usize,
}

impl Server {
    pub(crate) fn new(mut parts: Parts) -> Result<Self, StartError> {
        let wait = std::time::Duration::from_millis(parts.settings.job_wait_ms);
        parts.state.insert(Jobs::new(parts.settings.max_jobs, wait));
        if parts.about.extensions.len() > MAX_EXTENSIONS {
            return Err(StartError::new(format!(
                "a server can offer at most {MAX_EXTENSIONS} extensions"
            )));
        }
        let implementation = parts.about.implementation();
        Ok(Self(Arc::new(Core {
            server_info: format!(r#""io.modelcontextprotocol/serverInfo":{implementation}"#),
            limits: Limits::new(&parts.settings, parts.budget),
            seal: Seal::new(parts.settings.state_key.as_deref())?,
            sessions: Sessions::default(),
            is_closing: false.into(),
            closing: Notify::new(),
            settings: parts.settings,
            catalog: parts.catalog,
            about: parts.about,
            state: parts.state,
            hooks: parts.hooks,
            end_hooks: parts.end_hooks,
            gate: parts.gate,
            is_reloaded: parts.is_reloaded,
        })))
    }

    /// The values that its handlers share.
    pub fn state(&self) -> &State {
        &self.0.state
    }

    /// How busy it is right now.
    pub fn load(&self) -> Load {
        let Limits {
            calls,
            streams,
            budget,
        } = &self.0.limits;
        Load {
            calls: calls.level() + budget.lingering(),
            streams: streams.level(),
            held_bytes: budget.held_bytes(),
        }
    }

    /// What the server offers, for changing it at run time.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Begins a shutdown: readiness fails and lasting streams end, while calls run on. Call it when
    /// an app that mounts the [`routes`](Self::routes) stops, or open streams will hold it up.
    pub fn close(&self) {
        self.0.is_closing.store(true, SeqCst);
        self.0.closing.notify_waiters();
    }

    pub(crate) fn core(&self) -> &Core {
        &self.0
    }
}

impl Core {
    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing.load(SeqCst)
    }

    pub(crate) fn budget(&self) -> &Arc<Budget> {
        &self.limits.budget
    }

    /// Counts a response of over `uncounted` bytes against the budget until it has left. With no room for it, the error
    /// says what to tell the caller instead.
    pub(super) fn count_reply(
        &self,
        response: &mut Response,
        uncounted: usize,
    ) -> Result<(), String> {
        let bytes = response.body.len();
        if bytes > uncounted {
            let hold = self.budget().hold_reply(bytes).map_err(|busy| {
                format!(
                    "The request was served, and what it did has taken effect, but the server has no room for its reply of {bytes} bytes ({}). If it is safe to repeat, try again shortly.",
                    busy.0
                )
            })?;
            response.hold = Some(hold.into());
        }
        Ok(())
    }

    pub(crate) fn calls_in_flight(&self) -> usize {
        self.limits.calls.level()
    }

    pub(crate) async fn closed(&self) {
        let closing = self.closing.notified();
        if !self.is_closing() {
            closing.await;
        }
    }
}
