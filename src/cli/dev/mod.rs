//! `toolrack dev`: build first, and swap servers only on success.

mod backend;
mod build;
mod relay;
mod supervisor;
mod watch;

use std::ffi::OsString;
use std::net::SocketAddr;

use clap::Args;

use self::build::Cargo;
use self::supervisor::Supervisor;
use super::options::Options;
use super::package;
use super::serve::Site;
use crate::cli::Result;
use crate::transport::http::sockets;
use crate::transport::stop_signal;
#[cfg(feature = "toolbox")]
use crate::workspace::Workspace;
use crate::{Builder, Settings};

/// Tells a server that its clients may have last seen another build.
const RELOADED: &str = "TOOLRACK_RELOADED";
/// The files that decide which code the next build runs.
#[cfg(feature = "toolbox")]
const BUILD_INPUTS: [&str; 6] = [
    "*.rs",
    "Cargo.toml",
    "Cargo.lock",
    ".cargo/",
    "rust-toolchain*",
    "target/",
];

#[derive(Args)]
pub(super) struct Dev {
    /// Arguments for `cargo build`, such as --bin or --features
    #[arg(last = true, value_name = "CARGO_ARGS")]
    cargo_args: Vec<OsString>,
    /// Set for each server that `dev` starts: the address that its clients use
    #[arg(long, hide = true)]
    behind: Option<SocketAddr>,
    #[command(flatten)]
    options: Options<true>,
}

impl Dev {
    pub(super) async fn run(self, builder: Builder) -> Result<()> {
        let root = package::root()?;
        let settings = self.options.settings(&builder)?;
        if let Some(public) = self.behind {
            #[cfg(feature = "toolbox")]
            let settings = keep_tools_from_the_build(settings, &root)?;
            return serve_behind(public, builder, &settings).await;
        }
        let listeners = sockets::bind(&settings.http)?;
        // Each new server parses the options again, so they are passed on as they were typed.
        let mut args: Vec<_> = std::env::args_os()
            .skip(1)
            .take_while(|arg| arg != "--")
            .collect();
        args.push(format!("--behind={}", listeners[0].local_addr()?).into());
        let needs_state_key = settings.server.state_key.is_none();
        let cargo = Cargo::new(self.cargo_args)?;
        let (supervisor, backends) = Supervisor::new(cargo, &root, args, needs_state_key)?;
        tokio::select! {
            ended = relay::start(listeners, backends, &settings)? => Ok(ended?),
            ended = supervisor.run() => ended,
        }
    }
}

async fn serve_behind(public: SocketAddr, builder: Builder, settings: &Settings) -> Result<()> {
    let is_reloaded = std::env::var_os(RELOADED).is_some();
    let site = Site::new(builder, settings, is_reloaded).await?;
    let stop = stop_signal()?;
    if !is_reloaded {
        site.announce(settings, public);
    }
    let listeners = vec![backend::open_private_port(&site.tool_names())?];
    Ok(sockets::serve(site.routes, listeners, &settings.http, stop).await?)
}

/// A model that can write source files could run any code, since `dev` builds them.
#[cfg(feature = "toolbox")]
fn keep_tools_from_the_build(
    mut settings: Settings,
    package: &std::path::Path,
) -> Result<Settings> {
    let files = &mut settings.files;
    if files.allow_write
        && let Ok(root) = Workspace::open(files, false, None)?.root()
        && (package.starts_with(root) || root.starts_with(package))
    {
        // These go first, so that the user's own `!*.rs` wins.
        files.deny_paths.splice(..0, BUILD_INPUTS.map(String::from));
    }
    Ok(settings)
}
