//! Resources: data that a client reads by URI.

use super::apps;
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
use crate::protocol::UriTemplate;

/// A resource, or a template for many. Add it to the server with `register!(resource Name)`.
#[expect(
    async_fn_in_trait,
    reason = "handlers' futures are never sent between threads"
)]
pub trait Resource: 'static {
    /// Such as `notes://today`. In a template, `{id}` takes one path segment and `{+path}` several.
    const URI: &'static str;
    /// The type of the text that [`read`](Self::read) returns; by default plain text or JSON,
    /// and under `ui://` the HTML of an [app](crate::Tool::APP).
    const MIME_TYPE: Option<&'static str> = None;
    /// The name in the list of resources; by default the struct's name in snake case.
    const NAME: Option<&'static str> = None;
    /// A name for people to read.
    const TITLE: Option<&'static str> = None;
    /// The OAuth scopes that a caller needs to see, read and watch the resource.
    const SCOPES: &'static [&'static str] = &[];

    /// A field for each variable of the URI, percent-decoded. Its doc comment is the description.
    type Input: Input;
    /// A struct is sent as JSON, a `String` as text, and binary [`Content`](crate::Content) as a blob.
    type Output: IntoReply;

    /// Gives the contents, or [`Error::not_found`](crate::Error::not_found).
    async fn read(input: Self::Input, context: &Context) -> Result<Self::Output>;

    /// Decides at start-up whether the resource is served.
    ///
    /// # Errors
    /// A refusal turns the resource off.
    fn available(_state: &State) -> Result<()> {
        Ok(())
    }

    /// As [`Tool::ask`](crate::Tool::ask).
    async fn ask(_input: &mut Self::Input, _questions: &Questions) -> Result<()> {
        Ok(())
    }

    /// Suggests values for a variable. If there are none, an enum's variants are suggested.
    async fn complete(_completion: &Completion, _context: &Context) -> Result<Vec<String>> {
        Ok(Vec::new())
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
    /// The resource `R`, for adding at run time.
    #[track_caller]
    pub fn resource<R: Resource>() -> Self {
        let contract = Contract::derived::<R::Input>();
        let entry = Self::new(
            Kind::Resource,
            name_of::<R>(R::NAME),
            contract,
            |entry, json, questions| {
                let read = async move |input| R::read(input, questions).await?.into_reply(false);
                Box::pin(run_typed(entry, json, questions, R::ask, read))
            },
        );
        let entry = Self {
            uri: Some(UriTemplate::parse(R::URI)),
            mime_type: R::MIME_TYPE.or(R::URI.starts_with(apps::SCHEME).then_some(apps::MIME_TYPE)),
            ..entry
        };
        entry
            .declared(R::TITLE, R::SCOPES, R::icons(), R::meta())
            .completed_by(R::complete)
    }
}
