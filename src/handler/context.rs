//! What a handler can reach while it runs.

use std::cell::{Cell, OnceCell};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{Either, LocalBoxFuture};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::sync::{OwnedSemaphorePermit, broadcast};

use super::caller::Caller;
use super::entry::{Act, Entry, Running};
use super::jobs::Job;
use super::outbox::Outbox;
use super::page;
use super::reply::Reply;
use super::requester::Requester;
use super::state::State;
use super::stop::{Stop, StopOnDrop};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::protocol::{APPS_EXTENSION, Capabilities, LogLevel, notification};

/// If blocking work reports progress faster than it is passed on, the oldest reports give way.
const REPORTS_KEPT: usize = 128;

/// The server, as far as a handler needs it.
pub(crate) trait Host {
    fn state(&self) -> &State;
    fn budget(&self) -> &Arc<Budget>;
    fn page_size(&self) -> page::Size;
    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        from: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Reply>>;
    /// Whether any hook will want to see a call's arguments.
    fn has_hooks(&self) -> bool;
    fn through_hooks<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: &'a str,
        context: &'a Context,
        act: Act<'a>,
    ) -> Either<Act<'a>, Running<'a>>;
    fn session_log_level(&self, session: u128, caller: &Caller) -> LogLevel;
    /// The place of an extension among those that the server offers.
    fn extension_position(&self, id: &str) -> Option<usize>;
}

/// A client that takes messages while its call runs.
#[derive(Clone)]
pub(crate) struct Listener {
    pub outbox: Rc<Outbox>,
    pub progress_token: Option<Box<RawValue>>,
    pub logs: LogFilter,
}

#[derive(Clone, Copy)]
pub(crate) enum LogFilter {
    Off,
    From(LogLevel),
    /// Whatever this session last asked for, looked up only if the handler logs.
    Session(u128),
}

/// A handler's view of the server and of the call that it is serving.
pub struct Context {
    host: Arc<dyn Host + Send + Sync>,
    pub(crate) requester: Requester,
    pub(crate) listener: Option<Listener>,
    pub(crate) capabilities: Capabilities,
    pub(crate) deadline: Cell<Option<Instant>>,
    /// How many calls lie between the client and this one.
    pub(crate) depth: u8,
    /// The tool and the arguments that a forwarding tool chose.
    pub(crate) forwarded: OnceCell<Box<(Arc<Entry>, String)>>,
    /// Whether the handler is past its questions.
    pub(crate) has_acted: Cell<bool>,
    /// The request's `_meta`, kept only for an entry that another server owns.
    pub(crate) request_meta: OnceCell<Box<str>>,
    pub(crate) upstream_request: OnceCell<Box<str>>,
    job: Option<Arc<Job>>,
    last_progress: Cell<f64>,
    /// The arguments after repair, if they needed a closer look and a hook wants them.
    checked: OnceCell<Box<str>>,
}

impl Context {
    pub(crate) fn new(
        host: Arc<dyn Host + Send + Sync>,
        requester: Requester,
        listener: Option<Listener>,
        capabilities: Capabilities,
    ) -> Self {
        let last_progress = Cell::new(f64::NEG_INFINITY);
        Self {
            host,
            requester,
            listener,
            capabilities,
            deadline: Cell::new(None),
            depth: 0,
            forwarded: OnceCell::new(),
            has_acted: false.into(),
            request_meta: OnceCell::new(),
            upstream_request: OnceCell::new(),
            job: None,
            last_progress,
            checked: OnceCell::new(),
        }
    }

    /// The context of a call that this one makes. Its progress would be on a scale of its own, so
    /// it is not passed on.
    pub(crate) fn nested(&self) -> Self {
        let listener = self.listener.clone().map(|it| Listener {
            progress_token: None,
            ..it
        });
        let nested = Self::new(
            self.host.clone(),
            self.requester.clone(),
            listener,
            self.capabilities.without_questions(),
        );
        Self {
            deadline: self.deadline.clone(),
            depth: self.depth + 1,
            ..nested
        }
    }

    /// The same context, for a call that may outlive its request.
    pub(super) fn for_job(&self, job: Arc<Job>) -> Self {
        let copy = Self::new(
            self.host.clone(),
            self.requester.clone(),
            self.listener.clone(),
            self.capabilities,
        );
        Self {
            job: Some(job),
            ..copy
        }
    }

    pub(super) fn keep_arguments_of(&self, other: &Self) {
        if let Some(request) = other.upstream_request.get() {
            self.upstream_request.get_or_init(|| request.clone());
        }
        if let Some(checked) = other.checked.get() {
            self.checked.get_or_init(|| checked.clone());
        }
    }

    /// Notes the request that this call makes of another service, for the audit log and
    /// [`Ended`](crate::Ended). The first is kept. It must hold no credential.
    pub fn note_upstream_request(&self, line: impl FnOnce() -> String) {
        if self.host.has_hooks() {
            self.upstream_request.get_or_init(|| line().into());
        }
    }

    /// Whether anybody would see a report of [`progress`](Self::progress).
    pub fn wants_progress(&self) -> bool {
        self.job.is_some()
            || self
                .listener
                .as_ref()
                .is_some_and(|it| it.progress_token.is_some())
    }

    pub(super) fn keep_arguments(&self, checked: &Map<String, Value>) {
        if self.host.has_hooks() {
            self.checked
                .get_or_init(|| json!(checked).to_string().into());
        }
    }

    /// The arguments that the handler gets, or `sent` if they are the same or were refused.
    pub(crate) fn arguments<'a>(&'a self, sent: &'a str) -> &'a str {
        self.checked.get().map_or(sent, |checked| checked)
    }

    pub(super) fn through_hooks<'a>(
        &'a self,
        entry: &'a Entry,
        sent: &'a str,
        act: Act<'a>,
    ) -> Either<Act<'a>, Running<'a>> {
        self.host
            .through_hooks(entry, self.arguments(sent), self, act)
    }

    /// A header of the HTTP request, such as a tenant's id. Any caller can send any header, so trust
    /// it only if a proxy of yours sets it.
    ///
    /// It is `None` for `Authorization`, for a header that has two different values or is not UTF-8,
    /// and without HTTP.
    pub fn header(&self, name: &str) -> Option<&str> {
        let is_credential = ["authorization", "proxy-authorization"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(name));
        if is_credential {
            return None;
        }
        self.requester.headers.as_ref()?.get(name)
    }

    /// The shared value of type `T`, such as a database pool.
    ///
    /// # Errors
    /// If none was given to [`Builder::state`](crate::Builder::state).
    pub fn state<T: 'static>(&self) -> Result<&T> {
        self.host.state().get()
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.requester.caller
    }

    /// The address that the request came from, if it came over HTTP. Behind a proxy it is the proxy's.
    pub fn address(&self) -> Option<IpAddr> {
        self.requester.address
    }

    /// Whether the client has declared an extension that the server offers with
    /// [`Builder::extension`](crate::Builder::extension).
    pub fn client_supports(&self, extension: &str) -> bool {
        if extension == APPS_EXTENSION {
            return self.capabilities.has_apps();
        }
        (self.host.extension_position(extension))
            .is_some_and(|at| self.capabilities.has_extension(at))
    }

    /// The request's W3C `traceparent`, to pass on to other services.
    pub fn traceparent(&self) -> Option<&str> {
        self.requester.traceparent.as_deref()
    }

    /// The most characters that a result should hold.
    pub fn page_size(&self) -> page::Size {
        self.host.page_size()
    }

    /// The time until the call is stopped.
    pub fn time_left(&self) -> Duration {
        let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        self.deadline.get().map_or(Duration::MAX, left)
    }

    /// Runs blocking work, such as a database query, on a thread of its own, so that other calls go on.
    ///
    /// The [`Stop`] is set when the call is cancelled or times out. Until the work has ended, it
    /// counts as a call in flight.
    ///
    /// # Errors
    /// Those of `work`.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_a_thread(None, work).await
    }

    async fn on_a_thread<T: Send + 'static>(
        &self,
        turn: Option<OwnedSemaphorePermit>,
        work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reporter, reports) = self
            .wants_progress()
            .then(|| broadcast::channel(REPORTS_KEPT))
            .unzip();
        let stop = Stop::new(
            self.budget().clone(),
            turn.is_some(),
            reporter,
            self.page_size(),
        );
        let _guard = StopOnDrop(stop.clone());
        let work: Box<dyn FnOnce() -> Result<T> + Send> = Box::new(move || {
            let _turn = turn;
            stop.check().and_then(|()| work(&stop))
        });
        let mut work = tokio::task::spawn_blocking(work);
        let Some(mut reports) = reports else {
            return work.await?;
        };
        loop {
            tokio::select! {
                biased;
                // The guard holds a sender, so an error means only that old reports gave way.
                report = reports.recv() => if let Ok((done, total, message)) = report {
                    self.progress(done, total, &message);
                },
                finished = &mut work => {
                    let rest = (0..=REPORTS_KEPT).filter_map(|_| reports.try_recv().ok());
                    rest.for_each(|(done, total, message)| self.progress(done, total, &message));
                    return finished?;
                }
            }
        }
    }

    /// As [`blocking`](Self::blocking), for work that keeps a core busy. Such work takes turns, one
    /// for each core, so that many calls at once need no more CPU or memory than a few.
    ///
    /// # Errors
    /// Those of `work`, or `overloaded` if its turn would not come before the call's deadline.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self
            .budget()
            .turn(self.ends_at())
            .await
            .map_err(Error::busy)?;
        self.on_a_thread(Some(turn), work).await
    }

    /// The memory and the cores that all callers share, for work that holds much of either.
    pub fn budget(&self) -> &Arc<Budget> {
        self.host.budget()
    }

    /// When the call will be stopped.
    pub fn ends_at(&self) -> Instant {
        self.deadline
            .get()
            .unwrap_or_else(|| Instant::now() + Duration::from_hours(24))
    }

    /// Calls another tool with this caller's rights. That tool cannot ask questions.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply> {
        self.host.call(tool, &arguments.to_string(), self).await
    }

    /// Tells a client that asked for progress how far the work is. `message` may be empty.
    ///
    /// A report is dropped unless `done` is greater than the one before.
    pub fn progress(&self, done: f64, total: Option<f64>, message: &str) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Progress<'a> {
            progress_token: &'a RawValue,
            progress: f64,
            #[serde(skip_serializing_if = "Option::is_none")]
            total: Option<f64>,
            #[serde(skip_serializing_if = "str::is_empty")]
            message: &'a str,
        }
        if let Some(job) = &self.job {
            job.note_progress(done, total, message);
        }
        if let Some(Listener {
            outbox,
            progress_token: Some(progress_token),
            ..
        }) = &self.listener
            && done.is_finite()
            && done > self.last_progress.get()
        {
            self.last_progress.set(done);
            let total = total.filter(|total| total.is_finite());
            let progress = Progress {
                progress_token,
                progress: done,
                total,
                message,
            };
            outbox.push_news(notification("notifications/progress", progress));
        }
    }

    /// Sends a log message to a client that asked for this level. For the server's own log, use
    /// the `tracing` crate.
    pub fn log(&self, level: LogLevel, data: impl Into<Value>) {
        self.log_with(level, || json!({ "level": level, "data": data.into() }));
    }

    pub(super) fn log_with(&self, level: LogLevel, params: impl FnOnce() -> Value) {
        if let (Some(listener), Some(least)) = (&self.listener, self.log_level())
            && level >= least
        {
            listener
                .outbox
                .push_news(notification("notifications/message", params()));
        }
    }

    /// The lowest level of the log messages that the client wants, if it wants any.
    pub fn log_level(&self) -> Option<LogLevel> {
        match self.listener.as_ref()?.logs {
            LogFilter::Off => None,
            LogFilter::From(least) => Some(least),
            LogFilter::Session(session) => {
                Some(self.host.session_log_level(session, self.caller()))
            }
        }
    }
}
