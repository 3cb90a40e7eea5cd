//! Changes to one entry of a config file, leaving the rest of its text as it is.

use std::fmt;

use super::{json, toml};

#[derive(PartialEq)]
pub(super) enum Setting {
    Text(String),
    List(Vec<String>),
}

impl<T: Into<String>> From<T> for Setting {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

/// Gives the key at `path` a value, or removes it.
pub(super) struct Edit {
    path: Vec<String>,
    value: Option<Setting>,
}

impl Edit {
    pub(super) fn new(path: &[&str], value: Option<Setting>) -> Self {
        let path = path.iter().map(ToString::to_string).collect();
        Self { path, value }
    }
}

/// Never shows what was there before, which may be a secret.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.join(".");
        match &self.value {
            Some(Setting::Text(text)) => write!(f, "set {path} = {text:?}"),
            Some(Setting::List(items)) => write!(f, "set {path} = {items:?}"),
            None => write!(f, "removed {path}"),
        }
    }
}

/// A parsed config file, which prints as the text that it came from.
pub(super) trait Document: fmt::Display {
    /// The keys of the table at `path`, each with its value if that is text.
    fn members(&self, path: &[&str]) -> Vec<(String, Option<String>)>;

    /// Sets or removes `key` in the table at `parents`, and tells whether that changed anything.
    fn put(&mut self, parents: &[&str], key: &str, value: Option<&Setting>)
    -> Result<bool, String>;
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Toml,
}

impl Format {
    pub(super) fn parse(self, text: &str) -> Result<Box<dyn Document>, String> {
        let body = text.trim_start_matches('\u{feff}');
        Ok(match self {
            Self::Json => Box::new(json::Config::parse(body)?),
            Self::Toml => Box::new(toml::Config::parse(body)?),
        })
    }
}

/// The text after making `edits` to the table at `entry`, and the edits that changed something.
pub(super) fn apply<'a>(
    format: Format,
    text: &str,
    entry: [&str; 2],
    edits: &'a [Edit],
) -> Result<(String, Vec<&'a Edit>), String> {
    let byte_order_mark = &text[..text.len() - text.trim_start_matches('\u{feff}').len()];
    let mut document = format.parse(text)?;
    let mut made = Vec::new();
    for edit in edits {
        let mut path: Vec<&str> = entry
            .into_iter()
            .chain(edit.path.iter().map(String::as_str))
            .collect();
        let key = path.pop().unwrap_or_default();
        if document.put(&path, key, edit.value.as_ref())? {
            made.push(edit);
        }
    }
    Ok((format!("{byte_order_mark}{document}"), made))
}
