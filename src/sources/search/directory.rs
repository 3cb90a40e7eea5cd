//! The operations that search knows, and its answers about them.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::index::Index;
use super::terms::meaningful;
use super::{READ, SEARCH, WRITE, topics};
use crate::sources::{Heading, words};
use crate::{Caller, Catalog, Error, Result};

/// Unless the caller sets a limit, an answer has as many matches as fit in this.
const ANSWER_CHARS: usize = 3_000;
const NOTE_CHARS: usize = 200;
/// The matches after these get only a name and a few words.
const FULL_HITS: usize = 3;
/// Those after these get only a name.
const BRIEF_HITS: usize = 12;
const BRIEF_CHARS: usize = 48;
const TOPICS_CHARS: usize = 2_400;

pub(super) struct Directory {
    operations: Vec<Arc<Heading>>,
    /// The operations from here on are the program's own tools.
    first_built_in: usize,
    /// Built by the first search.
    index: OnceLock<Index>,
}

pub(super) struct Search {
    pub query: String,
    pub topic: String,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Directory {
    pub(super) fn new(
        mut operations: Vec<Arc<Heading>>,
        built_in: impl Iterator<Item = Heading>,
    ) -> Self {
        let first_built_in = operations.len();
        operations.extend(built_in.map(Arc::new));
        Self {
            operations,
            first_built_in,
            index: OnceLock::new(),
        }
    }

    /// The tool that a model calls to run the operation.
    pub(super) fn caller_of<'a>(&self, operation: &'a Heading) -> &'a str {
        match self.operations[self.first_built_in..]
            .iter()
            .find(|it| it.name == operation.name)
        {
            Some(_) => &operation.name,
            None if operation.read_only => READ,
            None => WRITE,
        }
    }

    pub(super) fn find(
        &self,
        name: &str,
        catalog: &Catalog,
        caller: &Caller,
    ) -> Result<&Arc<Heading>> {
        let visible = self
            .operations
            .iter()
            .filter(|it| catalog.allows(&it.name, caller));
        let found = self.operations.iter().find(|it| it.name == name);
        found
            .filter(|_| catalog.allows(name, caller))
            .ok_or_else(|| {
                let hint = words::suggestion(name, visible.map(|operation| &*operation.name));
                Error::refuse(format!(
                    "{SEARCH} knows no operation named `{name:.100}`{hint}"
                ))
            })
    }

    pub(super) fn answer(&self, search: &Search, catalog: &Catalog, caller: &Caller) -> Value {
        let Search {
            query,
            topic,
            offset,
            limit,
        } = search;
        let is_visible = |heading: &&Heading| catalog.allows(&heading.name, caller);
        let is_wanted = |position: usize| {
            let heading = &*self.operations[position];
            is_visible(&heading) && (topic.is_empty() || topics::is_about(heading, topic))
        };
        let found = match (query.is_empty(), topic.is_empty()) {
            (true, true) => Vec::new(),
            (true, false) => (0..self.operations.len())
                .filter(|it| is_wanted(*it))
                .collect(),
            (false, _) => self.index(catalog).rank(query, is_wanted),
        };
        if found.is_empty() {
            let all = topics::commonest(self.operations.iter().map(Arc::as_ref).filter(is_visible));
            let all: Vec<_> = all
                .iter()
                .map(|(topic, count)| format!("{topic} ({count})"))
                .collect();
            let lead = if query.is_empty() && topic.is_empty() {
                "Give a query, or"
            } else {
                "Nothing matches. Try other words for the thing, say \"delete\" if you mean that, or"
            };
            let note = format!(
                "{lead} give a topic alone to list its operations. The main topics are: {}",
                words::plain(&all.join(", "), TOPICS_CHARS)
            );
            return json!({ "operations": [], "note": note });
        }
        let (mut hits, mut chars) = (Vec::new(), NOTE_CHARS);
        for &position in found.iter().skip(*offset).take(limit.unwrap_or(usize::MAX)) {
            let is_full = limit.is_some() || (hits.len() < FULL_HITS && !query.is_empty());
            let heading = &self.operations[position];
            let hit = if is_full || hits.len() < BRIEF_HITS || query.is_empty() {
                self.hit(heading, is_full)
            } else {
                json!({ "name": heading.name })
            };
            chars += hit.to_string().len() + 1;
            if limit.is_none() && chars > ANSWER_CHARS && !hits.is_empty() {
                break;
            }
            hits.push(hit);
        }
        let next = offset + hits.len();
        let mut answer = json!({ "operations": hits });
        if next < found.len() {
            answer["note"] = format!(
                "{} more from offset={next}. With no query you get the topics.",
                found.len() - next
            )
            .into();
        }
        answer
    }

    fn index(&self, catalog: &Catalog) -> &Index {
        let schema = |heading: &Heading| {
            catalog
                .tool(&heading.name)
                .map(|tool| tool.input_schema())
                .unwrap_or_default()
        };
        self.index
            .get_or_init(|| Index::new(self.operations.iter().map(|it| (&**it, schema(it)))))
    }

    fn hit(&self, heading: &Heading, is_full: bool) -> Value {
        let warning = if heading.deprecated {
            "Deprecated. "
        } else {
            ""
        };
        let summary = format!("{warning}{}", heading.summary);
        if is_full {
            return json!({ "name": heading.name, "endpoint": heading.endpoint(), "summary": summary, "call_with": self.caller_of(heading) });
        }
        let in_name: HashSet<_> = meaningful(&heading.name).map(str::to_lowercase).collect();
        if meaningful(&summary).all(|word| in_name.contains(&word.to_lowercase())) {
            return json!({ "name": heading.name });
        }
        json!({ "name": heading.name, "summary": words::plain(&summary, BRIEF_CHARS) })
    }
}
