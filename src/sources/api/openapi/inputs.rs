//! An imported operation's arguments, in as much detail as fits a page.

use serde_json::json;

use super::constraints::without_slashes;
use super::endpoint::{Declared, Endpoint};
use super::parameter::{described, styled};
use super::schema::{Converter, Detail};
use super::view::View;
use super::{access, request_body};
use crate::extend::schema::{add_sentence, portable};
use crate::sources::Heading;
use crate::sources::api::Upstream;
use crate::sources::api::input::{Input, Target};
use crate::sources::api::plan::{Draft, Plan};
use crate::sources::api::upstream::placeholders;
use crate::sources::api::upstream::style::{Location, Parameter};

/// With the description, a schema of this size fits one page of `describe_operation`.
const MAX_SCHEMA_BYTES: usize = 22_000;
/// A schema with more parts than this cannot fit in `MAX_SCHEMA_BYTES`.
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

/// The levels of detail to try in turn. Text is shortened first, then deep nesting is dropped, and
/// the arguments' own descriptions go last.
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
const MANAGED_HEADERS: [&str; 8] = [
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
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
    let security = access::security(endpoint);
    let has_form = parameters
        .iter()
        .any(|declared| declared.place == "formdata");
    // OpenAPI 3 says to ignore these two parameters, while Swagger does not.
    let is_swagger = endpoint.document.root.get("swagger").is_some();
    parameters.retain(|declared| {
        Location::parse(&declared.place).is_none_or(|location| {
            let is_ignored = is_header(declared, "accept") && !is_swagger
                || is_header(declared, "content-type") && (!is_swagger || has_form);
            is_argument(declared, location, heading, upstream)
                && !is_ignored
                && !security.reserves(location, &declared.name)
        })
    });
    let (accept, response_headers) = (endpoint.accept(), endpoint.response_headers());
    let attempt = |detail: Detail, fuel| {
        let mut converter = Converter::new(endpoint.document, detail, fuel);
        let mut inputs = undeclared_placeholders(&heading.path, &parameters);
        inputs.extend((parameters.iter()).filter_map(|it| parameter(&mut converter, endpoint, it)));
        let body = request_body::add(&mut converter, endpoint, heading, &parameters, &mut inputs);
        for input in &mut inputs {
            explain_shape(input, &heading.path);
            input.explain_null(&heading.method, detail.nested_prose > 0);
        }
        let draft = Draft {
            inputs,
            body,
            accept: accept.clone(),
            response_headers: response_headers.clone(),
            has_open_objects: true,
        };
        (Plan::new(draft, heading, confirm), converter.ran_out())
    };
    let [fuller @ .., barest] = DETAILS;
    let mut plans = fuller.into_iter().map(|detail| attempt(detail, FUEL));
    let fitting = plans.find(|(plan, ran_out)| !ran_out && fits(plan));
    fitting.unwrap_or_else(|| attempt(barest, LAST_FUEL)).0
}

/// Publishing adds text and hides some fields, so a schema near the limit is measured in its
/// published form.
fn fits(plan: &Plan) -> bool {
    match plan.schema_bytes() {
        bytes if bytes <= MAX_SCHEMA_BYTES / 2 => true,
        bytes if bytes > MAX_SCHEMA_BYTES * 3 / 2 => false,
        _ => portable(&plan.clone().into_schema()).to_string().len() <= MAX_SCHEMA_BYTES,
    }
}

/// Says which segments a placeholder such as `{name=shelves/*}` demands.
fn explain_shape(input: &mut Input, path: &str) {
    let is_in_path =
        matches!(&input.target, Target::Parameter(it) if it.location == Location::Path);
    let placeholder = placeholders(path).find(|it| is_in_path && it.is_named(&input.name));
    if let Some(shape) = placeholder.and_then(|it| it.shape) {
        add_sentence(&mut input.schema, &format!("In the form `{shape}`."));
    }
}

fn is_header(declared: &Declared, name: &str) -> bool {
    declared.place == "header" && declared.name.eq_ignore_ascii_case(name)
}

fn is_argument(
    declared: &Declared,
    location: Location,
    heading: &Heading,
    upstream: &Upstream,
) -> bool {
    let name = &*declared.name;
    if location == Location::Path {
        return placeholders(&heading.path).any(|placeholder| placeholder.is_named(name));
    }
    !MANAGED_HEADERS
        .iter()
        .any(|managed| is_header(declared, managed))
        && !upstream.fills(location, name)
}

fn undeclared_placeholders(path: &str, parameters: &[Declared]) -> Vec<Input> {
    let mut inputs: Vec<Input> = Vec::new();
    for placeholder in placeholders(path) {
        let name = placeholder.name;
        let is_declared = parameters
            .iter()
            .any(|declared| declared.place == "path" && placeholder.is_named(&declared.name));
        if !is_declared && inputs.iter().all(|input| input.name != name) {
            let target = Target::Parameter(Parameter::new(name, Location::Path));
            inputs.push(Input::new(name, json!({ "type": "string" }), true, target));
        }
    }
    inputs
}

fn parameter<'d>(
    converter: &mut Converter<'d>,
    endpoint: &Endpoint<'d>,
    declared: &Declared<'d>,
) -> Option<Input> {
    let target = match Location::parse(&declared.place) {
        Some(location) => {
            let mut parameter = styled(&declared.name, location, declared.node);
            let view = View::new(endpoint.document, &[declared.schema(), declared.node]);
            let is_set = |keyword| view.get(keyword).is_true();
            parameter.allow_reserved |= is_set("x-ms-skip-url-encoding");
            parameter.keeps_slashes = is_set("x-multi-segment")
                || view.get("pattern").text().is_some_and(asks_for_slashes);
            Target::Parameter(parameter)
        }
        None if declared.place == "querystring" => {
            Target::WholeQuery(request_body::whole_query(declared).into())
        }
        None => return None,
    };
    let required = declared.place == "path" || declared.node.at("required").is_true();
    let mut input = Input::new(
        &declared.name,
        described(converter, declared),
        required,
        target,
    );
    // The client always sends these two, so the API never gets to apply its own default.
    if is_header(declared, "accept") || is_header(declared, "content-type") {
        input.default = input.schema.get("default").cloned();
        input.required &= input.default.is_none() && is_header(declared, "accept");
    }
    Some(input)
}

/// Whether `pattern` has a slash anywhere but in a class that rules slashes out, as `[^/]` does.
fn asks_for_slashes(pattern: &str) -> bool {
    let mut pieces = without_slashes(pattern).split("[^");
    let head = pieces.next();
    let mut outside = head
        .into_iter()
        .chain(pieces.filter_map(|piece| Some(piece.split_once(']')?.1)));
    // In base64's `+/` the slash is data.
    outside.any(|piece| {
        piece.replace("+/]", "").replace("+/=", "").contains('/') && !piece.contains("(?!")
    })
}
