//! The one call path: authorise, admit, run with a deadline, catch panics, record.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture};

use super::core::Core;
use super::hook::Call;
use super::unless::unless;
use super::without_mcp::Via;
use crate::budget::Budget;
use crate::error::{Cause, Error, Result};
use crate::handler::jobs::JOB_TIMEOUT;
use crate::handler::page;
use crate::handler::{
    Act, Caller, Context, Entry, Host, Kind, Questions, Reply, Requester, Running, State,
};
use crate::protocol::ids::random;
use crate::protocol::{LogLevel, members, push_member};
use crate::settings::LogFormat;

/// A tool that calls itself would otherwise overflow the stack.
const MAX_NESTED_CALLS: u8 = 16;
/// Keeps a deadline within what a clock can hold.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

impl Core {
    /// Runs a tool, prompt or resource. Every transport comes through here.
    pub(super) async fn call(
        &self,
        entry: &Entry,
        arguments: &str,
        context: &Questions,
    ) -> Result<Reply> {
        let started = Instant::now();
        let mut record = Record {
            core: self,
            entry,
            requester: &context.requester,
            started,
            outcome: "cancelled",
        };
        let result = async {
            if !context.caller().has_scopes(&entry.scopes) {
                return Err(Error(Cause::Forbidden(entry.scopes.join(" ").into())));
            }
            let _share = match context.depth {
                0 => {
                    self.gate.iter().try_for_each(|gate| gate(context))?;
                    Some(self.limits.admit_call()?)
                }
                1..=MAX_NESTED_CALLS => None,
                _ => return Err(Error::unexpected("tools call each other too deeply")),
            };
            let timeout = entry
                .timeout
                .unwrap_or(if entry.is_long_running {
                    JOB_TIMEOUT
                } else {
                    self.tool_timeout()
                })
                .min(MAX_TIMEOUT);
            let outer = context.deadline.get().filter(|_| context.depth > 0);
            let deadline = outer.map_or(started + timeout, |outer| outer.min(started + timeout));
            context.deadline.set(Some(deadline));

            let handler =
                AssertUnwindSafe((entry.handler)(entry, arguments, context)).catch_unwind();
            match unless(handler, || tokio::time::sleep_until(deadline.into())).await {
                Some(Ok(result)) => result,
                Some(Err(panic)) => Err(describe_panic(&*panic).into()),
                None => Err(Error(Cause::TimedOut(timeout))),
            }
        };
        let result = result.await.map_err(|error| hide_unexpected(error, entry));
        record.outcome = result.as_ref().map_or_else(Error::code, |_| "ok");
        result
    }

    /// The call that a forwarding tool stands for. If it has none, its own handler then says why.
    pub(super) async fn destination<'a>(
        &self,
        entry: &'a Entry,
        arguments: &'a str,
        context: &'a Context,
    ) -> (&'a Entry, &'a str) {
        if context.forwarded.get().is_none()
            && context.caller().has_scopes(&entry.scopes)
            && let Some(chosen) = self.choose(entry, arguments, context).await
        {
            context.forwarded.get_or_init(|| Box::new(chosen));
        }
        context
            .forwarded
            .get()
            .map_or((entry, arguments), |it| (&it.0, &it.1))
    }

    async fn choose(
        &self,
        entry: &Entry,
        arguments: &str,
        context: &Context,
    ) -> Option<(Arc<Entry>, String)> {
        let choose = async |arguments: &str| {
            let (name, chosen) = entry.choose_destination(arguments, context).await.ok()?;
            Some((self.catalog.tool(&name)?, chosen.to_string()))
        };
        // Another server gets its arguments unread, so that no number is rounded or refused.
        let sent = members(arguments).unwrap_or_default();
        if let Some((key, inner)) = sent.iter().find(|(_, value)| value.starts_with('{')) {
            let mut emptied = "{".to_owned();
            for (other, value) in &sent {
                push_member(
                    &mut emptied,
                    other,
                    if **other == **key { "{}" } else { value },
                );
            }
            if let Some((tool, chosen)) = choose(&(emptied + "}")).await
                && tool.foreign.is_some()
                && chosen == "{}"
            {
                return Some((tool, inner.to_string()));
            }
        }
        choose(arguments).await
    }

    pub(crate) fn tool_timeout(&self) -> Duration {
        Duration::from_millis(self.settings.tool_timeout_ms)
    }

    pub(super) fn look_up(&self, kind: Kind, name: &str, caller: &Caller) -> Result<Arc<Entry>> {
        self.catalog
            .snapshot()
            .look_up(kind, name, caller)
            .inspect_err(|error| {
                tracing::info!(
                    kind = kind.name(),
                    name = format!("{name:.64}"),
                    outcome = error.code()
                );
            })
    }
}

fn describe_panic(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    format!(
        "panic: {}",
        text.or(payload.downcast_ref().copied())
            .unwrap_or("no message")
    )
}

/// The detail of an unexpected error is for the log alone.
fn hide_unexpected(error: Error, entry: &Entry) -> Error {
    let Cause::Unexpected(_) = error.0 else {
        return error;
    };
    let reference = random() as u64 >> 16;
    tracing::error!(
        name = entry.name,
        reference = format!("{reference:012x}"),
        "{error}"
    );
    Error(Cause::Logged(reference, error.to_string().into()))
}

/// Counts and logs a call when it ends, also when it ends by being dropped.
struct Record<'a> {
    core: &'a Core,
    entry: &'a Entry,
    requester: &'a Requester,
    started: Instant,
    outcome: &'static str,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let Self {
            core,
            entry,
            requester,
            started,
            outcome,
        } = *self;
        let elapsed = started.elapsed();
        entry
            .stats
            .get_or_init(Arc::default)
            .record(outcome, elapsed);
        let name_if = |kind| (entry.kind == kind).then_some(entry.name.as_str());
        let is_json = core.settings.log_format == LogFormat::Json;
        let made_up_id = || is_json.then(|| format!("{:016x}", random() as u64));
        tracing::info!(
            tool = name_if(Kind::Tool),
            prompt = name_if(Kind::Prompt),
            resource = name_if(Kind::Resource),
            outcome,
            ms = elapsed.as_micros() as f64 / 1000.0,
            caller = requester.caller.subject(),
            address = requester
                .address
                .filter(|_| is_json)
                .map(tracing::field::display),
            request_id = requester
                .request_id
                .as_deref()
                .map(str::to_owned)
                .or_else(made_up_id),
            trace_id = requester.trace_id(),
        );
    }
}

impl Host for Core {
    fn state(&self) -> &State {
        &self.state
    }

    fn budget(&self) -> &Arc<Budget> {
        &self.limits.budget
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        from: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Reply>> {
        Box::pin(async move {
            self.call_by_name(
                Kind::Tool,
                name,
                arguments,
                &Questions::new(from.nested()),
                Via::Code,
            )
            .await
        })
    }

    fn page_size(&self) -> page::Size {
        page::Size(self.settings.page_chars)
    }

    fn has_hooks(&self) -> bool {
        !self.hooks.is_empty() || !self.end_hooks.is_empty()
    }

    fn through_hooks<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: &'a str,
        context: &'a Context,
        act: Act<'a>,
    ) -> Either<Act<'a>, Running<'a>> {
        Call {
            hooks: &self.hooks,
            entry,
            arguments,
            context,
            act,
        }
        .go_on()
    }

    fn session_log_level(&self, session: u128, caller: &Caller) -> LogLevel {
        self.sessions.log_level(&(session, caller).into())
    }

    fn extension_position(&self, id: &str) -> Option<usize> {
        self.about
            .extensions
            .keys()
            .position(|offered| offered == id)
    }
}
