//! What a client wants the user to allow before it uses a server. `install` only says how, since
//! trust in a folder covers everything in it, and an approval covers every later call.

use std::env;
use std::path::Path;

use serde_json::Value;
use toml_edit::Key;

use super::client::{Client, Connection};
use super::places;

/// The steps that are left to the user once `entry` is in `config`.
pub(super) fn steps(
    client: Client,
    connection: &Connection,
    config: &Path,
    entry: [&str; 2],
) -> Vec<String> {
    let mut steps = Vec::new();
    match client {
        Client::Codex => {
            steps.extend(codex_trust(config));
            let [servers, name] = entry;
            let place = format!(
                "under [{servers}.{}] in {}",
                Key::new(name),
                config.display()
            );
            steps.push(codex_approval(&place));
            if matches!(connection, Connection::Stdio { .. }) {
                steps.push(codex_patience(&place));
            }
        }
        Client::Gemini => {
            steps.extend(gemini_trust(config));
            steps.push(gemini_approval(entry));
        }
        _ => {}
    }
    steps
}

/// The folder whose own config this is, given the name of the client's folder in it.
fn project_of(config: &Path, client_folder: &str) -> Option<String> {
    let config = std::path::absolute(config).ok()?;
    let folder = config.parent().filter(|it| it.ends_with(client_folder))?;
    Some(folder.parent()?.display().to_string())
}

fn codex_trust(config: &Path) -> Option<String> {
    let global = places::codex_global().ok().filter(|it| it != config)?;
    let project = Key::new(project_of(config, ".codex")?);
    Some(format!(
        "Codex ignores this file until you trust the folder. Agree when `codex` asks, or add to {}:\n    \
         [projects.{project}]\n    trust_level = \"trusted\"",
        global.display()
    ))
}

fn codex_approval(place: &str) -> String {
    format!(
        "`codex exec` refuses tools that are not read-only. To let Codex call them without asking, add {place}:\n    \
         default_tools_approval_mode = \"approve\""
    )
}

/// This is the user's choice too, since Codex then does not start while the server is broken.
fn codex_patience(place: &str) -> String {
    format!(
        "Codex begins without a server that takes over a second to start. To make it wait, add {place}:\n    \
         required = true"
    )
}

/// In a folder that is not trusted, Gemini CLI leaves out the servers of the global config too.
fn gemini_trust(config: &Path) -> Option<String> {
    let home = places::home().ok()?;
    let project = project_of(config, ".gemini")
        .filter(|project| Path::new(project) != home)
        .or_else(|| Some(env::current_dir().ok()?.display().to_string()))?;
    Some(format!(
        "Gemini CLI uses no MCP server in a folder until you trust it. Agree when `gemini` asks, or add to the object in {}:\n    \
         {}: \"TRUST_FOLDER\"",
        home.join(".gemini").join("trustedFolders.json").display(),
        Value::from(project)
    ))
}

fn gemini_approval([_, name]: [&str; 2]) -> String {
    format!(
        "`gemini --prompt` leaves out tools that it would have to ask about. To let it call these without asking, give it --allowed-mcp-server-names={name:?}"
    )
}
