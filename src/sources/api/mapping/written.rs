//! A tool that is written out in the mapping file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::sources::api::body::{Body, Encoding};
use crate::sources::api::input::{Field, Input, Target};
use crate::sources::api::operation::Policy;
use crate::sources::api::plan::{Draft, Plan};
use crate::sources::api::upstream::style::{Location, Parameter};
use crate::sources::api::upstream::{Placeholder, is_read, placeholders};
use crate::sources::values::{Timeout, scopes};
use crate::sources::{Heading, Input as InputConfig, Problem, words};

const METHODS: [&str; 8] = [
    "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "QUERY",
];

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with a description and an endpoint"
)]
pub(in crate::sources::api) struct WrittenTool {
    description: String,
    endpoint: String,
    #[serde(default)]
    inputs: BTreeMap<String, InputConfig>,
    #[serde(default)]
    confirm: bool,
    #[serde(default)]
    additive: bool,
    #[serde(default, deserialize_with = "scopes")]
    scopes: Vec<String>,
    timeout: Option<Timeout>,
}

impl WrittenTool {
    pub fn heading(&self, name: String) -> Result<Heading, Problem> {
        let parts = self.endpoint.trim().split_once(char::is_whitespace);
        let parts = parts.map(|(method, path)| (method.to_ascii_uppercase(), path.trim()));
        let (method, path) = parts
            .filter(|(method, path)| METHODS.contains(&&**method) && path.starts_with('/'))
            .ok_or_else(|| {
                Problem::at(
                    "endpoint",
                    r#"expected a method and a path, such as "GET /tasks/{task_id}""#,
                )
            })?;
        if path
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('{'))
        {
            return Err(Problem::at(
                "endpoint",
                r#"a placeholder cannot stand in the query; take it out and give its input in = "query""#,
            ));
        }
        if let Some(input) = path
            .split('/')
            .filter_map(|segment| segment.strip_prefix(':'))
            .find(|name| self.inputs.contains_key(*name))
        {
            return Err(Problem::at(
                "endpoint",
                format!("write the placeholder as {{{input}}}, not :{input}"),
            ));
        }
        if self.description.trim().is_empty() {
            return Err(Problem::at(
                "description",
                "say what the tool does; the model has nothing else to go by",
            ));
        }
        let summary = words::summary(&self.description);
        let description = self.description.trim().replace("\r\n", "\n");
        Ok(Heading {
            name,
            read_only: method.parse().is_ok_and(|method| is_read(&method)),
            method,
            path: path.to_owned(),
            summary,
            description,
            ..Heading::default()
        })
    }

    /// The API's policy, with this tool's own requirements added.
    pub fn policy(&self, api: &Policy) -> Policy {
        Policy {
            scopes: [&api.scopes[..], &self.scopes].concat(),
            timeout: self.timeout.map(|timeout| timeout.0).or(api.timeout),
            confirm: self.confirm,
            additive: self.additive,
        }
    }

    pub fn plan(&self, heading: &Heading) -> Result<Plan, Problem> {
        let mut inputs = Vec::new();
        let mut body = Body::default();
        for (name, config) in &self.inputs {
            if name == "confirm" && self.confirm {
                return Err(Problem::at(
                    name,
                    "confirm = true adds this input by itself; take it out",
                )
                .under(&["inputs"]));
            }
            let mut input =
                input(config, name, heading).map_err(|problem| problem.under(&["inputs", name]))?;
            if let Target::BodyField(field) = &input.target {
                body.sent_when_empty = true;
                if config.kind().0 == "file" {
                    body.files.push(field.clone());
                    body.encoding = Encoding::Multipart;
                }
            }
            input.explain_null(&heading.method, true);
            inputs.push(input);
        }
        let is_filled = |placeholder: &Placeholder| {
            inputs.iter().any(|input| matches!(&input.target, Target::Parameter(it) if it.location == Location::Path && placeholder.is_named(&it.name)))
        };
        if let Some(Placeholder { name, .. }) =
            placeholders(&heading.path).find(|it| !is_filled(it))
        {
            let hint = words::suggestion(name, self.inputs.keys().map(String::as_str));
            return Err(Problem::at(
                "endpoint",
                format!("no input fills {{{name}}}: add inputs.{name} = \"string\"{hint}"),
            ));
        }
        inputs.sort_by_key(|input| !input.required);
        let draft = Draft {
            inputs,
            body: Some(body),
            accept: Some("application/json, */*;q=0.1".to_owned()),
            ..Draft::default()
        };
        Ok(Plan::new(draft, heading, self.confirm))
    }
}

fn input(config: &InputConfig, name: &str, heading: &Heading) -> Result<Input, Problem> {
    let wire_name = config.name.as_deref().unwrap_or(name);
    let is_placeholder =
        placeholders(&heading.path).any(|placeholder| placeholder.is_named(wire_name));
    let place = config.place.as_deref().map(str::to_ascii_lowercase);
    let location = match place.as_deref() {
            None | Some("path") if is_placeholder => Some(Location::Path),
            None if heading.read_only => Some(Location::Query),
            None | Some("body") => None,
            Some(word) => Some(Location::parse(word).filter(|location| *location != Location::Path).ok_or_else(|| {
                Problem::at("in", r#"expected "query", "header", "cookie" or "body", or "path" for a placeholder of the endpoint"#)
            })?),
        };
    let (kind, _, is_optional) = config.kind();
    if location == Some(Location::Path) && is_optional && config.default.is_none() {
        return Err(Problem::at(
            "optional",
            "it fills a placeholder, so it must be required or have a default",
        ));
    }
    if location.is_some() && kind == "file" {
        return Err(Problem::at(
            "type",
            "a file can only go in the body of a write",
        ));
    }
    Ok(Input {
        name: name.to_owned(),
        schema: config.schema()?,
        required: !is_optional,
        default: config.default.clone(),
        fields: fields(config),
        target: match location {
            Some(location) => Target::Parameter(Parameter::new(wire_name, location)),
            None => Target::BodyField(wire_name.to_owned()),
        },
    })
}

fn fields(object: &InputConfig) -> Vec<Field> {
    let field = |(name, config): (&String, &InputConfig)| {
        if config.place.is_some() {
            tracing::warn!("`in` has no effect on `{name}`, which goes where its object goes");
        }
        Field {
            name: name.clone(),
            wire_name: config.name.clone().unwrap_or_else(|| name.clone()),
            default: config.default.clone(),
            fields: fields(config),
        }
    };
    object.properties.iter().map(field).collect()
}
