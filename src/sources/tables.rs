//! Giving each source its tables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;

use super::config_file::ConfigFile;
use super::files::Files;
use super::loader::Loader;
use super::problem::Problem;
use super::settings::Settings;
use super::source::{Group, Source};
use crate::StartError;

/// A [`Source`] of any type.
pub(crate) trait AnySource: Send {
    fn table(&self) -> &'static str;
    fn has_settings(&self) -> bool;
    #[cfg(feature = "install")]
    fn variables(&self, file: Option<&ConfigFile>) -> Result<Vec<String>, StartError>;
    fn load_all<'a>(
        &'a mut self,
        file: Option<&'a ConfigFile>,
        loader: &'a mut Loader,
    ) -> LocalBoxFuture<'a, Result<Vec<Group>, StartError>>;
}

impl<S: Source> AnySource for S {
    fn table(&self) -> &'static str {
        S::TABLE
    }

    fn has_settings(&self) -> bool {
        self.table_from_settings().is_some()
    }

    #[cfg(feature = "install")]
    fn variables(&self, file: Option<&ConfigFile>) -> Result<Vec<String>, StartError> {
        let of_settings = self
            .table_from_settings()
            .map(|(_, config)| S::variables(&config, std::path::Path::new("")));
        let mut variables = of_settings.unwrap_or_default();
        if let Some(file) = file {
            variables.extend(
                tables::<S>(file)?
                    .values()
                    .flat_map(|config| S::variables(config, file.folder())),
            );
        }
        Ok(variables)
    }

    fn load_all<'a>(
        &'a mut self,
        file: Option<&'a ConfigFile>,
        loader: &'a mut Loader,
    ) -> LocalBoxFuture<'a, Result<Vec<Group>, StartError>> {
        Box::pin(async move {
            let mut groups = Vec::new();
            if let Some((name, config)) = self.table_from_settings() {
                loader.folder = PathBuf::new();
                let group = load(self, name, &config, loader).await;
                groups.push(group.map_err(|Problem { key, message }| {
                    let flag = S::flag_for(key.first().map_or(S::TABLE, String::as_str));
                    StartError::new(format!("{flag}: {message}"))
                })?);
            }
            let Some(file) = file else { return Ok(groups) };
            loader.folder = file.folder().to_owned();
            for (name, config) in tables::<S>(file)? {
                let group = load(self, &name, &config, loader).await;
                groups
                    .push(group.map_err(|problem| file.locate(problem.under(&[S::TABLE, &name])))?);
            }
            Ok(groups)
        })
    }
}

pub(super) fn read_config(
    settings: &Settings,
    sources: &[Box<dyn AnySource>],
    files: &mut Files,
) -> Result<Option<ConfigFile>, StartError> {
    let tables: Vec<_> = sources.iter().map(|source| source.table()).collect();
    (settings.config.as_ref())
        .map(|path| ConfigFile::read(path, &tables, files))
        .transpose()
}

fn tables<S: Source>(file: &ConfigFile) -> Result<BTreeMap<String, S::Config>, StartError> {
    Ok(file.get(S::TABLE)?.unwrap_or_default())
}

async fn load<S: Source>(
    source: &mut S,
    name: &str,
    config: &S::Config,
    loader: &mut Loader,
) -> Result<Group, Problem> {
    let mut group = source.load(name, config, loader).await?;
    if group.title.is_empty() {
        group.is_one_tool = group.offers().count() == 1;
        name.clone_into(&mut group.title);
    }
    if group.summary.is_empty() {
        group.summary = format!("{}.{name}: loaded", S::TABLE);
    }
    for offers in [&mut group.written, &mut group.imported] {
        offers.retain(|offer| loader.is_chosen(&offer.heading.name));
    }
    for name in group.offers().map(|offer| &offer.heading.name) {
        loader.check_name(name).map_err(|message| Problem {
            key: Vec::new(),
            message,
        })?;
        loader.taken.insert(name.clone());
    }
    Ok(group)
}
