//! The server's options as they were given, for repeating in a client's config.

use std::ffi::OsString;
use std::path::{self, Path};

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use url::Url;

use crate::assembly::Scope;
use crate::cli::{Failure, Result};
use crate::{Builder, Settings};

pub(super) struct Given {
    options: Vec<GivenOption>,
}

struct GivenOption {
    definition: Arg,
    values: Vec<OsString>,
    is_flag: bool,
}

impl Given {
    pub(super) fn of(matches: &ArgMatches) -> Self {
        let grammar = Settings::add_flags(Command::new(""), Scope::EveryTransport);
        let options = grammar.get_arguments().filter_map(|definition| {
            let id = definition.get_id().as_str();
            let source = matches.value_source(id)?;
            let is_off = !definition.get_action().takes_values() && !matches.get_flag(id);
            (source != ValueSource::DefaultValue && !is_off).then(|| GivenOption {
                definition: definition.clone(),
                values: matches
                    .get_raw(id)
                    .into_iter()
                    .flatten()
                    .map(OsString::from)
                    .collect(),
                is_flag: source == ValueSource::CommandLine,
            })
        });
        Self {
            options: options.collect(),
        }
    }

    /// The first of the options that came from the command line.
    pub(super) fn first_flag(&self) -> Option<&str> {
        self.options
            .iter()
            .find(|option| option.is_flag)?
            .definition
            .get_long()
    }

    /// The arguments of `stdio`, and the variables that must hold its secrets. A client may start
    /// the server anywhere and with no environment, so paths are absolute and variables are flags.
    #[cfg_attr(not(feature = "sources"), expect(unused_variables, unused_mut))]
    pub(super) fn for_stdio(
        &self,
        mut builder: Builder,
        settings: &Settings,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let (mut args, mut secrets) = (vec!["stdio".to_owned()], Vec::new());
        for GivenOption {
            definition, values, ..
        } in &self.options
        {
            let flag = definition.get_long().unwrap_or_default();
            let kind = definition
                .get_value_names()
                .and_then(<[_]>::first)
                .map_or("", |name| name.as_str());
            for value in values {
                let value = text_of(Path::new(value))?;
                if kind == "SECRET" || has_credentials(&value) {
                    secrets.push(text_of(Path::new(
                        definition.get_env().unwrap_or_default(),
                    ))?);
                } else if !definition.get_action().takes_values() {
                    args.push(format!("--{flag}"));
                } else if (kind == "DIR" || kind.starts_with("FILE")) && !is_url(&value) {
                    args.push(format!("--{flag}={}", absolute(&value)?));
                } else {
                    args.push(format!("--{flag}={value}"));
                    // A variable can come with the name of its security scheme in front.
                    let variable = value.rsplit('=').next().filter(|_| flag.ends_with("-env"));
                    secrets.extend(variable.map(str::to_owned));
                }
            }
        }
        #[cfg(feature = "sources")]
        for variable in
            crate::sources::variables(&settings.sources, &builder.take_sources(settings)?)?
        {
            if !secrets.contains(&variable) {
                secrets.push(variable);
            }
        }
        // An explicit root disables the check that keeps the home folder from being served.
        #[cfg(feature = "toolbox")]
        if settings.files.workspace_root.is_none()
            && let Ok(root) =
                crate::workspace::Workspace::open(&settings.files, false, None)?.root()
        {
            args.push(format!("--workspace-root={}", text_of(root)?));
        }
        Ok((args, secrets))
    }
}

fn is_url(value: &str) -> bool {
    value.contains("://")
}

/// A query string counts as credentials, since it often holds an API key.
pub(super) fn has_credentials(value: &str) -> bool {
    Url::parse(value).is_ok_and(|url| {
        is_url(value)
            && (!url.username().is_empty() || url.password().is_some() || url.query().is_some())
    })
}

fn absolute(path: &str) -> Result<String> {
    // The server expands `~` itself.
    if Path::new(path).starts_with("~") {
        return Ok(path.to_owned());
    }
    text_of(&path::absolute(path)?)
}

pub(super) fn text_of(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Failure::from(format!("{path:?} is not UTF-8, which a config needs")))
}
