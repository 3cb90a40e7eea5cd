//! From one API's settings to its operations.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::filter;
use super::mapping::{ApiConfig, Credential, Problem};
use super::openapi::{self, Document, Found, Skipped, fetch, names};
use super::operation::{Operation, Policy};
use super::sources::Sources;
use super::upstream::Placement;
use super::{Auth, Upstream, env, search, words};

/// An API's operations, and an account of those that are not served.
#[derive(Default)]
pub(super) struct Api {
    pub name: String,
    pub document: Option<Arc<Document>>,
    pub imported: Vec<Arc<Operation>>,
    pub written: Vec<Arc<Operation>>,
    pub writes_held_back: usize,
    pub filtered: usize,
    pub skipped: Vec<Skipped>,
}

/// Hands out an API's clients. A description can give an operation a server or a security scheme
/// of its own, so there can be several.
struct Clients<'a> {
    name: &'a str,
    config: &'a ApiConfig,
    base_url: Option<String>,
    credentials: Vec<Credential>,
    made: HashMap<(String, Vec<Placement>), Arc<Upstream>>,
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

/// Builds the API called `name`, whose tools must be named unlike those of the `earlier` ones.
pub(super) async fn api(
    name: &str,
    config: &ApiConfig,
    folder: &Path,
    earlier: &[Api],
    sources: &mut Sources,
) -> Result<Api, Problem> {
    let mut clients = Clients::new(name, config)?;
    let policy = Policy {
        scopes: config.scopes.clone(),
        timeout: config.timeout.map(|timeout| timeout.0),
        confirm: false,
    };
    let mut api = Api {
        name: name.to_owned(),
        ..Api::default()
    };
    if !config.prefix.chars().all(names::is_legal) || config.prefix.len() > names::MAX_NAME / 3 {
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
            let document = fetch::load(location, folder, sources).await;
            let document = Arc::new(
                document.map_err(|reason| Problem::at("openapi", format!("{shown}: {reason}")))?,
            );
            (found, api.skipped) = openapi::import(&document, &config.prefix);
            api.document = Some(document);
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
    rename(config, &mut found)?;
    refuse_idle_filters(config, &found)?;

    for (tool_name, tool) in &config.tools {
        let located = |problem: Problem| problem.under(&["tools", tool_name]);
        let full_name = format!("{}{tool_name}", config.prefix);
        vet_name(&full_name)
            .map_err(|message| Problem::at(tool_name, message).under(&["tools"]))?;
        let heading = tool.heading(full_name).map_err(located)?;
        let plan = tool.plan(&heading).map_err(located)?;
        let upstream = clients.for_operation(found.first())?;
        api.written.push(Arc::new(Operation::new(
            heading,
            tool.policy(&policy),
            upstream,
            move |_| plan.clone(),
        )));
    }
    for found in found {
        let heading = &found.heading;
        if !filter::admits(&config.include, heading)
            || config.exclude.iter().any(|filter| filter.matches(heading))
        {
            api.filtered += 1;
        } else if !heading.reads() && !config.allow_writes {
            api.writes_held_back += 1;
        } else {
            let confirm = config.confirm.iter().any(|filter| filter.matches(heading));
            let upstream = clients.for_operation(Some(&found))?;
            api.imported.push(Arc::new(found.into_operation(
                upstream,
                Policy {
                    confirm,
                    ..policy.clone()
                },
            )));
        }
    }
    refuse_taken_names(&api, config, earlier)?;
    Ok(api)
}

fn vet_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > names::MAX_NAME || !name.chars().all(names::is_legal) {
        return Err(format!(
            "{name:?} cannot be a tool's name; use at most {} letters, digits, `_` or `-`",
            names::MAX_NAME
        ));
    }
    if search::TOOL_NAMES.contains(&name) {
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

/// A misspelt filter would leave an operation on, or unconfirmed.
fn refuse_idle_filters(config: &ApiConfig, found: &[Found]) -> Result<(), Problem> {
    for (key, filters) in [
        ("include", &config.include),
        ("exclude", &config.exclude),
        ("confirm", &config.confirm),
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

fn refuse_taken_names(api: &Api, config: &ApiConfig, earlier: &[Api]) -> Result<(), Problem> {
    let mut taken: HashSet<_> = earlier
        .iter()
        .flat_map(Api::operations)
        .map(|operation| &operation.heading.name)
        .collect();
    let mut names = api.operations().map(|operation| &operation.heading.name);
    let Some(name) = names.find(|name| !taken.insert(name)) else {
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

impl<'a> Clients<'a> {
    fn new(name: &'a str, config: &'a ApiConfig) -> Result<Self, Problem> {
        let (key, base_url) = match (&config.base_url, &config.base_url_env) {
            (Some(_), Some(_)) => {
                return Err(Problem::at(
                    "base_url_env",
                    "give either this or `base_url`",
                ));
            }
            (_, Some(variable)) => (
                "base_url_env",
                Some(env(variable).map_err(|error| Problem::at("base_url_env", error))?),
            ),
            (url, None) => ("base_url", url.clone()),
        };
        if let Some(url) = &base_url {
            Upstream::new(name, url).map_err(|error| Problem::at(key, error))?;
        }
        let credentials = config
            .auth
            .iter()
            .map(|auth| auth.read().map_err(|error| Problem::at("auth", error)));
        let credentials = credentials.collect::<Result<_, _>>()?;
        Ok(Self {
            name,
            config,
            base_url,
            credentials,
            made: HashMap::new(),
        })
    }

    fn for_operation(&mut self, described: Option<&Found>) -> Result<Arc<Upstream>, Problem> {
        let base_url = self.base_url.clone().or_else(|| described?.server());
        let base_url = base_url.ok_or_else(|| {
            Problem::at(
                "base_url",
                "say where the API is; no description gives its full address",
            )
        })?;
        let place = |Credential { secret, placement }: &Credential| {
            placement
                .clone()
                .or_else(|| Some(described?.placement(secret)))
                .unwrap_or(Placement::Bearer)
        };
        let mut placements: Vec<_> = self.credentials.iter().map(place).collect();
        if let (
            [
                Credential {
                    placement: None, ..
                },
            ],
            Some(described),
        ) = (&*self.credentials, described)
        {
            let first = placements[0].clone();
            placements.extend(
                described
                    .key_parameters()
                    .into_iter()
                    .filter(|other| *other != first),
            );
        }
        let key = (base_url, placements);
        if let Some(upstream) = self.made.get(&key) {
            return Ok(Arc::clone(upstream));
        }
        let mut upstream =
            Upstream::new(self.name, &key.0).map_err(|error| Problem::at("base_url", error))?;
        for (credential, placement) in self.credentials.iter().cycle().zip(&key.1) {
            upstream = upstream.auth(
                Auth::new(placement.clone(), &credential.secret)
                    .map_err(|error| Problem::at("auth", error))?,
            );
        }
        for (name, value) in &self.config.headers {
            upstream = upstream
                .header(name, value)
                .map_err(|error| Problem::at(name, error).under(&["headers"]))?;
        }
        Ok(Arc::clone(
            self.made.entry(key).or_insert(Arc::new(upstream)),
        ))
    }
}
