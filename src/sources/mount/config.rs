//! A mount's table in `toolrack.toml`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Deserialize;

use crate::child::program::{Program, variable};
use crate::extend::names;
use crate::sources::api::signed::{AuthConfig, Signed};
use crate::sources::values::{Timeout, one_or_many, scopes};
use crate::sources::{Filter, Loader, Problem};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{env:([^}]*)\}").expect("the pattern is valid"));

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table with `command` or `url`"
)]
pub(crate) struct MountConfig {
    command: Option<Vec<String>>,
    cwd: Option<std::path::PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    env: Vec<String>,
    url: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    auth: Vec<AuthConfig>,
    headers: BTreeMap<String, String>,
    prefix: Option<String>,
    pub(super) protocol: Option<Protocol>,
    #[serde(deserialize_with = "one_or_many")]
    pub include: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<Filter>,
    #[serde(deserialize_with = "one_or_many")]
    pub confirm: Vec<Filter>,
    pub rename: BTreeMap<String, String>,
    #[serde(deserialize_with = "scopes")]
    pub scopes: Vec<String>,
    pub timeout: Option<Timeout>,
}

/// The era to speak, for a server that knows both.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum Protocol {
    #[serde(rename = "2026-07-28")]
    Stateless,
    #[serde(rename = "2025-11-25")]
    Handshake,
}

/// Where the server is. A mount goes on running for as long as this stays the same.
#[derive(Clone, PartialEq)]
pub(super) enum Address {
    Program(Program, Vec<String>),
    Url(Arc<Signed>),
}

impl MountConfig {
    pub(super) fn prefix(&self, table: &str) -> String {
        self.prefix.clone().unwrap_or_else(|| format!("{table}_"))
    }

    pub(super) fn check_names(&self, table: &str) -> Result<(), Problem> {
        names::check(&(self.prefix(table) + "x"), true).map_err(|rule| {
            Problem::at(
                "prefix",
                format!(
                    "{:?} cannot start a tool's name; give a `prefix`, and {rule}",
                    self.prefix(table)
                ),
            )
        })?;
        self.rename.iter().try_for_each(|(old, new)| {
            names::check(new, true).map_err(|rule| Problem::at(old, rule).under(&["rename"]))
        })
    }

    /// The inner error is a program that is not installed, which is no mistake in the table.
    pub(super) fn address(&self, loader: &Loader) -> Result<Result<Address, String>, Problem> {
        let misplaced = |key, other| {
            Err(Problem::at(
                key,
                format!("this is for a server with a `{other}`"),
            ))
        };
        match (self.command.as_deref(), &self.url) {
            (Some(_), Some(_)) => Err(Problem::at("url", "give either this or `command`")),
            (Some(_), _) if !self.auth.is_empty() => misplaced("auth", "url"),
            (Some(_), _) if !self.headers.is_empty() => misplaced("headers", "url"),
            (_, Some(_)) if !self.env.is_empty() => misplaced("env", "command"),
            (_, Some(_)) if self.cwd.is_some() => misplaced("cwd", "command"),
            (Some([name, arguments @ ..]), _) => {
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|it| expand(it, "command"))
                    .collect::<Result<_, _>>()?;
                let folder = loader.folder().join(self.cwd.clone().unwrap_or_default());
                let mut program = match Program::find(name, loader.folder(), &folder) {
                    Ok(program) => program,
                    Err(missing) => return Ok(Err(missing)),
                };
                program
                    .pass(&self.env)
                    .map_err(|error| Problem::at("env", error))?;
                loader.protect(program.code(arguments.iter().map(String::as_str)));
                Ok(Ok(Address::Program(program, arguments)))
            }
            (_, Some(url)) => {
                let headers = self
                    .headers
                    .iter()
                    .map(|(name, value)| Ok((name, expand(value, "headers")?)));
                let signed = Signed::new(
                    &expand(url, "url")?,
                    &self.auth,
                    &headers.collect::<Result<Vec<_>, Problem>>()?,
                    loader,
                )?;
                Ok(Ok(Address::Url(signed.into())))
            }
            _ => Err(Problem::at(
                "command",
                r#"give a `url`, or the program and its arguments, such as ["npx", "-y", "some-server"]"#,
            )),
        }
    }

    pub(super) fn variables(&self) -> Vec<String> {
        let texts = self
            .command
            .iter()
            .flatten()
            .chain(&self.url)
            .chain(self.headers.values());
        let referred = texts
            .flat_map(|text| REFERENCE.captures_iter(text))
            .map(|found| found[1].to_owned());
        self.env
            .iter()
            .chain(self.auth.iter().flat_map(AuthConfig::variables))
            .cloned()
            .chain(referred)
            .collect()
    }
}

/// Fills in each `${env:NAME}`.
fn expand(text: &str, key: &str) -> Result<String, Problem> {
    let mut fault = None;
    let expanded = REFERENCE.replace_all(text, |found: &regex::Captures<'_>| {
        let value = variable(&found[1]).and_then(|it| {
            it.into_string()
                .map_err(|_| format!("{} is not UTF-8", &found[1]))
        });
        value.unwrap_or_else(|error| fault.insert(error).clone())
    });
    fault.map_or_else(
        || Ok(expanded.into_owned()),
        |fault| Err(Problem::at(key, fault)),
    )
}
