//! `toolrack.toml`: its shape, and errors that name the file, line and key.

mod credentials;
mod written;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml_edit::{Document, Item, TomlError};

pub(super) use self::credentials::{AuthConfig, Credential};
pub(super) use self::written::WrittenTool;
use super::filter::Filter;
use super::menu::MenuMode;
use super::sources::Sources;
use super::upstream::LONGEST_CALL;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    pub menu: Option<MenuMode>,
    #[serde(default)]
    pub api: BTreeMap<String, ApiConfig>,
}

/// One `[api.NAME]` table. The command line's options fill one in too.
#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table of the API's settings"
)]
pub(super) struct ApiConfig {
    pub base_url: Option<String>,
    pub base_url_env: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub auth: Vec<AuthConfig>,
    pub headers: BTreeMap<String, String>,
    pub timeout: Option<Timeout>,
    #[serde(deserialize_with = "scopes")]
    pub scopes: Vec<String>,
    pub prefix: String,
    pub openapi: Option<String>,
    pub allow_writes: bool,
    #[serde(deserialize_with = "one_or_many")]
    pub include: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub confirm: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub additive: Vec<Filter>,
    /// Origins beside the API's own that its credential may go to.
    #[serde(deserialize_with = "one_or_many")]
    pub servers: Vec<String>,
    pub rename: BTreeMap<String, String>,
    pub tools: BTreeMap<String, WrittenTool>,
}

/// Seconds, or a text with units such as `"1m 30s"`.
#[derive(Clone, Copy)]
pub(super) struct Timeout(pub Duration);

/// A mistake in the settings, and the key that it is at.
pub(super) struct Problem {
    pub key: Vec<String>,
    pub message: String,
}

pub(super) struct File {
    pub config: Config,
    path: PathBuf,
    document: Document<String>,
}

impl Problem {
    pub fn at(key: &str, message: impl Display) -> Self {
        Self {
            key: vec![key.to_owned()],
            message: message.to_string(),
        }
    }

    pub fn under(mut self, parents: &[&str]) -> Self {
        self.key
            .splice(..0, parents.iter().map(|parent| (*parent).to_owned()));
        self
    }
}

impl File {
    pub fn read(path: &Path, sources: &mut Sources) -> Result<Self> {
        let bytes = sources
            .read(path)
            .map_err(|reason| Error::refuse(format!("{}: {reason}", path.display())))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let document =
            Document::parse(text.to_string()).map_err(|error| syntax_error(path, &text, &error))?;
        let config = Config::deserialize(toml_edit::de::Deserializer::from(document.clone()))
            .map_err(|error| {
                let offset = error.span().map_or(0, |span| span.start);
                let key = key_at(document.as_item(), offset).unwrap_or_default();
                mistake(path, &text, offset, &key.join("."), error.message())
            })?;
        let file = Self {
            config,
            path: path.to_owned(),
            document,
        };
        if file.config.api.is_empty() {
            return Err(file.locate(Problem::at("api", "the file has no [api.NAME] table")));
        }
        Ok(file)
    }

    /// The environment variables that the file names.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.config.api.values().flat_map(|api| {
            api.base_url_env
                .iter()
                .chain(api.auth.iter().flat_map(AuthConfig::variables))
        })
    }

    /// What relative paths in the file start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The problem at the line of its key, or of the nearest table if the key is missing.
    pub fn locate(&self, problem: Problem) -> Error {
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

fn mistake(path: &Path, text: &str, offset: usize, key: &str, message: &str) -> Error {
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
    Error::refuse(format!("{}:{line}:{key} {message}", path.display()))
}

/// Shows the line's key but not its value, in case a secret was pasted there.
fn syntax_error(path: &Path, text: &str, error: &TomlError) -> Error {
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

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let duration = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text
                .parse::<jiff::SignedDuration>()
                .ok()
                .and_then(|duration| duration.try_into().ok()),
            number => number
                .as_f64()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= LONGEST_CALL);
        duration.map(Self).ok_or_else(|| {
            D::Error::custom(
                r#"expected a number of seconds or a time such as "500ms", up to a day"#,
            )
        })
    }
}

fn scopes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let scopes: Vec<String> = one_or_many(deserializer)?;
    if scopes
        .iter()
        .any(|scope| scope.is_empty() || scope.contains(' '))
    {
        return Err(D::Error::custom(
            r#"list each scope by itself, such as ["tasks:read", "tasks:write"]"#,
        ));
    }
    Ok(scopes)
}

/// Reads a list, or a single value as a list of one.
fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct OneOrMany<T>(std::marker::PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a text, a table or a list of them")
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Vec<T>, E> {
            T::deserialize(StrDeserializer::new(text)).map(|one| vec![one])
        }

        fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<Vec<T>, M::Error> {
            T::deserialize(MapAccessDeserializer::new(table)).map(|one| vec![one])
        }

        fn visit_seq<S: SeqAccess<'de>>(self, list: S) -> Result<Vec<T>, S::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }

    deserializer.deserialize_any(OneOrMany(std::marker::PhantomData))
}
