//! What differs between clients: where the config is, and the format of a server's entry.

use std::env;
use std::path::PathBuf;

use clap::ValueEnum;

use super::edit::{Edit, Setting};
use super::places;
use crate::cli::{Failure, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Client {
    Cursor,
    ClaudeCode,
    ClaudeDesktop,
    Vscode,
    Codex,
    Gemini,
    Opencode,
}

/// How the client reaches the server. Secrets appear only as the names of their variables.
pub(super) enum Connection {
    Url {
        url: String,
        token_variable: Option<String>,
    },
    Stdio {
        command: String,
        args: Vec<String>,
        secret_variables: Vec<String>,
    },
}

impl Connection {
    pub(super) fn secret_variables(&self) -> &[String] {
        match self {
            Self::Url { token_variable, .. } => token_variable.as_slice(),
            Self::Stdio {
                secret_variables, ..
            } => secret_variables,
        }
    }
}

/// Keys that only make sense with one kind of connection. Clients reject an entry that mixes them.
const URL_KEYS: [&str; 7] = [
    "url",
    "httpUrl",
    "headers",
    "oauth",
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
];
const STDIO_KEYS: [&str; 7] = [
    "command",
    "args",
    "env",
    "environment",
    "env_vars",
    "envFile",
    "cwd",
];

impl Client {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Cursor => "Cursor",
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
        }
    }

    /// What the user must do to make the client reload its config.
    pub(super) fn next_step(self) -> &'static str {
        match self {
            Self::Cursor => "Switch the server on in Cursor's MCP settings.",
            Self::ClaudeCode => "Start Claude Code in this folder and approve the server.",
            Self::ClaudeDesktop => "Quit Claude Desktop and start it again.",
            Self::Vscode => "In VS Code, run \"MCP: List Servers\" and start the server.",
            Self::Codex => "Start a new Codex session.",
            Self::Gemini => "Start Gemini CLI again.",
            Self::Opencode => "Start opencode again.",
        }
    }

    pub(super) fn config_file(self, global: bool, name: &str) -> Result<PathBuf> {
        let file = match self {
            Self::ClaudeDesktop => return places::claude_desktop(),
            Self::Opencode => return places::opencode(global, [self.servers_key(), name]),
            Self::Codex if global => return places::codex_global(),
            Self::ClaudeCode | Self::Vscode if global => {
                return Err(Failure::from(format!(
                    "{} is set up per project; leave out --global, or name a file with --file",
                    self.title()
                )));
            }
            Self::Cursor => ".cursor/mcp.json",
            Self::ClaudeCode => ".mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        };
        Ok(if global {
            places::home()?
        } else {
            env::current_dir()?
        }
        .join(file))
    }

    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            _ => "mcpServers",
        }
    }

    /// The syntax with which this client's JSON config refers to an environment variable, if it has
    /// one.
    fn reference(self, variable: &str) -> Option<String> {
        match self {
            Self::Cursor | Self::Vscode => Some(format!("${{env:{variable}}}")),
            Self::ClaudeCode | Self::Gemini => Some(format!("${{{variable}}}")),
            Self::Opencode => Some(format!("{{env:{variable}}}")),
            Self::ClaudeDesktop | Self::Codex => None,
        }
    }

    /// The edits that make an entry, new or old, connect this way.
    pub(super) fn edits(self, connection: &Connection) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut set = |path: &[&str], value: Setting| edits.push(Edit::new(path, Some(value)));
        let mut stale = Vec::new();
        let is_url = matches!(connection, Connection::Url { .. });
        match (self, is_url) {
            (Self::ClaudeCode | Self::Vscode | Self::Gemini, true) => set(&["type"], "http".into()),
            (Self::ClaudeCode | Self::Vscode, false) => set(&["type"], "stdio".into()),
            (Self::Opencode, true) => set(&["type"], "remote".into()),
            (Self::Opencode, false) => set(&["type"], "local".into()),
            _ => stale.push("type"),
        }
        match connection {
            Connection::Url {
                url,
                token_variable,
            } => {
                set(&["url"], url.into());
                if let Some(variable) = token_variable {
                    match self.reference(variable) {
                        Some(token) => set(
                            &["headers", "Authorization"],
                            format!("Bearer {token}").into(),
                        ),
                        None => set(&["bearer_token_env_var"], variable.into()),
                    }
                }
                // Gemini CLI's older spelling of `url`, which would win over it.
                stale.push("httpUrl");
                stale.extend(STDIO_KEYS);
            }
            Connection::Stdio {
                command,
                args,
                secret_variables,
            } => {
                let variables_key = if self == Self::Opencode {
                    let line = [command].into_iter().chain(args).cloned().collect();
                    set(&["command"], Setting::List(line));
                    stale.push("args");
                    "environment"
                } else {
                    set(&["command"], command.into());
                    set(&["args"], Setting::List(args.clone()));
                    "env"
                };
                for variable in secret_variables {
                    if let Some(reference) = self.reference(variable) {
                        set(&[variables_key, variable], reference.into());
                    }
                }
                if self == Self::Codex && !secret_variables.is_empty() {
                    set(&["env_vars"], Setting::List(secret_variables.clone()));
                }
                stale.extend(URL_KEYS);
            }
        }
        edits.extend(stale.into_iter().map(|key| Edit::new(&[key], None)));
        edits
    }
}
