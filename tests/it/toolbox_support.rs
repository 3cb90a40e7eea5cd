//! A server with a workspace of its own, and short ways to call its tools.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Server, toolrack};

pub struct Toolbox {
    pub server: Server,
    folder: tempfile::TempDir,
}

impl Toolbox {
    pub fn start(settings: &[(&str, &str)]) -> Self {
        Self::run(toolrack().envs(settings.iter().copied()))
    }

    /// Runs `command` in an empty folder, which is then its workspace.
    pub fn run(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let server = Server::start(command.current_dir(folder.path()));
        Self { server, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        self.outcome(tool, arguments, false).await
    }

    pub async fn json(&self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments).await).unwrap()
    }

    /// The call must fail with a message that holds `expected`.
    pub async fn refuses(&self, tool: &str, arguments: Value, expected: &str) -> String {
        let message = self.outcome(tool, arguments, true).await;
        assert!(message.contains(expected), "no `{expected}` in: {message}");
        message
    }

    async fn outcome(&self, tool: &str, arguments: Value, fails: bool) -> String {
        let result = self.server.call(tool, arguments.clone()).await;
        let text = result["content"][0]["text"].as_str().unwrap();
        assert_eq!(result["isError"] == true, fails, "{arguments}: {text:.500}");
        text.to_owned()
    }

    /// Follows each page's note to the end, and gives the pages without their notes.
    pub async fn pages(&self, tool: &str, first: Value) -> Vec<String> {
        let (mut pages, mut arguments) = (Vec::new(), first.clone());
        loop {
            let text = self.text(tool, arguments).await;
            assert!(text.chars().count() < 25_300);
            let Some((page, note)) = text.rsplit_once("\n[") else {
                pages.push(text);
                return pages;
            };
            pages.push(page.to_owned());
            arguments = first.clone();
            for (name, value) in note
                .trim_end_matches(".]")
                .split(' ')
                .filter_map(|word| word.split_once('='))
            {
                arguments[name] = value.parse::<u64>().unwrap().into();
            }
        }
    }
}

pub fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(order)
        .collect()
}

pub const WRITING: (&str, &str) = ("MCP_ALLOW_WRITE", "true");

/// Text in the form of a PEM key, put together so that this file holds none.
pub fn private_key() -> String {
    let edge = |word| format!("-----{word} PRIVATE KEY-----\n");
    format!("{}{}\n{}", edge("BEGIN"), "A".repeat(64), edge("END"))
}
