//! A folder of scripts, and a server on it.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Server, toolrack, wait_for};

pub struct Scripts(pub TempDir);

impl Scripts {
    pub fn new() -> Self {
        let scripts = Self(TempDir::new().unwrap());
        std::fs::create_dir(scripts.path("scripts")).unwrap();
        scripts
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    /// A shell script whose header has a description and then `keys`.
    pub fn sh(&self, name: &str, keys: &str, body: &str) -> &Self {
        let keys: String = keys.lines().map(|line| format!("# {line}\n")).collect();
        self.write(
            &format!("scripts/{name}.sh"),
            format!("# --- toolrack\n# description = 'Does it.'\n{keys}# ---\n{body}\n"),
        )
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = toolrack();
        command
            .current_dir(&self.0)
            .args(args.split_whitespace())
            .env("MCP_SCRIPTS", "scripts");
        command
    }

    pub fn serve(&self, args: &str) -> Server {
        Server::start(&mut self.command(args))
    }

    /// Waits for a script to write `count` process ids to the file `ids`, and removes it.
    pub fn process_ids(&self, count: usize) -> Vec<String> {
        let ids = || std::fs::read_to_string(self.path("ids")).unwrap_or_default();
        let ids = wait_for(ids, || Some(ids()).filter(|it| it.lines().count() == count));
        std::fs::remove_file(self.path("ids")).unwrap();
        ids.lines().map(str::to_owned).collect()
    }
}

/// A process that has exited but is not yet reaped counts as gone.
pub fn wait_until_gone(ids: &[String]) {
    let is_gone = |id: &String| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        status.is_empty() || status.contains("State:\tZ")
    };
    wait_for(
        || format!("the end of {ids:?}"),
        || ids.iter().all(is_gone).then_some(()),
    );
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {result}"))
}
