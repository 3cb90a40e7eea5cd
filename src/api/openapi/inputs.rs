//! An imported operation's arguments, in as much detail as fits a page.

use serde_json::{Value, json};

use super::endpoint::{Declared, Endpoint};
use super::node::Node;
use super::schema::{Converter, Detail};
use super::{access, request_body};
use crate::api::Upstream;
use crate::api::body::Body;
use crate::api::operation::Heading;
use crate::api::plan::{Input, Plan, Target};
use crate::api::upstream::placeholders;
use crate::api::upstream::style::{Location, Parameter, Style};

/// With the description, a schema of this size fits one page of `describe_operation`.
const MAX_SCHEMA_BYTES: usize = 22_000;
/// No schema with more parts than this comes in under the size.
const FUEL: usize = 2_000;
const LAST_FUEL: usize = 30_000;

const fn detail(depth: usize, prose: usize, nested_prose: usize, choices: usize) -> Detail {
    Detail {
        depth,
        prose,
        nested_prose,
        choices,
    }
}

/// Prose goes before structure, and deep structure before any argument's own description.
const DETAILS: [Detail; 9] = [
    detail(10, 500, 250, 1000),
    detail(6, 300, 80, 300),
    detail(6, 200, 0, 100),
    detail(4, 200, 0, 100),
    detail(3, 200, 0, 100),
    detail(2, 200, 0, 100),
    detail(1, 160, 0, 100),
    detail(0, 100, 0, 100),
    detail(0, 0, 0, 30),
];

/// Headers that the client sets; an argument for one could only break or redirect the request.
const MANAGED_HEADERS: [&str; 10] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "host",
    "proxy-authorization",
    "traceparent",
    "transfer-encoding",
];

pub(super) fn plan(
    endpoint: &Endpoint,
    heading: &Heading,
    upstream: &Upstream,
    confirm: bool,
) -> Plan {
    let mut parameters = endpoint.parameters().unwrap_or_default();
    let keys = access::key_parameters(endpoint);
    parameters.retain(|declared| {
        Location::parse(&declared.place).is_none_or(|location| {
            is_argument(declared, location, heading, upstream)
                && !keys.iter().any(|key| key.is(location, &declared.name))
        })
    });
    let (mut inputs, mut body): (Vec<Input>, Option<Body>) = Default::default();
    for (attempt, detail) in DETAILS.into_iter().enumerate() {
        let fuel = if attempt + 1 < DETAILS.len() {
            FUEL
        } else {
            LAST_FUEL
        };
        let mut converter = Converter::new(endpoint.document, detail, fuel);
        inputs = undeclared_placeholders(&heading.path, &parameters);
        inputs.extend(
            parameters
                .iter()
                .filter_map(|declared| parameter(&mut converter, declared)),
        );
        body = request_body::add(&mut converter, endpoint, heading, &parameters, &mut inputs);
        let size = || {
            inputs
                .iter()
                .map(|input| input.name.len() + input.schema.to_string().len() + 4)
                .sum::<usize>()
        };
        if !converter.ran_out() && size() <= MAX_SCHEMA_BYTES {
            break;
        }
    }
    Plan::new(inputs, body, endpoint.accept(), confirm)
}

fn is_argument(
    declared: &Declared,
    location: Location,
    heading: &Heading,
    upstream: &Upstream,
) -> bool {
    let name = &*declared.name;
    match location {
        Location::Path => placeholders(&heading.path).any(|placeholder| placeholder == name),
        Location::Header
            if MANAGED_HEADERS
                .iter()
                .any(|managed| managed.eq_ignore_ascii_case(name)) =>
        {
            false
        }
        _ => !upstream.fills(location, name),
    }
}

fn undeclared_placeholders(path: &str, parameters: &[Declared]) -> Vec<Input> {
    let mut inputs: Vec<Input> = Vec::new();
    for name in placeholders(path) {
        let is_declared = parameters
            .iter()
            .any(|declared| declared.place == "path" && declared.name == name);
        if !is_declared && inputs.iter().all(|input| input.name != name) {
            inputs.push(Input {
                name: name.to_owned(),
                schema: json!({ "type": "string" }),
                required: true,
                target: Target::Parameter(Parameter::new(name, Location::Path)),
            });
        }
    }
    inputs
}

fn parameter<'d>(converter: &mut Converter<'d>, declared: &Declared<'d>) -> Option<Input> {
    let target = match Location::parse(&declared.place) {
        Some(location) => Target::Parameter(styled(&declared.name, location, declared.node)),
        None if declared.place == "querystring" => Target::WholeQuery,
        None => return None,
    };
    Some(Input {
        name: declared.name.clone(),
        schema: described(converter, declared),
        required: declared.place == "path" || declared.node.at("required").is_true(),
        target,
    })
}

pub(super) fn described<'d>(converter: &mut Converter<'d>, declared: &Declared<'d>) -> Value {
    let mut schema = converter.argument(declared.schema());
    converter.describe(&mut schema, declared.node);
    schema
}

/// How `node`, a parameter or a form field's `encoding`, says that its value is written.
pub(super) fn styled(name: &str, location: Location, node: &Node) -> Parameter {
    let mut parameter = Parameter::new(name, location);
    // Swagger puts `type` on the parameter, and joins lists with commas unless told otherwise.
    let is_swagger = node.get("type").is_some() && node.get("schema").is_none();
    let style = node
        .at("style")
        .text()
        .or(node.at("collectionFormat").text())
        .or(is_swagger.then_some("csv"));
    let content = node
        .at("content")
        .entries()
        .next()
        .map(|(media_type, _)| media_type);
    (parameter.style, parameter.explode) =
        match style.unwrap_or_default().to_ascii_lowercase().as_str() {
            _ if content
                .or(node.at("contentType").text())
                .is_some_and(|media_type| media_type.contains("json")) =>
            {
                (Style::Json, false)
            }
            "csv" | "simple" => (Style::Delimited(','), false),
            "ssv" | "spacedelimited" => (Style::Delimited(' '), false),
            "tsv" => (Style::Delimited('\t'), false),
            "pipes" | "pipedelimited" => (Style::Delimited('|'), false),
            "label" => (Style::Label, false),
            "matrix" => (Style::Matrix, false),
            "deepobject" => (Style::DeepObject, true),
            _ => (parameter.style, parameter.explode),
        };
    parameter.explode = node.at("explode").flag().unwrap_or(parameter.explode);
    parameter.allow_reserved = node.at("allowReserved").is_true();
    parameter
}
