//! Prompts: message templates that the user picks, often as slash commands.

use super::arguments::Contract;
use super::completion::Completion;
use super::context::Context;
use super::entry::{Entry, Kind};
use super::input::Input;
use super::metadata::{Icon, Meta};
use super::names::name_of;
use super::output::IntoReply;
use super::questions::Questions;
use super::state::State;
use super::tool::run_typed;
use crate::error::Result;

/// A message template. Add it to the server with `register!(prompt Name)`.
#[expect(
    async_fn_in_trait,
    reason = "handlers' futures are never sent between threads"
)]
pub trait Prompt: 'static {
    /// The arguments, which clients send as strings. Its doc comment is the description.
    type Input: Input;
    /// A `String` for one message, or a [`Reply`](crate::Reply) with a block for each.
    type Output: IntoReply;

    /// By default the struct's name in snake case.
    const NAME: Option<&'static str> = None;
    /// A name for people to read.
    const TITLE: Option<&'static str> = None;
    /// The OAuth scopes that a caller needs to see and get the prompt.
    const SCOPES: &'static [&'static str] = &[];

    /// Fills in the template.
    async fn get(input: Self::Input, context: &Context) -> Result<Self::Output>;

    /// Suggests values for an argument. If there are none, an enum's variants are suggested.
    async fn complete(_completion: &Completion, _context: &Context) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// As [`Tool::ask`](crate::Tool::ask).
    async fn ask(_input: &mut Self::Input, _questions: &Questions) -> Result<()> {
        Ok(())
    }

    /// As [`Tool::available`](crate::Tool::available).
    ///
    /// # Errors
    /// A refusal turns the prompt off.
    fn available(_state: &State) -> Result<()> {
        Ok(())
    }

    /// Pictures that clients may show beside its name.
    fn icons() -> Vec<Icon> {
        Vec::new()
    }

    /// The `_meta` of its entry in the menu.
    fn meta() -> Meta {
        Meta::new()
    }
}

impl Entry {
    /// The prompt `P`, for adding at run time.
    #[track_caller]
    pub fn prompt<P: Prompt>() -> Self {
        let contract = Contract::derived::<P::Input>();
        let entry = Self::new(
            Kind::Prompt,
            name_of::<P>(P::NAME),
            contract,
            |entry, json, questions| {
                let get = async move |input| P::get(input, questions).await?.into_reply(false);
                Box::pin(run_typed(entry, json, questions, P::ask, get))
            },
        );
        entry
            .declared(P::TITLE, P::SCOPES, P::icons(), P::meta())
            .completed_by(P::complete)
    }
}
