//! What scripts and commands share: how one is described, and the tool that is made from that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::output::Page;
use super::run::{Invocation, Runner};
use crate::child::program::Program;
use crate::sources::values::{Timeout, one_or_many, scopes};
use crate::sources::{DryRun, Input, Offer, Problem, confirm};
use crate::{Annotations, Context, RawTool, Reply, Result};

pub(super) type Arguments = Map<String, Value>;

/// A script's header, or a command's table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    description: String,
    /// Only a command has this.
    pub(super) run: Option<Vec<super::template::Written>>,
    #[serde(default)]
    pub(super) inputs: BTreeMap<String, Input>,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    additive: bool,
    #[serde(default)]
    confirm: bool,
    #[serde(default)]
    long_running: bool,
    timeout: Option<Timeout>,
    #[serde(default, deserialize_with = "scopes")]
    scopes: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub(super) env: Vec<String>,
    cwd: Option<PathBuf>,
    /// Those that count as success, beside 0.
    #[serde(default)]
    exit_codes: Vec<i32>,
}

impl Definition {
    /// The program `name`, which the key `key` gave. Relative paths start from `home`.
    pub(super) fn program(&self, name: &str, key: &str, home: &Path) -> Result<Program, Problem> {
        let folder = home.join(self.cwd.as_deref().unwrap_or(Path::new("")));
        let mut program =
            Program::find(name, home, &folder).map_err(|why| Problem::at(key, why))?;
        program
            .pass(&self.env)
            .map_err(|why| Problem::at("env", why))?;
        Ok(program)
    }

    /// `prepare` turns the arguments, with their defaults, into what is run.
    pub(super) fn offer(
        &self,
        name: &str,
        runner: &Arc<Runner>,
        prepare: impl Fn(&Arguments) -> Result<Invocation> + Send + Sync + 'static,
    ) -> Result<Offer, Problem> {
        if self.description.trim().is_empty() {
            return Err(Problem::at(
                "description",
                "say what the tool does, for the model to read",
            ));
        }
        let mut schema = self.schema()?;
        let offset = if self.inputs.contains_key("offset") {
            "output_offset"
        } else {
            "offset"
        };
        schema["properties"][offset] = json!({ "type": "integer", "minimum": 0, "description": "For a later page of long output, as the page before says." });
        let confirmation = self.confirm.then(|| confirm::add_argument(&mut schema));

        let defaults: Vec<_> = self
            .inputs
            .iter()
            .map(|(name, input)| (name.clone(), input.default.clone()))
            .collect();
        let own_arguments = move |given: &Arguments| -> Arguments {
            let value = |(name, default): &(String, Option<Value>)| {
                Some((name.clone(), given.get(name).or(default.as_ref())?.clone()))
            };
            defaults.iter().filter_map(value).collect()
        };
        let shared = Arc::new((own_arguments, prepare));
        let (asking, runner, tool_name, is_read_only) = (
            shared.clone(),
            runner.clone(),
            name.to_owned(),
            self.read_only,
        );
        let exit_codes = self.exit_codes.clone();
        let handler = async move |given: Arguments, context: &Context| {
            let arguments = shared.0(&given);
            let invocation = shared.1(&arguments)?;
            if context.state::<DryRun>().is_ok() {
                return Ok(Reply::text(invocation.describe()));
            }
            let page = Page {
                tool: &tool_name,
                arguments: &arguments,
                argument: offset,
                offset: given.get(offset).and_then(Value::as_u64).unwrap_or(0) as usize,
                is_read_only,
            };
            runner.call(invocation, &exit_codes, page, context).await
        };
        let effect = match (self.read_only, self.additive && !self.confirm) {
            (true, _) => Annotations::READ_ONLY,
            (false, true) => Annotations::ADDITIVE,
            (false, false) => Annotations::DESTRUCTIVE,
        };
        let mut tool = RawTool::new(name, &self.description, schema, handler)
            .portable()
            .annotations(effect.open_world(true))
            .scopes(&self.scopes)
            .long_running(self.long_running);
        if let Some(Timeout(timeout)) = self.timeout {
            tool = tool.timeout(timeout);
        }
        if let Some(argument) = confirmation {
            tool = tool.asking(move |given, questions| {
                // A later page of a write's output runs nothing.
                if !is_read_only && given.get(offset).and_then(Value::as_u64) > Some(0) {
                    return Ok(());
                }
                confirm::ask(&argument, given, questions, || {
                    Ok(format!(
                        "Run this?\n\n{}",
                        asking.1(&asking.0(given))?.describe()
                    ))
                })
            });
        }
        Ok(Offer::from(tool).with_dry_run())
    }

    fn schema(&self) -> Result<Value, Problem> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, input) in &self.inputs {
            let under = |problem: Problem| problem.under(&["inputs", name]);
            if input.place.is_some() || input.name.is_some() {
                return Err(under(Problem::at(
                    if input.place.is_some() { "in" } else { "name" },
                    "only an API's input has this key",
                )));
            }
            properties.insert(name.clone(), input.schema().map_err(under)?);
            required.extend((!input.kind().2).then_some(name));
        }
        Ok(
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        )
    }
}

/// A value as a program gets it in an argument or a variable.
pub(super) fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Linux takes at most 128 KiB in one argument or variable.
const MAX_VALUE_BYTES: usize = 100_000;

/// Why the system could not pass `text` on whole, if it could not.
pub(super) fn unpassable(text: &str) -> Option<String> {
    if text.contains('\0') {
        return Some("cannot hold a NUL character".into());
    }
    (text.len() > MAX_VALUE_BYTES).then(|| format!("can have at most {MAX_VALUE_BYTES} bytes"))
}
