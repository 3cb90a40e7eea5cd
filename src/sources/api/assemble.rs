//! Builds an API's operations from its settings.

use std::collections::HashSet;
use std::sync::Arc;

use super::clients::Access;
use super::mapping::ApiConfig;
use super::openapi::fetch::{self, Downloads};
use super::openapi::{self, Document, Found, Skipped};
use super::operation::{Operation, Policy};
use crate::extend::names::{self, MAX_PORTABLE_CHARS, is_portable_char};
use crate::sources::{Filter, Loader, Problem, SEARCH_TOOL_NAMES, words};

/// An API's operations, and an account of those that are not served.
#[derive(Default)]
pub(super) struct Api {
    pub name: String,
    pub document: Option<Arc<Document>>,
    /// Why the description could not be fetched, if it could not.
    pub outage: Option<String>,
    pub imported: Vec<Arc<Operation>>,
    pub written: Vec<Arc<Operation>>,
    pub writes_held_back: usize,
    pub filtered: usize,
    pub skipped: Vec<Skipped>,
}

impl Api {
    pub fn operations(&self) -> impl Iterator<Item = &Arc<Operation>> {
        self.written.iter().chain(&self.imported)
    }

    pub fn title(&self) -> String {
        words::plain(
            self.document
                .as_ref()
                .and_then(|document| document.title())
                .unwrap_or(&self.name),
            60,
        )
    }
}

/// Builds the API called `name`.
pub(super) async fn api(
    name: &str,
    config: &ApiConfig,
    downloads: &mut Downloads,
    loader: &mut Loader,
) -> Result<Api, Problem> {
    let access = Access::new(name, config, loader)?;
    let policy = Policy {
        scopes: config.scopes.clone(),
        timeout: config.timeout.map(|timeout| timeout.0),
        ..Policy::default()
    };
    let mut api = Api {
        name: name.to_owned(),
        ..Api::default()
    };
    if !config.prefix.chars().all(is_portable_char) || config.prefix.len() > MAX_PORTABLE_CHARS / 3
    {
        return Err(Problem::at(
            "prefix",
            "expected at most 16 letters, digits, `_` or `-`",
        ));
    }
    let mut found = Vec::new();
    match &config.openapi {
        Some(location) => {
            // A description's URL can carry a token in its query.
            let shown = location.split('?').next().unwrap_or_default();
            let failed = |reason| format!("{shown}: {reason}");
            let document = match fetch::address(location) {
                Some(url) => {
                    let fetched =
                        fetch::download(&url, &access.readers(&url)?, downloads, loader).await;
                    fetched
                        .map_err(|reason| api.outage = Some(failed(reason)))
                        .ok()
                }
                None => {
                    let read = fetch::read(&loader.folder().join(location), loader).await;
                    Some(read.map_err(|reason| Problem::at("openapi", failed(reason)))?)
                }
            };
            if let Some(document) = &document {
                (found, api.skipped) = openapi::import(document, &config.prefix);
            }
            api.document = document;
        }
        None if config.tools.is_empty() => {
            return Err(Problem::at(
                "openapi",
                format!(
                    "give the API a description here, or write a tool as [api.{name}.tools.NAME]"
                ),
            ));
        }
        None => {}
    }
    if api.outage.is_none() {
        rename(config, &mut found)?;
        refuse_idle_filters(config, &found)?;
    } else if !access.stands_alone() {
        return Ok(api);
    }
    let document = api.document.clone();
    let mut clients = access.into_clients(document.as_deref(), &found)?;

    for (tool_name, tool) in &config.tools {
        let located = |problem: Problem| problem.under(&["tools", tool_name]);
        let full_name = format!("{}{tool_name}", config.prefix);
        vet_name(&full_name)
            .map_err(|message| Problem::at(tool_name, message).under(&["tools"]))?;
        let heading = tool.heading(full_name).map_err(located)?;
        let plan = tool.plan(&heading).map_err(located)?;
        let upstream = clients.for_operation(None)?;
        if !loader.is_chosen(&heading.name) {
            api.filtered += 1;
            continue;
        }
        api.written.push(Arc::new(Operation::new(
            heading,
            tool.policy(&policy),
            upstream,
            move |_| plan.clone(),
        )));
    }
    for found in found {
        let heading = &found.heading;
        let is_among = |filters: &[Filter]| filters.iter().any(|filter| filter.matches(heading));
        if !Filter::includes(&config.include, heading) || is_among(&config.exclude) {
            api.filtered += 1;
        } else if !heading.read_only && !config.allow_writes {
            api.writes_held_back += 1;
        } else if !loader.is_chosen(&heading.name) {
            api.filtered += 1;
        } else {
            let policy = Policy {
                confirm: is_among(&config.confirm),
                additive: is_among(&config.additive),
                ..policy.clone()
            };
            let upstream = clients.for_operation(Some(&found))?;
            api.imported
                .push(Arc::new(found.into_operation(upstream, policy)));
        }
    }
    refuse_taken_names(&api, config, loader)?;
    Ok(api)
}

fn vet_name(name: &str) -> Result<(), String> {
    names::check(name, true).map_err(|rule| format!("{name:?} cannot be a tool's name; {rule}"))?;
    if SEARCH_TOOL_NAMES.contains(&name) {
        return Err(format!(
            "`{name}` is the name of a search tool; choose another"
        ));
    }
    Ok(())
}

/// An operation is known by its tool name, its id or its endpoint.
fn rename(config: &ApiConfig, found: &mut [Found]) -> Result<(), Problem> {
    let mut renames = Vec::new();
    for (old, new) in &config.rename {
        let problem = |message| Problem::at(old, message).under(&["rename"]);
        vet_name(new).map_err(problem)?;
        let is_meant = |found: &Found| {
            [&found.heading.name, &found.id, &found.heading.endpoint()].contains(&old)
        };
        match (0..found.len())
            .filter(|index| is_meant(&found[*index]))
            .collect::<Vec<_>>()[..]
        {
            [index] => renames.push((index, new)),
            [] => {
                let hint = words::suggestion(old, found.iter().map(|found| &*found.heading.name));
                return Err(problem(format!(
                    "the description has no such operation{hint}"
                )));
            }
            [first, ..] => {
                let example = found[first].heading.endpoint();
                return Err(problem(format!(
                    "several operations have this id; name one by its endpoint, such as {example:?}"
                )));
            }
        }
    }
    for (index, new) in renames {
        found[index].heading.name.clone_from(new);
    }
    Ok(())
}

/// Refuses a filter that matches nothing, since a typo would leave an operation enabled or let it
/// run without confirmation.
fn refuse_idle_filters(config: &ApiConfig, found: &[Found]) -> Result<(), Problem> {
    for (key, filters) in [
        ("include", &config.include),
        ("exclude", &config.exclude),
        ("confirm", &config.confirm),
        ("additive", &config.additive),
    ] {
        if let Some(idle) = filters
            .iter()
            .find(|filter| !found.iter().any(|found| filter.matches(&found.heading)))
        {
            let hint = idle.suggestion(found.iter().map(|found| &found.heading));
            return Err(Problem::at(
                key,
                format!("`{idle}` matches no operation of the description{hint}"),
            ));
        }
    }
    Ok(())
}

fn refuse_taken_names(api: &Api, config: &ApiConfig, loader: &Loader) -> Result<(), Problem> {
    let mut own = HashSet::new();
    let mut names = api.operations().map(|operation| &operation.heading.name);
    let Some(name) = names.find(|name| loader.is_taken(name) || !own.insert(*name)) else {
        return Ok(());
    };
    let message = format!("two tools are named `{name}`; rename one, or give the API a `prefix`");
    let written = name
        .strip_prefix(&config.prefix)
        .filter(|name| config.tools.contains_key(*name));
    Err(
        match (written, config.rename.iter().find(|(_, new)| *new == name)) {
            (_, Some((old, _))) => Problem::at(old, message).under(&["rename"]),
            (Some(tool), _) => Problem::at(tool, message).under(&["tools"]),
            _ => Problem::at("openapi", message),
        },
    )
}
