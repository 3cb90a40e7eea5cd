//! An imported operation's body: which media type is sent, and the arguments that make it up.

use serde_json::{Map, Value, json};

use super::endpoint::{Declared, Endpoint};
use super::inputs::{described, styled};
use super::node::Node;
use super::schema::{Converter, FILE_FORMAT, any_of};
use super::view::View;
use crate::api::body::{Body, Encoding, OCTET_STREAM, file_schema};
use crate::api::operation::Heading;
use crate::api::plan::{Input, Target};
use crate::api::upstream::style::Location;
use crate::tool::schema::items;

/// The fields of an object body.
#[derive(Default)]
struct Fields {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// The schema of fields beyond the named ones, if the API invites them.
    others: Option<Value>,
}

/// Adds the body's arguments to `inputs`.
pub(super) fn add<'d>(
    converter: &mut Converter<'d>,
    endpoint: &Endpoint<'d>,
    heading: &Heading,
    parameters: &[Declared<'d>],
    inputs: &mut Vec<Input>,
) -> Option<Body> {
    let consumes: Vec<_> = endpoint
        .inherited("consumes")
        .items()
        .iter()
        .filter_map(Node::text)
        .collect();
    let (owner, media) = match parameters.iter().find(|declared| declared.place == "body") {
        Some(body) if consumes.is_empty() => (body.node, vec![("application/json", body.node)]),
        Some(body) => (
            body.node,
            consumes
                .iter()
                .map(|media_type| (*media_type, body.node))
                .collect(),
        ),
        None => (
            endpoint.get("requestBody"),
            endpoint.media().unwrap_or_default(),
        ),
    };
    let is_swagger = owner.get("in").is_some();
    let offers = media.iter().map(|&(media_type, media)| {
        (
            offer(endpoint, media_type, media.at("schema"), is_swagger),
            media,
        )
    });
    let offers: Vec<_> = offers.collect();
    let Some(((_, encoding), media)) = offers.iter().min_by_key(|((rank, _), _)| *rank) else {
        return swagger_form(converter, parameters, &consumes, inputs);
    };
    let mut body = Body {
        encoding: encoding.clone(),
        ..Body::default()
    };
    let mut schema = converter.body(media.at("schema"));
    let stated = owner.at("required").flag();
    let takes_fields = matches!(
        encoding,
        Encoding::Json(_) | Encoding::Form | Encoding::Multipart
    );
    let mut fields = fields_of(&schema).filter(|_| takes_fields);

    // JSON cannot carry a file, so its multipart twin supplies the file arguments.
    if let Some((_, multipart)) = offers
        .iter()
        .find(|((_, encoding), _)| *encoding == Encoding::Multipart)
        && let Some(fields) = &mut fields
    {
        let twin = if *encoding == Encoding::Multipart {
            schema.clone()
        } else {
            converter.body(multipart.at("schema"))
        };
        for (name, mut field) in fields_of(&twin).unwrap_or_default().properties {
            let media_type = endpoint
                .document
                .field(multipart, "encoding")
                .at(&name)
                .at("contentType")
                .text();
            // OpenAPI 3.1 writes raw bytes as a schema with no type.
            if media_type.is_some_and(|media_type| !media_type.contains("json"))
                && field.get("type").is_none()
            {
                field["format"] = FILE_FORMAT.into();
            }
            body.part_types
                .extend(media_type.map(|media_type| (name.clone(), media_type.to_owned())));
            if take_as_file(&mut field) {
                body.files.push(name.clone());
                fields.properties.insert(name, field);
            }
        }
    }
    let encodings = endpoint.document.field(media, "encoding").entries();
    let is_styled = |node: &Node| {
        ["style", "explode", "allowReserved"]
            .iter()
            .any(|key| node.get(key).is_some())
            || node
                .at("contentType")
                .text()
                .is_some_and(|media_type| media_type.contains("json"))
    };
    body.styles = encodings
        .filter(|(_, node)| is_styled(node))
        .map(|(name, node)| (name.to_owned(), styled(name, Location::Query, node)))
        .collect();

    let is_closed_and_empty =
        |fields: &Fields| fields.properties.is_empty() && schema["additionalProperties"] == false;
    // Many descriptions leave `required` out of a body that is plainly needed.
    let is_expected = stated.unwrap_or(matches!(heading.method.as_str(), "POST" | "PUT" | "PATCH"));
    let is_json = matches!(encoding, Encoding::Json(_));
    body.sent_when_empty = is_json && is_expected && fields.is_some();
    match fields {
        Some(fields) if !fields.properties.is_empty() || is_closed_and_empty(&fields) => {
            add_fields(fields, is_expected, &mut body, inputs);
        }
        _ => {
            schema = whole_body(schema, encoding);
            converter.describe(&mut schema, owner);
            let required = stated == Some(true) && !(heading.reads() && fields.is_some());
            inputs.push(Input {
                name: "body".to_owned(),
                schema,
                required,
                target: Target::WholeBody,
            });
        }
    }
    Some(body)
}

/// How a media type would be sent, and its rank: the lowest is chosen.
fn offer(endpoint: &Endpoint, media_type: &str, schema: &Node, is_swagger: bool) -> (u8, Encoding) {
    let view = View::new(endpoint.document, &[schema]);
    let types = view.types();
    let is_structured =
        types.contains(&"object") || types.contains(&"array") || view.choices().next().is_some();
    let essence = media_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase();
    let stated = media_type.to_owned();
    let json = |rank| {
        (
            rank,
            if essence.contains('*') {
                Encoding::default()
            } else {
                Encoding::Json(stated.clone())
            },
        )
    };
    match essence.as_str() {
        "application/x-www-form-urlencoded" => (4, Encoding::Form),
        "multipart/form-data" if !view.is_file() => (5, Encoding::Multipart),
        _ if view.is_file() => (8, Encoding::Bytes(stated)),
        "application/json" => json(0),
        // A JSON patch is a list of steps; an object is a merge patch.
        "application/json-patch+json" if !types.contains(&"array") => json(3),
        _ if essence.ends_with("/json") || essence.ends_with("+json") => json(1),
        "*/*" | "application/*" if !view.parts.is_empty() => json(2),
        // JSON is YAML too.
        _ if is_structured && essence.ends_with("yaml") => json(6),
        _ if essence.starts_with("text/") && essence.contains('*') => {
            (7, Encoding::Text("text/plain".to_owned()))
        }
        // Swagger lists media types for the whole API, whatever this body is.
        "text/plain" if is_structured && is_swagger => (7, Encoding::default()),
        _ if essence.starts_with("text/")
            || ["xml", "yaml", "json", "jsonl", "graphql"]
                .iter()
                .any(|text| essence.ends_with(text)) =>
        {
            (7, Encoding::Text(stated))
        }
        _ if essence.is_empty() => (9, Encoding::Bytes(OCTET_STREAM.to_owned())),
        _ => (8, Encoding::Bytes(stated)),
    }
}

/// The fields of an object, or of all the branches of a choice between objects.
fn fields_of(schema: &Value) -> Option<Fields> {
    let Some(branches) = schema.get("anyOf") else {
        let is_object = schema["type"] == "object" || schema["type"] == json!(["object", "null"]);
        return is_object.then(|| Fields {
            properties: schema["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
            required: items(&schema["required"]).to_vec(),
            others: schema
                .get("additionalProperties")
                .filter(|others| **others != false)
                .cloned(),
        });
    };
    let branches = items(branches)
        .iter()
        .filter(|branch| branch["type"] != "null");
    let mut branches = branches
        .map(fields_of)
        .collect::<Option<Vec<_>>>()?
        .into_iter();
    let mut merged = branches.next()?;
    for branch in branches {
        merged
            .required
            .retain(|name| branch.required.contains(name));
        if branch.others.is_some() || branch.properties.is_empty() || merged.properties.is_empty() {
            merged.others = Some(json!(true));
        }
        for (name, field) in branch.properties {
            let known = merged
                .properties
                .entry(name)
                .or_insert_with(|| field.clone());
            *known = either(known.take(), field);
        }
    }
    Some(merged)
}

/// A schema for what either accepts, under the first one's description.
fn either(first: Value, second: Value) -> Value {
    let (mut branches, mut description) = (Vec::new(), None);
    for mut schema in [first, second] {
        description = description.or(schema
            .as_object_mut()
            .and_then(|schema| schema.shift_remove("description")));
        let inner = schema
            .get("anyOf")
            .map_or(std::slice::from_ref(&schema), items);
        let new: Vec<_> = inner
            .iter()
            .filter(|branch| !branches.contains(*branch))
            .cloned()
            .collect();
        branches.extend(new);
    }
    let mut schema = any_of(branches);
    if let Some(description) = description {
        schema["description"] = description;
    }
    schema
}

fn add_fields(fields: Fields, is_expected: bool, body: &mut Body, inputs: &mut Vec<Input>) {
    for (name, schema) in fields.properties {
        let is_needed = fields.required.iter().any(|required| *required == *name);
        if is_needed && !is_expected {
            body.needed_if_sent.push(name.clone());
        }
        inputs.push(Input {
            required: is_needed && is_expected,
            target: Target::BodyField(name.clone()),
            name,
            schema,
        });
    }
    inputs.extend(fields.others.map(|others| Input {
        name: "other_fields".to_owned(),
        schema: json!({ "type": "object", "additionalProperties": others, "description": "Further fields of the body." }),
        required: false,
        target: Target::OtherBodyFields,
    }));
}

fn whole_body(schema: Value, encoding: &Encoding) -> Value {
    match encoding {
        Encoding::Bytes(_) => file_schema(),
        Encoding::Text(media_type)
            if schema["type"] == "object"
                || schema["type"] == "array"
                || schema.get("type").is_none() =>
        {
            json!({ "type": "string", "description": format!("The request body, as {media_type}.") })
        }
        Encoding::Multipart => json!({ "type": "object" }),
        _ => schema,
    }
}

/// Turns a field of bytes, or a list of them, into a file argument.
fn take_as_file(field: &mut Value) -> bool {
    if let Some(item) = field.get_mut("items") {
        return take_as_file(item);
    }
    let is_file = |schema: &Value| schema["format"] == FILE_FORMAT;
    if !is_file(field) && !items(&field["anyOf"]).iter().any(is_file) {
        return false;
    }
    let description = field.get_mut("description").map(Value::take);
    *field = file_schema();
    if let Some(description) = description {
        field["description"] = description;
    }
    true
}

/// Swagger's `formData` parameters.
fn swagger_form<'d>(
    converter: &mut Converter<'d>,
    parameters: &[Declared<'d>],
    consumes: &[&str],
    inputs: &mut Vec<Input>,
) -> Option<Body> {
    let mut body = Body::default();
    for declared in parameters
        .iter()
        .filter(|declared| declared.place == "formdata")
    {
        let (name, mut schema) = (&declared.name, described(converter, declared));
        if take_as_file(&mut schema) {
            body.files.push(name.clone());
        }
        body.styles
            .insert(name.clone(), styled(name, Location::Query, declared.node));
        let required = declared.node.at("required").is_true();
        inputs.push(Input {
            name: name.clone(),
            schema,
            required,
            target: Target::BodyField(name.clone()),
        });
    }
    let offers = |word: &str| consumes.iter().any(|media_type| media_type.contains(word));
    let is_multipart = (offers("multipart") || !body.files.is_empty()) && !offers("urlencoded");
    body.encoding = if is_multipart {
        Encoding::Multipart
    } else {
        Encoding::Form
    };
    (!body.styles.is_empty()).then_some(body)
}
