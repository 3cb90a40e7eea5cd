//! A config file that mounts the `old_server` fixture, and a server on it.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::scripts_support::text;
use crate::support::{Server, example, toolrack};

pub struct Mounts(TempDir);

impl Mounts {
    pub fn new(config: &str) -> Self {
        let mounts = Self(TempDir::new().unwrap());
        mounts.save(config);
        mounts
    }

    /// `OLD` in `config` stands for the fixture's program.
    pub fn save(&self, config: &str) {
        let program = json!(example("old_server").get_program().to_str()).to_string();
        std::fs::write(
            self.0.path().join("my.toml"),
            config.replace("OLD", &program),
        )
        .unwrap();
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = toolrack();
        command
            .current_dir(&self.0)
            .args(args.split_whitespace())
            .env("MCP_CONFIG", "my.toml");
        command
    }

    pub fn serve(&self) -> Server {
        Server::start(&mut self.command(""))
    }
}

/// The fixture's `pid`, `env` and what it has `seen`.
pub async fn report(server: &Server, table: &str) -> Value {
    serde_json::from_str(text(
        &server.call(&format!("{table}_seen"), json!({})).await,
    ))
    .unwrap()
}

pub async fn times_seen(server: &Server, what: &str) -> usize {
    report(server, "old").await["seen"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| *it == what)
        .count()
}

pub async fn until(is_so: impl AsyncFn() -> bool) {
    for _ in 0..1_500 {
        if is_so().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it did not come about in 30 s");
}
