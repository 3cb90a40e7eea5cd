//! The server's options as they were given, for repeating in a client's config.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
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
    pub(super) fn of(matches: &ArgMatches, builder: &Builder) -> Self {
        let own = builder.flags.clone().unwrap_or_default();
        let grammar = Settings::add_flags(own, Scope::EveryTransport);
        let options = grammar.get_arguments().filter_map(|definition| {
            let id = definition.get_id().as_str();
            let source = matches.value_source(id)?;
            let takes_values = definition.get_action().takes_values();
            let times = match definition.get_action() {
                ArgAction::Count => matches.get_count(id).into(),
                ArgAction::SetFalse => usize::from(!matches.get_flag(id)),
                _ => usize::from(takes_values || matches.get_flag(id)),
            };
            // A default path would lead elsewhere from the client's folder.
            let is_needed = source != ValueSource::DefaultValue || is_path(definition);
            (is_needed && times > 0).then(|| GivenOption {
                definition: definition.clone(),
                values: matches
                    .get_raw(id)
                    .into_iter()
                    .flatten()
                    .flat_map(|value| vec![value.into(); times])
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
        let is_given = |flag: &Arg| {
            self.options
                .iter()
                .any(|it| it.definition.get_id() == flag.get_id())
        };
        if let Some(flag) = (builder.flags.iter().flat_map(Command::get_arguments))
            .find(|it| it.is_required_set() && !is_given(it))
        {
            return Err(format!(
                "the server needs --{}; give it here too",
                flag.get_long().unwrap_or_default()
            )
            .into());
        }
        let (mut args, mut secrets) = (vec!["stdio".to_owned()], Vec::new());
        for GivenOption {
            definition, values, ..
        } in &self.options
        {
            let flag = definition.get_long().unwrap_or_default();
            for value in values {
                let value = text_of(Path::new(value))?;
                if definition.is_hide_env_values_set()
                    || value_name(definition) == "SECRET"
                    || has_credentials(&value)
                {
                    let variable = definition.get_env().ok_or_else(|| {
                        format!("--{flag} holds a secret, which a config must not; give the flag an `env` in the program")
                    })?;
                    secrets.push(text_of(Path::new(variable))?);
                } else if !definition.get_action().takes_values() {
                    args.push(format!("--{flag}"));
                } else if is_path(definition) && !is_url(&value) {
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

fn value_name(flag: &Arg) -> &str {
    flag.get_value_names()
        .and_then(<[_]>::first)
        .map_or("", |name| name.as_str())
}

fn is_path(flag: &Arg) -> bool {
    let name = value_name(flag);
    name == "DIR"
        || name.starts_with("FILE")
        || flag.get_value_parser().type_id() == TypeId::of::<PathBuf>()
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
    // The server expands `~` itself, and SQLite's `:memory:` is no file.
    if Path::new(path).starts_with("~") || path.starts_with(':') {
        return Ok(path.to_owned());
    }
    text_of(&path::absolute(path)?)
}

pub(super) fn text_of(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Failure::from(format!("{path:?} is not UTF-8, which a config needs")))
}
