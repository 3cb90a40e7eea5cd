//! An operation's arguments: the schema that a caller sees, and the request that they make.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Request;
use super::body::{Body, Encoding};
use super::input::{Input, Target, on_the_wire};
use super::shape::Selection;
use super::upstream::style::{self, Location, Parameter, Style};
use crate::extend::names::{portable_parameter, rename_parameters};
use crate::extend::schema::{OPEN_OBJECTS, note_real_name};
use crate::sources::Heading;

/// What a description or the mapping file says of an operation.
#[derive(Debug, Clone, Default)]
pub(super) struct Draft {
    pub inputs: Vec<Input>,
    pub body: Option<Body>,
    pub accept: Option<String>,
    pub response_headers: Arc<[String]>,
    /// Whether objects take keys that they do not name, as in any OpenAPI description.
    pub has_open_objects: bool,
}

/// What turns a call's arguments into a request.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    draft: Draft,
    writes: bool,
}

/// The body that the arguments of one call add up to.
#[derive(Default)]
struct GivenBody {
    fields: Map<String, Value>,
    whole: Option<Value>,
    is_given: bool,
}

impl Plan {
    /// Adds the arguments that every wrapped operation has, and gives each a name of its own.
    pub fn new(mut draft: Draft, heading: &Heading, confirm: bool) -> Self {
        let inputs = &mut draft.inputs;
        if confirm {
            let schema =
                json!({ "type": "boolean", "description": "Must be true. Ask the user first." });
            inputs.push(Input::new("confirm", schema, true, Target::Confirmation));
        }
        let schema = json!({
            "type": ["array", "null"],
            "items": { "type": "string" },
            "maxItems": 100,
            "description": "Return only these fields of the response: up to 100 dotted paths such as items.id.",
        });
        inputs.push(Input::new(
            "response_fields",
            schema,
            false,
            Target::Selection,
        ));
        inputs.sort_by_key(Input::is_unlisted);
        // On a write, a plain `offset` could be taken for a limit on what the write touches.
        let is_free = heading.read_only
            && inputs
                .iter()
                .all(|it| portable_parameter(&it.name) != "offset");
        let schema = json!({
            "type": ["integer", "null"],
            "minimum": 0,
            "description": "Continues a result that was cut; its note gives the value.",
        });
        let name = if is_free { "offset" } else { "response_offset" };
        inputs.push(Input::new(name, schema, false, Target::Offset));
        name_apart(inputs);
        Self {
            draft,
            writes: !heading.read_only,
        }
    }

    /// Roughly the size of the schema, before it is made portable.
    pub fn schema_bytes(&self) -> usize {
        (self.draft.inputs.iter())
            .map(|input| input.name.len() + input.schema.to_string().len() + 4)
            .sum()
    }

    pub fn into_schema(self) -> Value {
        let inputs = self.draft.inputs;
        let required = inputs.iter().filter(|input| input.required);
        let required: Vec<_> = required.map(|input| input.name.clone()).collect();
        let mut schema =
            json!({ "type": "object", "properties": {}, "additionalProperties": false });
        if self.draft.has_open_objects {
            let others = inputs
                .iter()
                .find(|it| matches!(it.target, Target::OtherBodyFields));
            let hint = others.map(|it| {
                format!(
                    " (to send it in the body as it is, put it in the object `{}`)",
                    it.name
                )
            });
            schema[OPEN_OBJECTS] = hint.unwrap_or_default().into();
        }
        schema["properties"] = (inputs.into_iter())
            .map(|input| (input.name, input.schema))
            .collect();
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }

    /// Puts `arguments`, which the schema has accepted, into `request`.
    pub fn fill(&self, request: &mut Request, arguments: &Map<String, Value>) -> Selection {
        let mut selection = Selection {
            is_write: self.writes,
            declared_headers: self.draft.response_headers.clone(),
            ..Selection::default()
        };
        let mut body = GivenBody::default();
        if let Some(accept) = &self.draft.accept {
            request.set(
                "",
                &Parameter::new("Accept", Location::Header),
                &json!(accept),
            );
        }
        for input in &self.draft.inputs {
            let name = &input.name;
            match input.target {
                Target::Selection => selection.fields_argument = Some(name.clone()),
                Target::Offset => selection.offset_argument = Some(name.clone()),
                _ => {}
            }
            let value = match arguments.get(name).or(input.default.as_ref()) {
                None => continue,
                Some(value) if input.fields.is_empty() => Cow::Borrowed(value),
                Some(value) => Cow::Owned(on_the_wire(value, &input.fields)),
            };
            match &input.target {
                Target::Parameter(parameter) => {
                    self.set_parameter(request, input, parameter, &value)
                }
                Target::WholeQuery(form) => self.set_query(request, input, form, &value),
                Target::BodyField(field) => {
                    drop(body.fields.insert(field.clone(), value.into_owned()))
                }
                Target::OtherBodyFields => self.add_other_fields(request, name, &value, &mut body),
                Target::WholeBody => body.whole = Some(value.into_owned()),
                Target::Confirmation if *value == true => {}
                Target::Confirmation => {
                    request.reject(name, "must be true; ask the user before you confirm")
                }
                Target::Selection => {
                    let paths = value.as_array().into_iter().flatten();
                    selection.paths = paths.filter_map(Value::as_str).map(str::to_owned).collect();
                }
                Target::Offset => selection.offset = value.as_f64().unwrap_or(0.0) as usize,
            }
        }
        self.set_body(request, body);
        selection
    }

    /// A blank value can disappear from the URL, and a lost filter would make the request affect
    /// more records. So only a read may have one.
    fn set_parameter(
        &self,
        request: &mut Request,
        input: &Input,
        parameter: &Parameter,
        value: &Value,
    ) {
        let is_blank = parameter.style != Style::Json && is_blank(value);
        let has_blank = parameter.style != Style::Json && has_blank(value);
        let is_gone =
            is_blank || (parameter.loses(value) && parameter.encoded_pairs(value).is_empty());
        if (is_gone && input.required) || (has_blank && self.writes) {
            return request.reject(&input.name, unspellable(input, parameter.location.word()));
        }
        request.set(&input.name, parameter, value);
    }

    fn set_query(&self, request: &mut Request, input: &Input, form: &Body, value: &Value) {
        let payload = match form.encode(value) {
            Ok(payload) => payload,
            Err((field, message)) => {
                return request.reject(&input.name, format!("{field} {message}").trim());
            }
        };
        let text = String::from_utf8_lossy(&payload.bytes);
        let is_widened = form.encoding == Encoding::Form && self.writes && has_blank(value);
        if is_widened || (text.is_empty() && (input.required || self.writes)) {
            request.reject(&input.name, unspellable(input, "query"));
        } else if form.encoding == Encoding::Form {
            request.push_query(text.into_owned());
        } else {
            request.push_query(style::component(&text));
        }
    }

    fn add_other_fields(
        &self,
        request: &mut Request,
        argument: &str,
        others: &Value,
        body: &mut GivenBody,
    ) {
        body.is_given |= others.is_object();
        for (key, value) in others.as_object().into_iter().flatten() {
            match self.carrier_of(key) {
                Some(own) if !own.is_unlisted() || body.fields.contains_key(key) => {
                    request.reject(
                        argument,
                        format!("give `{key}` as the argument `{}`", own.name),
                    );
                }
                _ => drop(body.fields.insert(key.clone(), value.clone())),
            }
        }
    }

    fn set_body(&self, request: &mut Request, given: GivenBody) {
        let Some(body) = &self.draft.body else {
            return;
        };
        let GivenBody {
            fields,
            whole,
            is_given,
        } = given;
        if whole.is_none() && fields.is_empty() && !is_given && !body.sent_when_empty {
            return;
        }
        let argument_for = |field: &str| {
            self.carrier_of(field)
                .map_or(field, |it| &it.name)
                .to_owned()
        };
        for missing in (body.needed_if_sent.iter()).filter(|field| !fields.contains_key(*field)) {
            request.reject(
                &argument_for(missing),
                "is required once any field of the body is given",
            );
        }
        match body.encode(&whole.unwrap_or(Value::Object(fields))) {
            Ok(payload) => request.set_body("", Ok(payload)),
            Err((field, message)) => request.reject(&argument_for(&field), message),
        }
    }

    /// The argument that carries the body's `field`.
    fn carrier_of(&self, field: &str) -> Option<&Input> {
        self.draft.inputs.iter().find(|input| match &input.target {
            Target::BodyField(name) => name == field,
            target => matches!(target, Target::WholeBody),
        })
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

/// Whether `value` is or holds something that a URL can write only as an empty text, or not at all.
fn has_blank(value: &Value) -> bool {
    let (items, fields) = (
        value.as_array().into_iter().flatten(),
        value.as_object().into_iter().flat_map(Map::values),
    );
    is_blank(value) || items.chain(fields).any(has_blank)
}

fn unspellable(input: &Input, place: &str) -> String {
    let remedy = if input.required {
        ""
    } else {
        ", or leave it out"
    };
    format!(
        "goes into the {place}, where null or an empty list or object would vanish; give a value{remedy}"
    )
}

/// Gives each input a unique name that model APIs accept.
fn name_apart(inputs: &mut [Input]) {
    let place = |input: &Input| match &input.target {
        Target::Parameter(parameter) => parameter.location.word(),
        Target::Confirmation | Target::Selection | Target::Offset => "tool",
        _ => "body",
    };
    let names: Vec<_> = inputs
        .iter()
        .map(|it| (it.name.as_str(), place(it)))
        .collect();
    let new_names = rename_parameters(&names);
    for (input, new_name) in inputs.iter_mut().zip(new_names) {
        let Some(new_name) = new_name else { continue };
        if matches!(input.target, Target::Parameter(_) | Target::BodyField(_)) {
            note_real_name(&mut input.schema, &input.name);
        }
        input.name = new_name;
    }
}
