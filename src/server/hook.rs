//! Code that wraps every call.

use crate::error::Result;
use crate::handler::{Context, Entry, Kind, Questions, Reply, Running};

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
/// It is authorised, but its arguments are not yet validated. A hook runs within the call's
/// timeout, and once for each round of a call that asks questions.
pub struct Call<'a> {
    pub(super) hooks: &'a [Box<dyn Hook>],
    pub(super) entry: &'a Entry,
    pub(super) arguments: &'a str,
    pub(super) questions: &'a Questions,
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

    /// The arguments as the client sent them: JSON text, or empty if there were none.
    pub fn arguments(&self) -> &'a str {
        self.arguments
    }

    /// Whether another tool makes this call, with [`Context::call`].
    pub fn is_nested(&self) -> bool {
        self.questions.depth > 0
    }

    /// What the handler will see.
    pub fn context(&self) -> &'a Context {
        self.questions
    }

    /// Goes on to the next hook, or to the handler.
    pub fn run(self) -> impl Future<Output = Result<Reply>> + 'a {
        match self.hooks.split_first() {
            Some((hook, hooks)) => hook.around(Self { hooks, ..self }),
            None => (self.entry.handler)(self.entry, self.arguments, self.questions),
        }
    }
}
