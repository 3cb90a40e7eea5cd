//! `toolrack dev`: build first, and swap servers only on success.

mod backend;
mod build;
mod process;
mod relay;
mod supervisor;
mod watch;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::Path;

use clap::Args;

use self::build::Cargo;
use self::supervisor::Supervisor;
use super::package;
use super::serve::Serve;
use crate::Result;
use crate::server::Builder;
use crate::transport::http::{Routes, listen};
use crate::transport::stop_signal;
use crate::workspace::{self, Workspace};

/// Tells a server that its clients may have last seen another build.
const RELOADED: &str = "TOOLRACK_RELOADED";
/// What decides which code the next build runs.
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
    serve: Serve,
}

impl Dev {
    pub(super) async fn run(self, builder: Builder) -> Result<()> {
        let root = package::root()?;
        if let Some(public) = self.behind {
            return serve_behind(public, self.serve, builder, &root).await;
        }
        let sockets = listen::bind(&self.serve.http)?;
        // Each build parses the options anew, so they go on as they were typed.
        let mut args: Vec<_> = std::env::args_os()
            .skip(1)
            .take_while(|arg| arg != "--")
            .collect();
        args.push(format!("--behind={}", sockets[0].local_addr()?).into());
        let needs_state_key = self.serve.options.server.state_key.is_none();
        let cargo = Cargo::new(root.clone(), self.cargo_args)?;
        let (supervisor, backends) = Supervisor::new(cargo, &root, args, needs_state_key)?;
        tokio::select! {
            ended = relay::start(sockets, backends, &self.serve)? => Ok(ended?),
            ended = supervisor.run() => ended,
        }
    }
}

async fn serve_behind(
    public: SocketAddr,
    mut serve: Serve,
    builder: Builder,
    package: &Path,
) -> Result<()> {
    keep_tools_from_the_build(&mut serve.options.workspace, package)?;
    let server = serve.build(builder).await?;
    let routes = Routes::new(server.clone(), &serve.http)?;
    let stop = stop_signal()?;
    if std::env::var_os(RELOADED).is_none() {
        serve.announce(&server, &routes, public);
    }
    listen::serve(
        routes,
        vec![backend::open_private_port()?],
        &serve.http,
        stop,
    )
    .await
}

/// Otherwise leave to write files would be leave to run code, since `dev` builds what is saved.
fn keep_tools_from_the_build(settings: &mut workspace::Settings, package: &Path) -> Result<()> {
    if settings.allow_write
        && let Ok(root) = Workspace::open(settings, false, None)?.root()
        && (package.starts_with(root) || root.starts_with(package))
    {
        // First, so that the user's own `!*.rs` wins.
        settings
            .deny_paths
            .splice(..0, BUILD_INPUTS.map(String::from));
    }
    Ok(())
}
