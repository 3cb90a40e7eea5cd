//! Reading `toolrack.toml`, with errors that name the file, the line and the key.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::Deserializer;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use toml_edit::{Document, Item, TomlError};

use super::files::Files;
use super::problem::Problem;
use crate::StartError;

/// The tables of the stock sources, each with its feature.
const STOCK_TABLES: [(&str, &str); 4] = [
    ("api", "api"),
    ("scripts", "scripts"),
    ("command", "scripts"),
    ("mcp", "mount"),
];

pub(crate) struct ConfigFile {
    path: PathBuf,
    document: Document<String>,
}

impl ConfigFile {
    /// `tables` are those that some source reads.
    pub fn read(path: &Path, tables: &[&str], files: &mut Files) -> Result<Self, StartError> {
        let bytes = (files.read(path))
            .map_err(|reason| StartError::new(format!("{}: {reason}", path.display())))?;
        let file = Self::parse(path, &encoding_rs::UTF_8.decode(&bytes).0)?;
        let expected: Vec<_> = tables
            .iter()
            .map(|table| format!("[{table}.NAME]"))
            .collect();
        let expected = expected.join(" or ");
        let unknown = (file.document.iter().map(|(key, _)| key)).find(|key| {
            !["menu", "instructions", "keys", "scopes"].contains(key) && !tables.contains(key)
        });
        let problem = match unknown {
            Some(key)
                if let Some((_, feature)) =
                    STOCK_TABLES.iter().find(|(table, _)| *table == key) =>
            {
                Problem::at(
                    key,
                    format!(
                        "this needs toolrack's `{feature}` feature, and the program was built without it"
                    ),
                )
            }
            Some(key) => Problem::at(
                key,
                format!(
                    "unknown field; expected `menu`, `instructions`, or a table such as {expected}, [keys.NAME] or [scopes]"
                ),
            ),
            None if !tables
                .iter()
                .chain(&["instructions", "keys", "scopes"])
                .any(|table| file.has_tables_in(table)) =>
            {
                Problem::at(
                    tables.first().unwrap_or(&""),
                    format!("the file has no {expected} table"),
                )
            }
            None => return Ok(file),
        };
        Err(file.locate(problem))
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, StartError> {
        let document =
            Document::parse(text.to_owned()).map_err(|error| syntax_error(path, text, &error))?;
        Ok(Self {
            path: path.to_owned(),
            document,
        })
    }

    /// The whole file as one table.
    #[cfg(feature = "scripts")]
    pub fn whole<T: DeserializeOwned>(&self) -> Result<T, StartError> {
        T::deserialize(toml_edit::de::Deserializer::from(self.document.clone()))
            .map_err(|error| self.misread(&error))
    }

    fn misread(&self, error: &toml_edit::de::Error) -> StartError {
        let offset = error.span().map_or(0, |span| span.start);
        let key = key_at(self.document.as_item(), offset).unwrap_or_default();
        mistake(
            &self.path,
            self.document.raw(),
            offset,
            &key.join("."),
            error.message(),
        )
    }

    fn has_tables_in(&self, key: &str) -> bool {
        let is_empty = |item: &Item| item.as_table_like().is_some_and(|table| table.is_empty());
        self.document.get(key).is_some_and(|item| !is_empty(item))
    }

    /// The value of a key at the top of the file.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StartError> {
        let whole = toml_edit::de::Deserializer::from(self.document.clone());
        whole
            .deserialize_map(OneKey(key, PhantomData))
            .map_err(|error| self.misread(&error))
    }

    /// What relative paths in the file start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The problem at the line of its key, or of the nearest table if the key is missing.
    pub fn locate(&self, problem: Problem) -> StartError {
        let (mut item, mut offset) = (self.document.as_item(), 0);
        for step in &problem.key {
            let Some((key, value)) = item
                .as_table_like()
                .and_then(|table| table.get_key_value(step))
            else {
                break;
            };
            (item, offset) = (value, key.span().map_or(offset, |span| span.start));
        }
        mistake(
            &self.path,
            self.document.raw(),
            offset,
            &problem.key.join("."),
            &problem.message,
        )
    }
}

fn mistake(path: &Path, text: &str, offset: usize, key: &str, message: &str) -> StartError {
    let line = text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1;
    let key = if key.is_empty() {
        String::new()
    } else {
        format!(" {key}:")
    };
    StartError::new(format!("{}:{line}:{key} {message}", path.display()))
}

/// Shows the line's key but not its value, in case a secret was pasted there.
fn syntax_error(path: &Path, text: &str, error: &TomlError) -> StartError {
    let offset = error.span().map_or(0, |span| span.start);
    let start = text[..text.floor_char_boundary(offset)]
        .rfind('\n')
        .map_or(0, |end| end + 1);
    let key = text[start..]
        .lines()
        .next()
        .and_then(|line| line.split_once('='))
        .map_or("", |(key, _)| key.trim());
    mistake(path, text, offset, key, error.message())
}

/// The path to the innermost key whose name or value is at `offset`.
fn key_at(item: &Item, offset: usize) -> Option<Vec<&str>> {
    let table = item.as_table_like()?;
    table.iter().find_map(|(name, value)| {
        let spans = [table.key(name).and_then(toml_edit::Key::span), value.span()];
        let is_here = spans
            .into_iter()
            .flatten()
            .any(|span| span.contains(&offset));
        let below = key_at(value, offset).or_else(|| is_here.then(Vec::new))?;
        Some([vec![name], below].concat())
    })
}

/// Reads one key of a table and skips the others.
struct OneKey<'a, T>(&'a str, PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for OneKey<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut table: M) -> Result<Option<T>, M::Error> {
        while let Some(key) = table.next_key::<String>()? {
            if key == self.0 {
                return table.next_value().map(Some);
            }
            table.next_value::<IgnoredAny>()?;
        }
        Ok(None)
    }
}
