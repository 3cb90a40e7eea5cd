//! A server's menu as entries of ours: their names, which are chosen, and their handlers.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::config::MountConfig;
use super::menu::Menu;
use super::relay::Target;
use super::supervisor::Mount;
use crate::extend::relay::{
    Members, Relayed, members, mirrored_params, parse_value, push_member, reply_of,
};
use crate::sources::{Filter, Group, Heading, Loader, Offer, confirm, words};
use crate::{Completion, Kind, Questions, RawTool, Reply, Result};

const MAX_INSTRUCTION_CHARS: usize = 1_000;

struct Maker<'a> {
    mount: &'a Arc<Mount>,
    config: &'a MountConfig,
    can_complete: bool,
}

pub(super) fn fill(
    group: &mut Group,
    menu: &Menu,
    mount: &Arc<Mount>,
    config: &MountConfig,
    loader: &Loader,
) {
    let can_complete = menu.introduction["capabilities"]["completions"].is_object();
    let (maker, table) = (
        Maker {
            mount,
            config,
            can_complete,
        },
        mount.name(),
    );
    let left_out = |kind: Kind, name: &str, why: &str| {
        format!("mcp.{table}: the {} {name:.200?} {why}", kind.name())
    };
    let (mut names, mut pages) = (HashSet::new(), Vec::new());
    for listing in &menu.tools {
        let (own, name) = (text(listing, "name"), maker.name_of(listing));
        let is_among = |filters: &[Filter]| {
            filters.iter().any(|it| {
                maker
                    .headings(listing)
                    .iter()
                    .any(|heading| it.matches(heading))
            })
        };
        if (!config.include.is_empty() && !is_among(&config.include))
            || is_among(&config.exclude)
            || !loader.is_chosen(&name)
        {
            continue;
        }
        if listing["execution"]["taskSupport"] == "required" {
            group.warnings.push(left_out(
                Kind::Tool,
                own,
                "is left out, since it runs only as a task",
            ));
            continue;
        }
        let tool = (loader.check_name(&name))
            .and_then(|()| {
                if names.insert(name.clone()) {
                    Ok(())
                } else {
                    Err(format!("two tools are named `{name}`; rename one"))
                }
            })
            .map_err(|fault| format!("cannot be served: {fault}"))
            .and_then(|()| maker.tool(name, listing.clone(), is_among(&config.confirm)));
        match tool {
            Ok(tool) => {
                pages.extend(tool.entry().foreign_page().map(str::to_owned));
                group.imported.push(Offer::from(tool));
            }
            Err(fault) => group.faults.push(left_out(Kind::Tool, own, &fault)),
        }
    }
    let mut add = |kind, name: &str, made: Result<Relayed, String>| match made {
        Ok(entry) => group.others.push(entry.into()),
        Err(fault) => group.faults.push(left_out(kind, name, &fault)),
    };
    for listing in &menu.prompts {
        add(Kind::Prompt, text(listing, "name"), maker.prompt(listing));
    }
    for listing in &menu.resources {
        add(Kind::Resource, uri_of(listing), maker.resource(listing));
    }
    // A server need not list the pages of its apps.
    let mut known: HashSet<_> = menu.resources.iter().map(uri_of).collect();
    for uri in pages
        .iter()
        .filter(|uri| uri.starts_with("ui://") && known.insert(uri))
    {
        add(
            Kind::Resource,
            uri,
            maker
                .resource(&json!({ "name": uri, "uri": uri }))
                .map(Relayed::unlisted),
        );
    }
    group.faults.extend(maker.idle_keys(menu));
    group.warnings.extend(menu.gaps.iter().cloned());
    group.instructions = crate::page::split_chars(
        text(&menu.introduction, "instructions"),
        MAX_INSTRUCTION_CHARS,
    )
    .0
    .to_owned();
    group.summary = format!(
        "mcp.{table}: {} tools, {} prompts, {} resources",
        group.imported.len(),
        menu.prompts.len(),
        menu.resources.len()
    );
}

fn text<'a>(listing: &'a Value, key: &str) -> &'a str {
    listing[key].as_str().unwrap_or_default()
}

fn uri_of(listing: &Value) -> &str {
    listing["uriTemplate"]
        .as_str()
        .unwrap_or_else(|| text(listing, "uri"))
}

impl Maker<'_> {
    fn prefixed(&self, listing: &Value) -> String {
        self.config.prefix(self.mount.name()) + text(listing, "name")
    }

    fn name_of(&self, listing: &Value) -> String {
        let (rename, prefixed) = (&self.config.rename, self.prefixed(listing));
        rename
            .get(text(listing, "name"))
            .or_else(|| rename.get(&prefixed))
            .cloned()
            .unwrap_or(prefixed)
    }

    /// A filter may use the server's name for a tool, or ours.
    fn headings(&self, listing: &Value) -> [Heading; 2] {
        [text(listing, "name").to_owned(), self.name_of(listing)].map(|name| Heading {
            name,
            ..Heading::default()
        })
    }

    /// A filter or a new name that applies to nothing is most likely misspelt.
    fn idle_keys(&self, menu: &Menu) -> Vec<String> {
        let (config, table) = (self.config, self.mount.name());
        let headings: Vec<_> = menu.tools.iter().flat_map(|it| self.headings(it)).collect();
        let mut faults = Vec::new();
        for (key, filters) in [
            ("include", &config.include),
            ("exclude", &config.exclude),
            ("confirm", &config.confirm),
        ] {
            let idle = filters
                .iter()
                .filter(|it| !headings.iter().any(|heading| it.matches(heading)));
            faults.extend(idle.map(|it| {
                format!(
                    "mcp.{table}.{key}: `{it}` matches no tool{}",
                    it.suggestion(headings.iter())
                )
            }));
        }
        let named = || menu.tools.iter().chain(&menu.prompts);
        for old in config
            .rename
            .keys()
            .filter(|old| !named().any(|it| text(it, "name") == *old || self.prefixed(it) == **old))
        {
            faults.push(format!(
                "mcp.{table}.rename: nothing is named `{old}`{}",
                words::suggestion(old, named().map(|it| text(it, "name")))
            ));
        }
        faults
    }

    fn target(&self, method: &'static str, subject: &str) -> Target {
        Target {
            mount: self.mount.clone(),
            method,
            asks: self.mount.asks(&format!("{method} {subject}")),
            mirrored: Vec::new(),
        }
    }

    fn limited(&self, entry: Relayed) -> Relayed {
        entry.limited(&self.config.scopes, self.config.timeout.map(|it| it.0))
    }

    fn tool(
        &self,
        name: String,
        mut listing: Value,
        needs_confirmation: bool,
    ) -> Result<RawTool, String> {
        listing
            .as_object_mut()
            .map(|it| it.shift_remove("execution"));
        let own = text(&listing, "name").to_owned();
        let target = Target {
            mirrored: mirrored_params(&listing["inputSchema"]).unwrap_or_default(),
            ..self.target("tools/call", &own)
        };
        let has_fields = listing["inputSchema"]
            .as_object()
            .is_some_and(|it| it.get("properties").is_none_or(Value::is_object));
        if !has_fields {
            return Err("has an `inputSchema` that is not an object with named properties".into());
        }
        let confirmation =
            needs_confirmation.then(|| confirm::add_argument(&mut listing["inputSchema"]));
        let (quoted, shown) = (json!(own).to_string(), name.clone());
        let handler = async move |arguments: &str, questions: &Questions| {
            let confirmed = confirmation
                .as_deref()
                .map(|it| confirmed(it, &shown, arguments, questions))
                .transpose()?;
            let params = [
                ("name", &*quoted),
                ("arguments", confirmed.as_deref().unwrap_or(arguments)),
            ];
            target
                .call(Some(&own), &params, questions, |result| {
                    reply_of(Kind::Tool, result)
                })
                .await
        };
        Ok(self
            .limited(Relayed::new(Kind::Tool, name, listing, handler)?)
            .into())
    }

    fn prompt(&self, listing: &Value) -> Result<Relayed, String> {
        let own = text(listing, "name").to_owned();
        let (target, reference) = (
            self.target("prompts/get", &own),
            json!({ "type": "ref/prompt", "name": own }),
        );
        let handler = async move |arguments: &str, questions: &Questions| {
            let params = [("name", &*json!(own).to_string()), ("arguments", arguments)];
            target
                .call(Some(&own), &params, questions, |result| {
                    reply_of(Kind::Prompt, result)
                })
                .await
        };
        Ok(self.completed(
            Relayed::new(
                Kind::Prompt,
                self.name_of(listing),
                listing.clone(),
                handler,
            )?,
            &reference,
        ))
    }

    fn resource(&self, listing: &Value) -> Result<Relayed, String> {
        let (uri, mount) = (uri_of(listing), self.mount.clone());
        if uri.is_empty() {
            return Err("has no URI".into());
        }
        let target = self.target("resources/read", uri);
        let handler = async move |arguments: &str, questions: &Questions| {
            let uri = parse_value(arguments)?["uri"].take();
            target
                .call(
                    uri.as_str(),
                    &[("uri", &uri.to_string())],
                    questions,
                    |result| reply_of(Kind::Resource, result),
                )
                .await
        };
        let resource = Relayed::new(Kind::Resource, uri.to_owned(), listing.clone(), handler)?
            .watched_by(move |uri| {
                let mount = mount.clone();
                Box::pin(async move { mount.watch(uri).await })
            });
        Ok(self.completed(resource, &json!({ "type": "ref/resource", "uri": uri })))
    }

    fn completed(&self, entry: Relayed, reference: &Value) -> Relayed {
        let (target, reference, can_complete) = (
            self.target("completion/complete", ""),
            reference.to_string(),
            self.can_complete,
        );
        self.limited(entry)
            .completed_by(async move |asked: &str, questions: &Questions| {
                let read = |result: &Members<'_>| match result
                    .iter()
                    .find(|(key, _)| &**key == "completion")
                {
                    Some((_, completion)) => Reply::json(&parse_value(completion)?),
                    None => Reply::json(&json!({ "values": [] })),
                };
                if !can_complete {
                    return read(&Vec::new());
                }
                let asked: Completion = serde_json::from_str(asked)?;
                let argument = json!({ "name": asked.argument, "value": asked.typed }).to_string();
                let context = json!({ "arguments": asked.others }).to_string();
                target
                    .call(
                        None,
                        &[
                            ("ref", &reference),
                            ("argument", &argument),
                            ("context", &context),
                        ],
                        questions,
                        read,
                    )
                    .await
            })
    }
}

/// The arguments without the one that confirms the call, once the model and the person have said yes.
fn confirmed(argument: &str, tool: &str, arguments: &str, questions: &Questions) -> Result<String> {
    let (mut rest, mut given) = ("{".to_owned(), serde_json::Map::new());
    for (key, value) in members(arguments).unwrap_or_default() {
        if *key == *argument {
            given.insert(argument.to_owned(), (&*value == "true").into());
        } else {
            push_member(&mut rest, &key, &value);
        }
    }
    rest.push('}');
    confirm::ask(argument, &given, questions, || {
        Ok(format!("Call {tool}?\n\n{rest}"))
    })?;
    Ok(rest)
}
