//! Code that wraps every call.

use futures_util::future::Either;

use crate::error::Result;
use crate::handler::{Act, Context, Entry, Kind, Reply, Running};

pub(crate) trait Hook: Send + Sync {
    fn around<'a>(&'a self, call: Call<'a>) -> Running<'a>;
}

impl<F: AsyncFn(Call<'_>) -> Result<Reply> + Send + Sync> Hook for F {
    fn around<'a>(&'a self, call: Call<'a>) -> Running<'a> {
        Box::pin(self(call))
    }
}

/// A call on its way to its handler, as a [hook](crate::Builder::hook) sees it.
///
/// It is authorised, and its arguments are checked. A hook runs within the call's
/// timeout, and once for each round of a call that asks questions.
pub struct Call<'a> {
    pub(super) hooks: &'a [Box<dyn Hook>],
    pub(super) entry: &'a Entry,
    pub(super) arguments: &'a str,
    pub(super) context: &'a Context,
    pub(super) act: Act<'a>,
}

impl<'a> Call<'a> {
    /// Whether a tool, a prompt or a resource is being called.
    pub fn kind(&self) -> Kind {
        self.entry.kind
    }

    /// Its name.
    pub fn name(&self) -> &'a str {
        &self.entry.name
    }

    /// Whether it says that it changes nothing, as prompts and resources always do.
    pub fn is_read_only(&self) -> bool {
        self.entry.is_read_only()
    }

    /// The arguments as the handler gets them, after any repair: the text of a JSON object.
    pub fn arguments(&self) -> &'a str {
        self.arguments
    }

    /// Whether another tool makes this call, with [`Context::call`].
    pub fn is_nested(&self) -> bool {
        self.context.depth > 0
    }

    /// What the handler will see.
    pub fn context(&self) -> &'a Context {
        self.context
    }

    /// Goes on to the next hook, or to the handler.
    pub fn run(self) -> impl Future<Output = Result<Reply>> + 'a {
        self.go_on()
    }

    pub(super) fn go_on(self) -> Either<Act<'a>, Running<'a>> {
        match self.hooks.split_first() {
            Some((hook, hooks)) => Either::Right(hook.around(Self { hooks, ..self })),
            None => Either::Left(self.act),
        }
    }
}
