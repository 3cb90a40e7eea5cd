//! The schema and the style of one parameter or form field.

use serde_json::Value;

use super::endpoint::Declared;
use super::node::Node;
use super::schema::Converter;
use crate::sources::api::upstream::style::{Location, Parameter, Style};

pub(super) fn described<'d>(converter: &mut Converter<'d>, declared: &Declared<'d>) -> Value {
    let mut schema = converter.argument(declared.schema());
    converter.describe(&mut schema, declared.node, declared.schema());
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
