//! Telling a program, once, how each call ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::core::Core;
use crate::error::{Cause, Error};
use crate::handler::{Context, Kind, Reply};

pub(crate) type EndHook = Box<dyn Fn(&Ended<'_>) + Send + Sync>;

/// A call that is over, as [`Builder::on_end`](crate::Builder::on_end) sees it.
pub struct Ended<'a> {
    call: &'a Ending<'a>,
    result: Result<&'a Reply, &'a Error>,
    elapsed: Duration,
}

impl<'a> Ended<'a> {
    /// Whether a tool, a prompt or a resource was called.
    pub fn kind(&self) -> Kind {
        self.call.kind
    }

    /// Its name. If there is none of that name, this is whatever the caller sent.
    pub fn name(&self) -> &'a str {
        (self.call.context.forwarded.get()).map_or(self.call.name, |it| it.0.name())
    }

    /// The checked arguments as JSON text. For a call that was refused before they passed, this is
    /// whatever the caller sent.
    pub fn arguments(&self) -> &'a str {
        let context = self.call.context;
        context.arguments(
            context
                .forwarded
                .get()
                .map_or(self.call.arguments, |it| &it.1),
        )
    }

    /// The first request that it made of another service, such as `DELETE https://api.example/pets/7`.
    pub fn upstream_request(&self) -> Option<&'a str> {
        self.call.context.upstream_request.get().map(AsRef::as_ref)
    }

    /// The caller, the request's headers and the shared state.
    pub fn context(&self) -> &'a Context {
        self.call.context
    }

    /// Whether another tool made this call, with [`Context::call`].
    pub fn is_nested(&self) -> bool {
        self.call.context.depth > 0
    }

    /// `ok`, or the [code](Error::code) of the failure, such as `timeout` or `cancelled`.
    pub fn outcome(&self) -> &'static str {
        self.result.map_or_else(Error::code, |_| "ok")
    }

    /// What the caller gets.
    ///
    /// # Errors
    /// The failure of the call.
    pub fn result(&self) -> Result<&'a Reply, &'a Error> {
        self.result
    }

    /// How long the call took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

/// A call whose end is yet to be told. Dropping it tells of a cancellation.
pub(super) struct Ending<'a> {
    hooks: &'a [EndHook],
    kind: Kind,
    name: &'a str,
    arguments: &'a str,
    context: &'a Context,
    /// `None` if there is nothing more to tell, or nobody to tell it to.
    started: Option<Instant>,
}

impl Core {
    pub(super) fn ending<'a>(
        &'a self,
        kind: Kind,
        name: &'a str,
        arguments: &'a str,
        context: &'a Context,
    ) -> Ending<'a> {
        let started = (!self.end_hooks.is_empty()).then(Instant::now);
        Ending {
            hooks: &self.end_hooks,
            kind,
            name,
            arguments,
            context,
            started,
        }
    }
}

impl Ending<'_> {
    pub(super) fn since(mut self, started: Instant) -> Self {
        self.started = self.started.and(Some(started));
        self
    }

    pub(super) fn tell(&mut self, result: Result<&Reply, &Error>) {
        let Some(started) = self.started.take() else {
            return;
        };
        let ended = Ended {
            call: self,
            result,
            elapsed: started.elapsed(),
        };
        for hook in self.hooks {
            // The panic is logged, and must not cost the caller a result that has taken effect.
            let _ = catch_unwind(AssertUnwindSafe(|| hook(&ended)));
        }
    }

    /// The call goes on in another request or as a job, whose end is told instead.
    pub(super) fn postpone(&mut self) {
        self.started = None;
    }
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        if self.started.is_some() {
            self.tell(Err(&Error(Cause::Cancelled)));
        }
    }
}
