//! REST APIs as a source of tools.

use super::assemble;
use super::mapping::{ApiConfig, AuthConfig};
use super::openapi::fetch::Downloads;
use super::operation::Operation;
use super::settings::Settings;
use crate::StartError;
use crate::sources::{Group, Loader, Problem, Source};

pub(crate) struct Apis {
    settings: Settings,
    downloads: Downloads,
}

impl Apis {
    pub(crate) fn new(settings: &Settings) -> Result<Self, StartError> {
        settings.refuse_stray_options()?;
        Ok(Self {
            settings: settings.clone(),
            downloads: Downloads::new(),
        })
    }
}

impl Source for Apis {
    const TABLE: &'static str = "api";
    type Config = ApiConfig;

    async fn load(
        &mut self,
        name: &str,
        config: &ApiConfig,
        loader: &mut Loader,
    ) -> Result<Group, Problem> {
        let api = assemble::api(name, config, &mut self.downloads, loader).await?;
        Ok(Group {
            title: api.title(),
            written: api.written.iter().map(Operation::offer).collect(),
            imported: api.imported.iter().map(Operation::offer).collect(),
            summary: format!("Operations of {}: {}", api.title(), api.tally()),
            warnings: api.warnings(),
            report: api.to_string(),
            outage: api.outage,
            ..Group::default()
        })
    }

    fn variables(config: &ApiConfig, _: &std::path::Path) -> Vec<String> {
        let credentials = config.auth.iter().flat_map(AuthConfig::variables);
        config
            .base_url_env
            .iter()
            .chain(credentials)
            .cloned()
            .collect()
    }

    fn table_from_settings(&self) -> Option<(&'static str, ApiConfig)> {
        Some(("upstream", self.settings.as_table()?))
    }

    fn flag_for(key: &str) -> String {
        match key {
            "auth" => "--api-key-env".to_owned(),
            "servers" => "--api-server".to_owned(),
            key => format!("--{}", key.replace('_', "-")),
        }
    }
}
