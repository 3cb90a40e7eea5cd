//! From the arguments that a model sent to the input that a handler takes.
//!
//! Well-formed arguments for a flat input are parsed once, straight into the type. Anything else
//! takes the careful path, which repairs what has only one reading and reports every other fault.

mod direct;
mod path;
mod repair;
mod report;
mod serde_only;
mod shape;

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use self::path::is_within;
use self::repair::Leeway;
use self::serde_only::{ReadError, Trials};
use self::shape::Shape;
use super::input::Input;
use super::names::{self, portable_parameter};
use super::schema::{self, MAX_ISSUES, OPEN_OBJECTS, Validator, note_real_name, portable};
use crate::error::{Cause, Error, Issue, Result};
use crate::protocol::parse_value;

/// The keywords that set no limit beyond the Rust type.
const TYPE_KEYWORDS: [&str; 9] = [
    "$schema",
    "type",
    "items",
    "properties",
    "required",
    "additionalProperties",
    "title",
    "description",
    "default",
];

/// Parameters whose real name no model API accepts, as (published, real).
type Renamed = Vec<(String, String)>;

/// What an entry takes: the schema that is enforced, and the form of it that the menu shows.
pub(crate) struct Contract {
    enforced: OnceLock<Value>,
    /// Makes the schema of an entry that keeps none until it is called.
    make: Box<dyn Fn() -> Value + Send + Sync>,
    pub is_portable: bool,
    /// Whether a call can change something, so that no argument of it may be dropped.
    pub writes: bool,
    /// Whether arguments are checked as they came, with no repair.
    pub is_exact: bool,
    is_derived: bool,
    description: String,
    /// The keys of an input that may be parsed directly.
    direct_keys: Option<Vec<String>>,
    /// Whether the schema has limits. garde may not enforce them, as under `#[garde(skip)]`.
    has_limits: bool,
    renamed: OnceLock<Renamed>,
    /// Compiled by the first call that needs it.
    validator: OnceLock<Result<Validator, String>>,
}

impl Contract {
    pub(crate) fn lazy(make: impl Fn() -> Value + Send + Sync + 'static) -> Self {
        Self {
            enforced: OnceLock::new(),
            make: Box::new(make),
            is_portable: false,
            writes: false,
            is_exact: false,
            is_derived: false,
            has_limits: false,
            description: String::new(),
            direct_keys: None,
            renamed: OnceLock::new(),
            validator: OnceLock::new(),
        }
    }

    pub(crate) fn written(schema: Value) -> Self {
        Self {
            enforced: schema.into(),
            ..Self::lazy(Value::default)
        }
    }

    pub(crate) fn derived<T: Input>() -> Self {
        Self::from_derived(schema::input_schema::<T>())
    }

    pub(crate) fn form<T: Input>() -> Self {
        Self::from_derived(schema::form_schema::<T>())
    }

    fn from_derived(mut schema: Value) -> Self {
        let description = schema
            .as_object_mut()
            .and_then(|root| root.shift_remove("description"));
        let description = description
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        let has_branches = schema::BRANCHES.iter().any(|it| schema.get(it).is_some());
        let mut contract = Self {
            is_portable: true,
            is_derived: true,
            has_limits: has_limits(&mut schema),
            description,
            ..Self::written(schema)
        };
        // In a nested input serde would take an array for a struct and skip unknown keys, and
        // garde checks a nested struct only if told to.
        // It would also round a long number for a decimal.
        let root = contract.shape();
        let has_decimal = root
            .keys()
            .map(|key| root.field(key))
            .any(|it| it.is_decimal() || it.item().is_decimal());
        if !has_branches
            && !has_decimal
            && contract.nested_field().is_none()
            && contract.renamed().is_empty()
        {
            contract.direct_keys = Some(contract.shape().keys().map(str::to_owned).collect());
        }
        contract
    }

    /// Puts a hand-written schema in place of the derived one.
    pub(crate) fn overridden(self, schema: Option<Value>) -> Self {
        match schema {
            Some(schema) => Self {
                description: self.description,
                ..Self::written(schema)
            },
            None => self,
        }
    }

    pub(crate) fn description(&self) -> &str {
        &self.description
    }

    fn enforced(&self) -> &Value {
        self.enforced.get_or_init(&self.make)
    }

    fn shape(&self) -> Shape<'_> {
        Shape::of(self.enforced())
    }

    /// The schema as the menu shows it, made anew each time.
    pub(crate) fn published(&self) -> Value {
        let schema = self
            .enforced
            .get()
            .map_or_else(|| Cow::Owned((self.make)()), Cow::Borrowed);
        // A root that is no object is left for `vet` to refuse.
        if !self.is_portable || schema["type"] != "object" {
            return schema.into_owned();
        }
        let mut schema = portable(&schema);
        rename_parameters(&mut schema);
        schema
    }

    /// The first field that is neither a scalar nor a list of scalars.
    pub(crate) fn nested_field(&self) -> Option<&str> {
        let root = self.shape();
        root.keys().find(|key| !root.field(key).is_flat())
    }

    /// The published schema, if it is one that clients can use.
    pub(crate) fn vet(&self) -> Result<Value, String> {
        let schema = self.published();
        if schema["type"] != "object" {
            return Err(
                "takes an input that is not an object; use a struct with named fields".into(),
            );
        }
        if !self.is_portable {
            (schema::check_schema(&schema).and_then(|()| Ok(self.validator()?)))
                .map_err(|fault| format!("has an invalid schema: {fault}"))?;
        }
        Ok(schema)
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.validator.get().is_some()
    }

    fn validator(&self) -> Result<&Validator, &str> {
        let compile = || {
            if self.is_derived {
                Validator::for_type(schema::without_recursion(self.enforced()))
            } else if self.is_portable {
                Validator::new(&schema::without_recursion(self.enforced()))
            } else {
                Validator::new(self.enforced())
            }
        };
        self.validator
            .get_or_init(compile)
            .as_ref()
            .map_err(String::as_str)
    }

    pub(crate) fn parse<T: Input>(&self, json: &str) -> Result<T> {
        self.parse_and_show(json, &|_| {})
    }

    /// `show` gets the valid arguments, unless the input was read from `json` just as it is.
    pub(crate) fn parse_and_show<T: Input>(
        &self,
        json: &str,
        show: &dyn Fn(&Map<String, Value>),
    ) -> Result<T> {
        if let Some(keys) = &self.direct_keys
            && let Some(input) = direct::parse::<T>(json, keys)
            && input.validate().is_ok()
            && (!self.has_limits || self.validator().is_ok_and(|it| it.is_valid_text(json)))
        {
            return Ok(input);
        }
        let mut input = None;
        let trials = Trials::new(
            |arguments| serde_path_to_error::deserialize::<_, T>(arguments).err(),
            json,
        );
        let checked = self.parse_carefully(json, trials, &mut |arguments| {
            let parsed: T = serde_path_to_error::deserialize(arguments)?;
            let report = parsed.validate().err();
            input = Some(parsed);
            Ok(report)
        })?;
        checked.as_object().map(show);
        input.ok_or_else(|| Error::unexpected("valid arguments gave no input"))
    }

    pub(crate) fn parse_untyped(&self, json: &str) -> Result<Map<String, Value>> {
        let (arguments, issues) = self.check(self.read(json)?, json)?;
        self.verdict(issues)?;
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => Ok(Map::new()),
        }
    }

    /// Not generic, so that it is compiled once rather than for each tool.
    fn parse_carefully(
        &self,
        json: &str,
        mut trials: Trials,
        read: &mut ReadInput<'_>,
    ) -> Result<Value> {
        let (mut arguments, mut issues) = self.check(self.read(json)?, json)?;
        let root = self.shape();
        if !issues.is_empty() {
            let mut sent = self.read(json)?;
            if trials.resolve_aliases(&mut sent, &mut arguments, &root) {
                (arguments, issues) = self.check(sent, json)?;
            }
            trials.explain_repeats(&mut issues);
        }
        let mut outcome = read(&arguments);
        // Rules that only garde knows should be reported too, and garde needs a whole input.
        if outcome.is_err() && !issues.is_empty() {
            report::stand_in_for_bad_fields(&mut arguments, &root, &issues);
            outcome = read(&arguments);
        }
        match outcome {
            Ok(Some(report)) => report::add_report(&report, &root, &mut issues),
            Err(error) if issues.is_empty() => {
                issues.push(trials.explain(&error, &arguments, &root))
            }
            Ok(None) | Err(_) => {}
        }
        self.verdict(issues).map(|()| arguments)
    }

    /// The arguments as an object, under their real names.
    fn read(&self, json: &str) -> Result<Value> {
        let mut arguments = match json.trim() {
            "" | "null" => Map::new().into(),
            json => parse_value(json).map_err(|error| Error(Cause::BadJson(error)))?,
        };
        let Value::Object(fields) = &mut arguments else {
            return Err(Error::invalid("", "the arguments must be a JSON object"));
        };
        for (published, real) in self.renamed() {
            // With both spellings sent, the published one is left to be refused as unknown.
            if !fields.contains_key(real)
                && let Some(value) = fields.shift_remove(published)
            {
                fields.insert(real.clone(), value);
            }
        }
        Ok(arguments)
    }

    /// The repaired arguments, and all that the schema finds wrong with them.
    fn check(&self, mut arguments: Value, json: &str) -> Result<(Value, Vec<Issue>)> {
        let validator = self
            .validator()
            .map_err(|fault| format!("invalid schema: {fault}"))?;
        let open = self.enforced()[OPEN_OBJECTS].as_str();
        let leeway = Leeway {
            is_exact: self.is_exact,
            is_for_a_type: self.is_derived,
            only_reads: !self.writes,
            has_open_objects: open.is_some(),
            // Among open objects a value can be valid in a branch that does not name its key.
            is_valid: open.is_some() && validator.is_valid(&arguments),
            unknown_key_hint: open.unwrap_or_default(),
        };
        let mut issues = match &mut arguments {
            Value::Object(fields) => repair::repair_arguments(fields, json, &self.shape(), leeway),
            _ => Vec::new(),
        };
        // A field that the repair has refused and removed would also be reported as missing.
        let mut more = validator.issues(&arguments);
        more.retain(|issue| issues.iter().all(|known| known.path != issue.path));
        issues.extend(more);
        Ok((arguments, issues))
    }

    fn renamed(&self) -> &Renamed {
        self.renamed.get_or_init(|| {
            if self.is_portable
                && self
                    .shape()
                    .keys()
                    .any(|key| portable_parameter(key) != key)
            {
                rename_parameters(&mut portable(self.enforced()))
            } else {
                Vec::new()
            }
        })
    }

    fn verdict(&self, mut issues: Vec<Issue>) -> Result<()> {
        if issues.is_empty() {
            return Ok(());
        }
        issues.truncate(MAX_ISSUES);
        for (published, real) in self.renamed() {
            for issue in issues
                .iter_mut()
                .filter(|issue| is_within(&issue.path, real))
            {
                issue.path.replace_range(..real.len(), published);
            }
        }
        Err(Error::from_issues(issues))
    }
}

/// Reads arguments as the input type, and gives garde's report if it has one.
type ReadInput<'a> = dyn FnMut(&Value) -> Result<Option<garde::Report>, ReadError> + 'a;

fn has_limits(schema: &mut Value) -> bool {
    let Some(keywords) = schema.as_object_mut() else {
        return false;
    };
    let mut has_some = keywords
        .keys()
        .any(|it| !TYPE_KEYWORDS.contains(&it.as_str()));
    schema::for_each_child(keywords, |child| has_some |= has_limits(child));
    has_some
}

fn rename_parameters(schema: &mut Value) -> Renamed {
    let mut renamed = Vec::new();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return renamed;
    };
    let real_names: Vec<_> = properties.keys().cloned().collect();
    let parameters: Vec<_> = real_names.iter().map(|name| (name.as_str(), "")).collect();
    for (free, real) in names::rename_parameters(&parameters)
        .into_iter()
        .zip(real_names)
    {
        if let Some(published) = free
            && let Some(mut property) = properties.shift_remove(&real)
        {
            note_real_name(&mut property, &real);
            properties.insert(published.clone(), property);
            renamed.push((published, real));
        }
    }
    for name in schema
        .get_mut("required")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        if let Some((published, _)) = renamed.iter().find(|(_, real)| name == real) {
            *name = published.as_str().into();
        }
    }
    renamed
}
