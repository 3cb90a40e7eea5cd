//! A command's argument list, with `{name}` for the value of an input.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::tool::{Arguments, text_of, unpassable};
use crate::child::program::Program;
use crate::sources::{Input, Problem, words};
use crate::{Error, Result};

/// Other braces are plain text, as in `{}` for find, and so is `{{name}}` with one pair less.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(\{[A-Za-z_][\w-]*\??\})\}|\{([A-Za-z_][\w-]*)(\?)?\}")
        .expect("the pattern is valid")
});
/// Systems refuse a command of more than about twice this.
const MAX_COMMAND_BYTES: usize = 500_000;

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "an argument in quotes, or a list of arguments that stay or go together"
)]
pub(super) enum Written {
    One(String),
    Together(Vec<String>),
}

enum Piece {
    Text(String),
    Input(String),
    /// `{name?}` gives no text, and keeps its group only if the input is true.
    Switch(String),
}

type Argument = Vec<Piece>;

/// Each group is there once, not at all if its input is absent, or once for each item of a list.
pub(super) struct Template(Vec<Vec<Argument>>);

impl Template {
    pub(super) fn new(
        written: &[Written],
        inputs: &BTreeMap<String, Input>,
    ) -> Result<Self, Problem> {
        let group = |written: &Written| match written {
            Written::One(argument) => vec![split(argument)],
            Written::Together(arguments) => arguments.iter().map(|it| split(it)).collect(),
        };
        let template = Self(written.iter().map(group).collect());
        for group in &template.0 {
            if let Some(name) = inputs_of(group).find(|name| !inputs.contains_key(*name)) {
                let hint = words::suggestion(name, inputs.keys().map(String::as_str));
                return Err(Problem::at(
                    "run",
                    format!(
                        "no input is named `{name}`{hint}. For plain braces write {{{{{name}}}}}"
                    ),
                ));
            }
            let misused = group.iter().flatten().find_map(|piece| match piece {
                Piece::Switch(name)
                    if inputs[name]
                        .schema()
                        .is_ok_and(|it| it["type"] != "boolean") =>
                {
                    Some(name)
                }
                _ => None,
            });
            if let Some(name) = misused {
                return Err(Problem::at(
                    "run",
                    format!("{{{name}?}} needs a boolean input"),
                ));
            }
            let mut lists = inputs_of(group).filter(|name| inputs[*name].kind().1);
            if lists
                .next()
                .is_some_and(|first| lists.any(|other| other != first))
            {
                return Err(Problem::at("run", "one argument cannot hold two lists"));
            }
        }
        match inputs.keys().find(|name| {
            !template
                .0
                .iter()
                .flat_map(|it| inputs_of(it))
                .any(|it| it == *name)
        }) {
            Some(name) => Err(Problem::at(
                name,
                format!("`run` never uses it; write {{{name}}} there"),
            )
            .under(&["inputs"])),
            None => Ok(template),
        }
    }

    /// The arguments that hold no input.
    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flatten()
            .filter_map(|argument| literal(argument))
    }

    /// A value inside the text after `sh -c` would be code.
    pub(super) fn refuse_code(&self, program: &Program) -> Result<(), Problem> {
        let is_code_flag = |flag: &str| match program.kind() {
            "sh" | "bash" | "dash" | "zsh" | "ksh" | "python" => {
                flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c')
            }
            "node" | "ruby" | "perl" => matches!(flag, "-e" | "--eval"),
            _ => false,
        };
        let arguments: Vec<_> = self.0.iter().flatten().collect();
        let code = arguments
            .iter()
            .skip_while(|it| !literal(it).is_some_and(is_code_flag))
            .nth(1);
        match code.and_then(|code| inputs_of(std::slice::from_ref(code)).next()) {
            Some(name) => Err(Problem::at(
                "run",
                format!(
                    r#"{{{name}}} would be run as code. Pass it as an argument after the code, as in ["sh", "-c", 'wc "$1"', "sh", "{{{name}}}"], or write a script"#
                ),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn fill(&self, arguments: &Arguments) -> Result<Vec<String>> {
        let (mut filled, mut bytes, mut takes_options) = (Vec::new(), 0, true);
        for group in &self.0 {
            let is_off = |piece: &Piece| match piece {
                Piece::Input(name) => arguments.get(name).is_none_or(Value::is_null),
                Piece::Switch(name) => arguments.get(name) != Some(&Value::Bool(true)),
                Piece::Text(_) => false,
            };
            if group.iter().flatten().any(is_off) {
                continue;
            }
            let times = inputs_of(group)
                .find_map(|name| arguments[name].as_array())
                .map_or(1, Vec::len);
            for (index, argument) in
                (0..times).flat_map(|index| group.iter().map(move |it| (index, it)))
            {
                takes_options &= literal(argument) != Some("--");
                let text = fill_one(argument, takes_options, |name| {
                    arguments[name].get(index).unwrap_or(&arguments[name])
                })?;
                bytes += text.len() + 9;
                if bytes > MAX_COMMAND_BYTES {
                    return Err(Error::invalid(
                        "",
                        format!(
                            "the command would have over {MAX_COMMAND_BYTES} bytes; give fewer values"
                        ),
                    ));
                }
                filled.push(text);
            }
        }
        Ok(filled)
    }
}

fn fill_one<'a>(
    argument: &Argument,
    takes_options: bool,
    value: impl Fn(&str) -> &'a Value,
) -> Result<String> {
    let mut text = String::new();
    for piece in argument {
        match piece {
            Piece::Text(plain) => text += plain,
            Piece::Switch(_) => {}
            Piece::Input(name) => {
                let (is_number, value) = (value(name).is_number(), text_of(value(name)));
                if takes_options && text.is_empty() && value.starts_with('-') {
                    if is_number {
                        return Err(Error::invalid(
                            name,
                            "must not be negative, since the program would read it as an option",
                        ));
                    }
                    return Err(Error::invalid(
                        name,
                        "must not start with `-`, which the program would read as an option; put ./ before a path",
                    ));
                }
                text += &value;
                if let Some(fault) = unpassable(&text) {
                    return Err(Error::invalid(name, fault));
                }
            }
        }
    }
    match argument.first() {
        // An empty value lets what follows it start the argument.
        Some(Piece::Input(name)) if takes_options && text.starts_with('-') => {
            Err(Error::invalid(name, "must not be empty"))
        }
        _ => Ok(text),
    }
}

fn split(argument: &str) -> Argument {
    let (mut pieces, mut text, mut end) = (Vec::new(), String::new(), 0);
    for found in PLACEHOLDER.captures_iter(argument) {
        let whole = found.get_match();
        text += &argument[end..whole.start()];
        end = whole.end();
        match found.get(2) {
            Some(name) => {
                pieces.extend((!text.is_empty()).then(|| Piece::Text(std::mem::take(&mut text))));
                let piece = if found.get(3).is_some() {
                    Piece::Switch
                } else {
                    Piece::Input
                };
                pieces.push(piece(name.as_str().to_owned()));
            }
            None => text += &found[1],
        }
    }
    pieces.push(Piece::Text(text + &argument[end..]));
    pieces
}

fn literal(argument: &Argument) -> Option<&str> {
    match &argument[..] {
        [Piece::Text(text)] => Some(text),
        _ => None,
    }
}

fn inputs_of(group: &[Argument]) -> impl Iterator<Item = &str> {
    group.iter().flatten().filter_map(|piece| match piece {
        Piece::Input(name) | Piece::Switch(name) => Some(name.as_str()),
        Piece::Text(_) => None,
    })
}
