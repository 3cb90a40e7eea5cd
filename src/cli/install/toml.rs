//! Configs in TOML.

use std::fmt;

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::edit::{Document, Setting};

pub(super) struct Config {
    document: DocumentMut,
    /// `toml_edit` ends every line with a bare line feed.
    crlf: bool,
}

impl Config {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        // The parser's own message quotes the line, which may hold a secret.
        let document = text.parse().map_err(|error: toml_edit::TomlError| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count();
            format!("it is not valid TOML: {} on line {line}", error.message())
        })?;
        let crlf = text.contains("\r\n");
        Ok(Self { document, crlf })
    }
}

impl Document for Config {
    fn members(&self, path: &[&str]) -> Vec<(String, Option<String>)> {
        let item = path
            .iter()
            .try_fold(self.document.as_item(), |item, key| item.get(key));
        let members = item
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(TableLike::iter);
        members
            .map(|(key, value)| (key.to_owned(), value.as_str().map(str::to_owned)))
            .collect()
    }

    fn put(
        &mut self,
        parents: &[&str],
        key: &str,
        value: Option<&Setting>,
    ) -> Result<bool, String> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for parent in parents {
            if !table.contains_key(parent) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(parent, Item::Table(new));
            }
            table = table
                .get_mut(parent)
                .and_then(Item::as_table_like_mut)
                .ok_or_else(|| format!("`{parent}` is not a table"))?;
        }
        let Some(value) = value else {
            return Ok(table.remove(key).is_some());
        };
        let mut new = match value {
            Setting::Text(text) => Value::from(text),
            Setting::List(items) => items.iter().collect(),
        };
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) if setting(old).as_ref() == Some(value) => return Ok(false),
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, Item::Value(new))),
        }
        Ok(true)
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.document.to_string();
        if self.crlf {
            f.write_str(&text.replace("\r\n", "\n").replace('\n', "\r\n"))
        } else {
            f.write_str(&text)
        }
    }
}

fn setting(value: &Value) -> Option<Setting> {
    let text = |value: &Value| value.as_str().map(String::from);
    match value.as_array() {
        Some(array) => array
            .iter()
            .map(text)
            .collect::<Option<_>>()
            .map(Setting::List),
        None => text(value).map(Setting::Text),
    }
}
