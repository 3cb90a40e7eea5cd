//! Suggestions for an argument of a prompt or a resource template, as the user types it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::Contract;
use super::context::Context;
use super::entry::Entry;
use super::reply::Reply;
use super::schema::items;
use crate::error::Result;

/// The protocol's limit on one answer.
const MAX_SUGGESTIONS: usize = 100;

/// An argument that the user is in the middle of typing.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Completion {
    /// The argument's name.
    pub argument: String,
    /// What has been typed so far.
    pub typed: String,
    /// The arguments that are already filled in.
    pub others: BTreeMap<String, String>,
}

impl Entry {
    /// Completion runs an author's code, so it is an entry of its own on the one call path.
    pub(crate) fn completed_by(
        mut self,
        complete: impl AsyncFn(&Completion, &Context) -> Result<Vec<String>>
        + Copy
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let properties = std::sync::Arc::new(self.contract.published()["properties"].take());
        let name = format!("{}:complete", self.name);
        let completer = Self::new(
            self.kind,
            name,
            Contract::written(Value::Null),
            move |entry, json, context| {
                let properties = properties.clone();
                Box::pin(async move {
                    let completion = serde_json::from_str(json)?;
                    let act = std::pin::pin!(async {
                        answer(
                            complete(&completion, context).await?,
                            &completion,
                            &properties,
                        )
                    });
                    context.through_hooks(entry, json, act).await
                })
            },
        );
        self.completer = Some(Box::new(completer));
        self
    }
}

fn answer(mut values: Vec<String>, completion: &Completion, properties: &Value) -> Result<Reply> {
    if values.is_empty() {
        let typed = completion.typed.to_lowercase();
        let variants = items(&properties[&completion.argument]["enum"])
            .iter()
            .filter_map(Value::as_str);
        values.extend(
            variants
                .filter(|it| it.to_lowercase().starts_with(&typed))
                .map(str::to_owned),
        );
    }
    let total = values.len();
    values.truncate(MAX_SUGGESTIONS);
    Reply::json(&json!({ "values": values, "total": total, "hasMore": total > MAX_SUGGESTIONS }))
}
