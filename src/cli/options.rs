//! The options that every command which builds a server takes.

use clap::Args;

use crate::api;
use crate::config::Settings;
use crate::net::{self, Fetcher};
use crate::server::{Builder, Server};
use crate::tool::error::Result;
use crate::workspace::{self, Workspace};

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub(super) struct Options {
    #[command(flatten)]
    pub server: Settings,
    #[command(flatten)]
    pub workspace: workspace::Settings,
    #[command(flatten)]
    pub net: net::Settings,
    #[command(flatten)]
    pub api: api::Settings,
}

/// How long the server will live, and who can reach it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    OneCommand,
    Local,
    Public,
}

impl Options {
    /// Starts the log and builds the server.
    pub(super) async fn build(&self, builder: Builder, purpose: Use) -> Result<Server> {
        let (server, _) = self
            .assemble(builder, purpose, purpose == Use::Public)
            .await?;
        Ok(server)
    }

    /// As [`build`](Self::build), with an account of the wrapped APIs.
    pub(super) async fn assemble(
        &self,
        builder: Builder,
        purpose: Use,
        is_public: bool,
    ) -> Result<(Server, Option<api::Report>)> {
        use tracing::level_filters::LevelFilter;
        let level = if purpose == Use::OneCommand {
            LevelFilter::WARN
        } else {
            LevelFilter::INFO
        };
        crate::logging::start(self.server.log_format, level)?;

        let workspace = Workspace::open(&self.workspace, is_public, self.api.config_file())?;
        let fetcher = Fetcher::new(&self.net)?;
        let builder = if self.api.replaces_built_ins() {
            if self.workspace.allow_write {
                tracing::warn!(
                    "--allow-write is for the file tools; an API's writes need --allow-writes"
                );
            }
            builder.without_own_entries()
        } else {
            builder
        };
        let server = builder
            .build_with(self.server.clone(), workspace, fetcher)
            .await?;
        let report = api::mount(&self.api, server.catalog(), purpose != Use::OneCommand).await?;
        server.catalog().filter().warn_of_unmatched();
        Ok((server, report))
    }
}
