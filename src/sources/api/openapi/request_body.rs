//! An imported operation's body: which media type is sent, and the arguments that make it up.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::endpoint::{Declared, Endpoint};
use super::node::Node;
use super::parameter::{described, styled};
use super::schema::{Converter, FILE_FORMAT, allow_null};
use super::view::View;
use crate::extend::schema::{UNLISTED, is_unlisted, items, merge_fields};
use crate::http_client::media_type::MediaType;
use crate::sources::Heading;
use crate::sources::api::body::{Body, Encoding, OCTET_STREAM};
use crate::sources::api::input::{Input, Target};
use crate::sources::api::upstream::style::{Location, Parameter};
use crate::sources::file_schema;

/// The fields of an object body.
#[derive(Default)]
struct Fields {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// The schema of fields beyond the named ones, if the API declares that it takes them.
    others: Option<Value>,
    /// The API forbids fields beyond the named ones.
    is_closed: bool,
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
            media_type,
        )
    });
    let offers: Vec<_> = offers.collect();
    let Some(((_, encoding), media, media_type)) =
        offers.iter().min_by_key(|((rank, _), ..)| *rank)
    else {
        return swagger_form(converter, parameters, &consumes, inputs);
    };
    let mut body = Body {
        encoding: encoding.clone(),
        ..Body::default()
    };
    let mut schema = converter.body(media.at("schema"));
    if media_type.to_ascii_lowercase().contains("merge-patch") {
        allow_removal(&mut schema);
    }
    let stated = owner.at("required").flag();
    let takes_fields = matches!(
        encoding,
        Encoding::Json(_) | Encoding::Form | Encoding::Multipart
    );
    let mut fields = fields_of(&schema).filter(|_| takes_fields);

    // JSON cannot carry a file, so the file arguments come from the multipart form of the same
    // body.
    if let Some((_, multipart, _)) = offers
        .iter()
        .find(|((_, encoding), ..)| *encoding == Encoding::Multipart)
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
    body.styles = styles(endpoint.document.field(media, "encoding"));
    let has_named_fields = |fields: &Fields| {
        schema["additionalProperties"] == false || !fields.properties.values().all(is_unlisted)
    };
    let is_object = fields.is_some();
    let mut fields = fields.filter(has_named_fields);
    if *encoding == Encoding::Multipart {
        body.typed_fields = Some(
            fields
                .as_mut()
                .map(offer_files_for_untyped)
                .unwrap_or_default(),
        );
        body.is_one_file = schema["format"] == FILE_FORMAT;
        body.multipart_type = Some(essence_of(media_type)).filter(|it| !it.contains('*'));
    }
    // Many descriptions leave `required` out of a body that is plainly needed.
    let is_expected = stated.unwrap_or(matches!(heading.method.as_str(), "POST" | "PUT" | "PATCH"));
    let is_json = matches!(encoding, Encoding::Json(_));
    body.sent_when_empty = is_json && is_expected && is_object;
    if let Some(fields) = fields {
        add_fields(fields, is_expected, &mut body, inputs);
    } else {
        schema = whole_body(schema, encoding);
        converter.describe(&mut schema, owner, media.at("schema"));
        let required = stated == Some(true) && !(heading.read_only && is_object);
        inputs.push(Input::new("body", schema, required, Target::WholeBody));
    }
    Some(body)
}

/// How the parameter `declared`, which is the whole query, is written.
pub(super) fn whole_query(declared: &Declared) -> Body {
    let content = declared.node.at("content").entries().next();
    let (media_type, media) = content.unwrap_or(("urlencoded", &Node::Null));
    let encoding = match essence_of(media_type) {
        essence if essence.ends_with("urlencoded") => Encoding::Form,
        essence if essence.ends_with("json") => Encoding::default(),
        _ => Encoding::Text("text/plain".to_owned()),
    };
    Body {
        encoding,
        styles: styles(media.at("encoding")),
        ..Body::default()
    }
}

/// The form fields that an `encoding` object gives a style of their own.
fn styles(encodings: &Node) -> HashMap<String, Parameter> {
    let is_styled = |node: &Node| {
        ["style", "explode", "allowReserved"]
            .iter()
            .any(|key| node.get(key).is_some())
            || node
                .at("contentType")
                .text()
                .is_some_and(|media_type| media_type.contains("json"))
    };
    (encodings.entries())
        .filter(|(_, node)| is_styled(node))
        .map(|(name, node)| (name.to_owned(), styled(name, Location::Query, node)))
        .collect()
}

fn essence_of(media_type: &str) -> String {
    MediaType::parse(media_type).map_or_else(|| media_type.trim().to_owned(), |it| it.essence)
}

/// How a media type would be sent, and its rank: the lowest is chosen.
fn offer(endpoint: &Endpoint, media_type: &str, schema: &Node, is_swagger: bool) -> (u8, Encoding) {
    let view = View::new(endpoint.document, &[schema]);
    let types = view.types();
    let is_structured =
        types.contains(&"object") || types.contains(&"array") || view.choices().next().is_some();
    let essence = essence_of(media_type);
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
        _ if essence.starts_with("multipart/") => (8, Encoding::Multipart),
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
            is_closed: schema["additionalProperties"] == false,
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
    let mut fields: Vec<_> = std::mem::take(&mut merged.properties).into_iter().collect();
    for branch in branches {
        merged
            .required
            .retain(|name| branch.required.contains(name));
        merged.is_closed &= branch.is_closed;
        if branch.others.is_some() || branch.properties.is_empty() || fields.is_empty() {
            merged.others = Some(json!(true));
        }
        fields.extend(branch.properties);
    }
    merged.properties = merge_fields(fields);
    Some(merged)
}

fn add_fields(fields: Fields, is_expected: bool, body: &mut Body, inputs: &mut Vec<Input>) {
    for (name, schema) in fields.properties {
        let is_needed = fields.required.iter().any(|required| *required == *name);
        if is_needed && !is_expected {
            body.needed_if_sent.push(name.clone());
        }
        let target = Target::BodyField(name.clone());
        inputs.push(Input::new(&name, schema, is_needed && is_expected, target));
    }
    let mut others = json!({ "type": ["object", "null"], "additionalProperties": true, "description": "Further fields of the body." });
    match fields.others {
        Some(mut invited) => {
            if body.encoding == Encoding::Multipart {
                take_as_file(&mut invited);
            }
            others["additionalProperties"] = invited;
        }
        None if fields.is_closed => return,
        None => others[UNLISTED] = true.into(),
    }
    inputs.push(Input::new(
        "other_fields",
        others,
        false,
        Target::OtherBodyFields,
    ));
}

/// In a merge patch, `null` removes a field whatever its schema says.
fn allow_removal(schema: &mut Value) {
    let required = items(&schema["required"]).to_vec();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let fields: Vec<_> = match (keyword.as_str(), value) {
            ("anyOf", Value::Array(branches)) => {
                branches.iter_mut().for_each(allow_removal);
                continue;
            }
            ("properties", Value::Object(fields)) => (fields.iter_mut())
                .map(|(name, field)| (required.iter().any(|it| it == name), field))
                .collect(),
            ("additionalProperties", others) => vec![(false, others)],
            _ => continue,
        };
        for (is_required, field) in fields {
            allow_removal(field);
            if !is_required {
                allow_null(field);
            }
        }
    }
}

/// Offers a file for each multipart field that has no type, as OpenAPI 3.1 writes raw bytes. Gives
/// the names of the fields that do have one.
fn offer_files_for_untyped(fields: &mut Fields) -> HashSet<String> {
    let mut typed = HashSet::new();
    for (name, field) in &mut fields.properties {
        let single = if field.get("items").is_some() {
            &mut field["items"]
        } else {
            field
        };
        if ["type", "anyOf", "enum", UNLISTED]
            .iter()
            .any(|keyword| single.get(keyword).is_some())
        {
            typed.insert(name.clone());
        } else {
            single["anyOf"] = json!([file_schema(), {}]);
        }
    }
    typed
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
        Encoding::Multipart => json!({
            "type": "object",
            "description": r#"The form's fields by name. A file is {"content": "...", "filename": "a.txt"}, with "encoding": "base64" if it is not text; its field is usually named file."#,
        }),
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
        inputs.push(Input::new(
            name,
            schema,
            required,
            Target::BodyField(name.clone()),
        ));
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
