//! The loop: wait for a change, build, start the new server, and let the old one finish.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::build::{Cargo, sources_of};
use super::relay::Backends;
use super::watch::Sources;
use super::{RELOADED, backend};
use crate::cli::{Failure, Result};
use crate::protocol::ids::random;
use crate::transport::stop_signal;

/// How long calls in flight get to finish after Ctrl-C.
const GRACE: Duration = Duration::from_secs(3);
/// A server that dies again within this time stays down until the next save.
const MIN_LIFE: Duration = Duration::from_secs(2);

pub(super) struct Supervisor {
    cargo: Cargo,
    sources: Sources,
    args: Vec<OsString>,
    /// All builds share one key, so a client can answer a tool's request after the server is
    /// replaced.
    state_key: Option<String>,
    backends: watch::Sender<Backends>,
    /// Each ends when its server does, with the number of that server.
    servers: JoinSet<u64>,
    started: u64,
    serving: Option<Serving>,
    revived: Option<Instant>,
    /// The tools of the newest server that started.
    tools: BTreeSet<String>,
}

struct Serving {
    program: PathBuf,
    built: SystemTime,
}

impl Supervisor {
    pub(super) fn new(
        cargo: Cargo,
        package: &Path,
        args: Vec<OsString>,
        needs_state_key: bool,
    ) -> Result<(Self, watch::Receiver<Backends>)> {
        let mut sources = Sources::new()?;
        sources.watch(sources_of(package))?;
        let (backends, receiver) = watch::channel(Backends::default());
        let state_key = needs_state_key.then(|| format!("{:032x}{:032x}", random(), random()));
        let supervisor = Self {
            cargo,
            sources,
            args,
            state_key,
            backends,
            servers: JoinSet::new(),
            started: 0,
            serving: None,
            revived: None,
            tools: BTreeSet::new(),
        };
        Ok((supervisor, receiver))
    }

    /// Runs until Ctrl-C, or until the terminal closes.
    pub(super) async fn run(mut self) -> Result<()> {
        let (stop, mut hang_up) = (stop_signal()?, signal(SignalKind::hangup())?);
        let ended = tokio::select! {
            failed = self.keep_up() => failed,
            () = stop => Ok(()),
            _ = hang_up.recv() => Ok(()),
        };
        self.backends.send_replace(Backends {
            is_closing: true,
            ..Backends::default()
        });
        let _ = timeout(GRACE, async {
            while self.servers.join_next().await.is_some() {}
        })
        .await;
        self.servers.shutdown().await;
        ended
    }

    async fn keep_up(&mut self) -> Result<()> {
        self.rebuild().await?;
        say("watching the sources; Ctrl-C stops");
        loop {
            let outcome = tokio::select! {
                () = self.sources.changed() => self.rebuild().await,
                Some(Ok(server)) = self.servers.join_next() => match server == self.started {
                    true => self.revive().await,
                    false => Ok(()),
                },
            };
            match (outcome, &self.serving) {
                (Ok(()), _) => {}
                (Err(error), Some(_)) => {
                    say(&format!("{error}; still serving the last good build"))
                }
                (Err(error), None) => say(&format!("{error}; requests wait for the next save")),
            }
        }
    }

    async fn rebuild(&mut self) -> Result<()> {
        let began = Instant::now();
        let build = self.cargo.build().await?;
        self.sources.watch(build.sources)?;
        let program = build
            .program
            .ok_or_else(|| Failure::from("the build failed"))?;
        // Cargo's `fresh` flag is not used, since another `cargo build` may have built the change
        // first.
        let built = program.metadata()?.modified()?;
        if self
            .serving
            .as_ref()
            .is_some_and(|old| (&old.program, old.built) == (&program, built))
        {
            return Ok(());
        }
        let before = self.tools.clone();
        self.swap(program).await?;
        if self.started > 1 {
            say(&format!(
                "reloaded in {:.1} s{}{}",
                began.elapsed().as_secs_f64(),
                list_extra("added", &self.tools, &before),
                list_extra("removed", &before, &self.tools),
            ));
        }
        Ok(())
    }

    async fn revive(&mut self) -> Result<()> {
        self.backends
            .send_modify(|backends| backends.current = None);
        let is_hopeless = self.revived.is_some_and(|last| last.elapsed() < MIN_LIFE);
        let dead = self.serving.take().filter(|_| !is_hopeless);
        let dead = dead.ok_or_else(|| Failure::from("the server keeps dying"))?;
        say("the server died; starting it again");
        self.swap(dead.program).await?;
        self.revived = Some(Instant::now());
        Ok(())
    }

    async fn swap(&mut self, program: PathBuf) -> Result<()> {
        let built = program.metadata()?.modified()?;
        let mut command = Command::new(&program);
        command
            .args(&self.args)
            .envs(self.state_key.iter().map(|key| ("MCP_STATE_KEY", key)))
            .envs((self.started > 0).then_some((RELOADED, "1")));
        let (backend, mut process) = backend::start(command)
            .await
            .map_err(|error| Failure::from(format!("the server did not start: {error}")))?;
        self.tools.clone_from(&backend.tools);
        self.started += 1;
        let number = self.started;
        self.servers.spawn(async move {
            let _ = process.wait().await;
            number
        });
        self.serving = Some(Serving { program, built });
        self.backends.send_modify(|backends| {
            let old = backends.current.replace(Arc::new(backend));
            backends.retiring.extend(old.as_ref().map(Arc::downgrade));
            drop(old);
            backends.retiring.retain(|old| old.strong_count() > 0);
        });
        Ok(())
    }
}

fn list_extra(label: &str, these: &BTreeSet<String>, others: &BTreeSet<String>) -> String {
    let extra: Vec<_> = these.difference(others).map(String::as_str).collect();
    if extra.is_empty() {
        return String::new();
    }
    format!("; {label} {}", extra.join(", "))
}

fn say(news: &str) {
    // Keep serving even if stderr is closed.
    let _ = writeln!(std::io::stderr(), "dev: {news}");
}
