//! The sandbox's settings, and the choice of its root.

use std::env;
use std::path::{Path, PathBuf};

use clap::ArgAction;
use clap::builder::BoolishValueParser;

pub(super) const DEFAULT_MAX_FILE_BYTES: u64 = 1 << 40;
pub(super) const DEFAULT_MAX_WHOLE_BYTES: u64 = 32 << 20;

/// What the file tools may reach.
#[derive(clap::Args, Clone, Debug)]
#[group(id = "workspace-settings")]
#[command(next_help_heading = "Files", about = None, long_about = None)]
pub struct Settings {
    /// The folder that the file tools work in [default: the current directory]
    #[arg(long, env = "MCP_WORKSPACE_ROOT", value_name = "DIR")]
    pub workspace_root: Option<PathBuf>,

    /// Offer the tools that write, edit, move and delete files
    #[arg(
        long,
        env = "MCP_ALLOW_WRITE",
        value_name = "BOOL",
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        num_args = 0..=1,
        require_equals = true,
        default_value_t = false,
        default_missing_value = "true"
    )]
    pub allow_write: bool,

    /// The largest file that is read, searched or written [default: 32 MiB to write or edit, 1 TiB
    /// to read or search]
    #[arg(
        long,
        env = "MCP_MAX_FILE_BYTES",
        value_name = "BYTES",
        default_value_t = DEFAULT_MAX_FILE_BYTES,
        hide_default_value = true
    )]
    pub max_file_bytes: u64,

    /// More paths to keep out of reach, as comma-separated .gitignore patterns; `!pattern` lifts a
    /// built-in rule
    #[arg(
        long,
        env = "MCP_DENY_PATHS",
        value_name = "PATTERNS",
        value_delimiter = ','
    )]
    pub deny_paths: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            workspace_root: None,
            allow_write: false,
            max_file_bytes: DEFAULT_MAX_FILE_BYTES,
            deny_paths: Vec::new(),
        }
    }
}

/// Client config files reach us without a shell to expand `~`.
pub(super) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The current directory, or why it is not safe to serve by default.
pub(super) fn default_root(listens_publicly: bool) -> Result<PathBuf, String> {
    if listens_publicly {
        return Err("the server may be reached from beyond loopback".into());
    }
    let current = Path::new(".")
        .canonicalize()
        .map_err(|error| format!("the current directory cannot be opened ({error})"))?;
    let holds_home = env::home_dir()
        .and_then(|home| home.canonicalize().ok())
        .is_some_and(|home| home.starts_with(&current));
    if holds_home || current.parent().is_none() {
        return Err(format!(
            "the current directory, {}, is too wide to serve unasked",
            current.display()
        ));
    }
    // The shell's spelling, which may pass through a link, is the one that users will send.
    let spelt = env::var_os("PWD")
        .map(PathBuf::from)
        .filter(|spelt| spelt.canonicalize().is_ok_and(|real| real == current));
    Ok(spelt.unwrap_or(current))
}
