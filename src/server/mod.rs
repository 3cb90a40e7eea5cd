//! Dispatch and the one call path. Nothing here knows which transport a request came by.

mod builder;
mod call;
mod dispatch;
mod exchange;
mod hook;
mod invoke;
mod limits;
mod listen;
mod metrics;
mod request;
mod rounds;
mod run;
mod sessions;
mod unless;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

pub use self::builder::Builder;
pub(crate) use self::exchange::{Event, Exchange};
pub use self::hook::Call;
pub(crate) use self::invoke::failure_json;
pub(crate) use self::limits::{COPIES_OF_A_MESSAGE, weigh};
pub(crate) use self::request::Peer;
pub(crate) use self::unless::unless;
use crate::budget::Budget;
use crate::catalog::Catalog;
use crate::config::Settings;
use crate::protocol::{Response, Revision};
use crate::seal::Seal;
use crate::tool::State;

/// A catalog and everything needed to run what is in it. Clones share one server.
///
/// Most programs never hold one: they call [`Builder::run`]. Build one to mount its
/// [`routes`](Self::routes) in an actix-web app, or to [`call`](Self::call) a tool from a test.
#[derive(Clone)]
pub struct Server(Arc<Core>);

pub(crate) struct Core {
    pub settings: Settings,
    pub catalog: Catalog,
    pub about: About,
    /// The members that end every result of a stateless revision.
    stateless_members: String,
    state: State,
    hooks: Vec<Box<dyn hook::Hook>>,
    limits: limits::Limits,
    metrics: metrics::Metrics,
    sessions: sessions::Sessions,
    seal: Seal,
    is_closing: AtomicBool,
    closing: Notify,
    /// Set under `toolrack dev`, where a client may have last seen another build.
    is_reloaded: bool,
}

/// What a server says of itself. Handlers find it in the shared state.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct About {
    /// The server's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The MCP revisions that it speaks, newest first.
    pub revisions: Vec<&'static str>,
    instructions: Option<String>,
    started: Instant,
}

impl About {
    /// The time since the server started.
    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    fn implementation(&self) -> serde_json::Value {
        serde_json::json!({ "name": self.name, "version": self.version })
    }
}

impl Default for About {
    fn default() -> Self {
        Self {
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            revisions: Revision::names().into(),
            instructions: None,
            started: Instant::now(),
        }
    }
}

impl Server {
    /// Starts describing a server. It will offer everything that the program [`register!`](crate::register)s.
    pub fn builder() -> Builder {
        Builder::default()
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
    fn count_reply(&self, response: &mut Response, uncounted: usize) -> Result<(), String> {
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
