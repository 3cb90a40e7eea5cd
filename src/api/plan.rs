//! An operation's arguments: the schema that a caller sees, and where each one goes.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::Request;
use super::body::Body;
use super::shape::Selection;
use super::upstream::style::{Location, Parameter};
use crate::tool::schema::portable_name;

/// Where an argument goes.
#[derive(Debug, Clone)]
pub(super) enum Target {
    Parameter(Parameter),
    /// OpenAPI 3.2's `querystring`: an object whose fields are the query.
    WholeQuery,
    BodyField(String),
    /// An object of body fields that the API takes beyond the named ones.
    OtherBodyFields,
    WholeBody,
    Confirmation,
    Selection,
}

/// One input of an operation, under the name that the API gives it.
#[derive(Debug, Clone)]
pub(super) struct Input {
    pub name: String,
    pub schema: Value,
    pub required: bool,
    pub target: Target,
}

/// What turns a call's arguments into a request.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    inputs: Vec<Input>,
    body: Option<Body>,
    accept: Option<String>,
    sends_defaults: bool,
}

impl Plan {
    /// Adds the arguments that every wrapped operation has, and gives each a name of its own.
    pub fn new(
        mut inputs: Vec<Input>,
        body: Option<Body>,
        accept: Option<String>,
        confirm: bool,
    ) -> Self {
        if confirm {
            inputs.push(Input {
                name: "confirm".to_owned(),
                schema: json!({ "type": "boolean", "description": "Must be true. Ask the user first." }),
                required: true,
                target: Target::Confirmation,
            });
        }
        inputs.push(Input {
            name: "response_fields".to_owned(),
            schema: json!({
                "type": "array",
                "items": { "type": "string" },
                "maxItems": 100,
                "description": "Return only these fields of the response, as dotted paths such as items.id.",
            }),
            required: false,
            target: Target::Selection,
        });
        name_apart(&mut inputs);
        Self {
            inputs,
            body,
            accept,
            sends_defaults: false,
        }
    }

    /// Sends an argument's `default` when it is left out. A description's defaults are the API's
    /// own, and sending one in a PATCH would overwrite the stored value.
    pub fn sending_defaults(self) -> Self {
        Self {
            sends_defaults: true,
            ..self
        }
    }

    pub fn into_schema(self) -> Value {
        let required = self.inputs.iter().filter(|input| input.required);
        let required: Vec<_> = required.map(|input| input.name.clone()).collect();
        let mut schema =
            json!({ "type": "object", "properties": {}, "additionalProperties": false });
        schema["properties"] = self
            .inputs
            .into_iter()
            .map(|input| (input.name, input.schema))
            .collect();
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }

    /// Puts `arguments`, which the schema has accepted, into `request`.
    pub fn fill<'a>(
        &'a self,
        request: &mut Request,
        arguments: &'a Map<String, Value>,
    ) -> Selection<'a> {
        let mut selection = Selection::default();
        let (mut fields, mut whole) = (Map::new(), None);
        if let Some(accept) = &self.accept {
            request.set(
                "",
                &Parameter::new("Accept", Location::Header),
                &json!(accept),
            );
        }
        for Input {
            name,
            target,
            schema,
            ..
        } in &self.inputs
        {
            if matches!(target, Target::Selection) {
                selection.argument = Some(name);
            }
            let default = schema.get("default").filter(|_| self.sends_defaults);
            let Some(value) = arguments.get(name).or(default) else {
                continue;
            };
            let members = value.as_object().into_iter().flatten();
            match target {
                Target::Parameter(parameter) => request.set(name, parameter, value),
                Target::WholeQuery => {
                    members.for_each(|(key, item)| {
                        request.set(name, &Parameter::new(key, Location::Query), item)
                    });
                }
                Target::BodyField(field) => drop(fields.insert(field.clone(), value.clone())),
                Target::OtherBodyFields => {
                    for (key, item) in members {
                        match self.argument_for(key) {
                            Some(own) => request
                                .reject(name, format!("give `{key}` as the argument `{own}`")),
                            None => drop(fields.insert(key.clone(), item.clone())),
                        }
                    }
                }
                Target::WholeBody => whole = Some(value),
                Target::Confirmation if *value == true => {}
                Target::Confirmation => {
                    request.reject(name, "must be true; ask the user before you confirm")
                }
                Target::Selection => {
                    selection.paths.extend(
                        value
                            .as_array()
                            .into_iter()
                            .flatten()
                            .filter_map(Value::as_str),
                    );
                }
            }
        }
        if let Some(body) = &self.body {
            self.fill_body(request, body, fields, whole);
        }
        selection
    }

    fn fill_body(
        &self,
        request: &mut Request,
        body: &Body,
        fields: Map<String, Value>,
        whole: Option<&Value>,
    ) {
        if whole.is_none() && fields.is_empty() && !body.sent_when_empty {
            return;
        }
        for missing in body
            .needed_if_sent
            .iter()
            .filter(|field| !fields.contains_key(*field))
        {
            request.reject(
                self.argument_for(missing).unwrap_or(missing),
                "is required once any field of the body is given",
            );
        }
        match body.encode(whole.unwrap_or(&Value::Object(fields))) {
            Ok(payload) => request.set_body("", Ok(payload)),
            Err((field, message)) => {
                request.reject(self.argument_for(&field).unwrap_or_default(), message)
            }
        }
    }

    /// The argument that carries the body's `field`.
    fn argument_for(&self, field: &str) -> Option<&str> {
        let carries = |input: &&Input| match &input.target {
            Target::BodyField(name) => name == field,
            target => matches!(target, Target::WholeBody),
        };
        self.inputs.iter().find(carries).map(|input| &*input.name)
    }
}

/// Makes the names portable and unique. A name that is fine as it is goes to its first holder, so
/// `id` stays the path's, and the body's becomes `body_id`.
fn name_apart(inputs: &mut [Input]) {
    let mut taken = HashSet::new();
    let keeps: Vec<_> = inputs
        .iter()
        .map(|input| portable_name(&input.name) == input.name && taken.insert(input.name.clone()))
        .collect();
    for (input, _) in inputs.iter_mut().zip(keeps).filter(|(_, keeps)| !keeps) {
        let place = match &input.target {
            Target::Parameter(parameter) => parameter.location.word(),
            Target::Confirmation | Target::Selection => "tool",
            _ => "body",
        };
        let plain = portable_name(&input.name);
        let placed = portable_name(&format!("{place}_{plain}"));
        let numbered = (taken.len()..).map(|number| format!("{placed:.56}_{number}"));
        let mut candidates = [plain, placed.clone()].into_iter().chain(numbered);
        input.name = candidates
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default();
    }
}
