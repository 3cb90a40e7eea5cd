//! Where clients keep their configs, when that depends on the machine.

use std::env;
use std::path::{self, Path, PathBuf};

use super::edit::Format;
use super::file;
use crate::cli::{Failure, Result};

const DESKTOP_CONFIG: &str = "claude_desktop_config.json";
/// The end of the name stands for the publisher, so nobody else's package has this folder.
const DESKTOP_PACKAGE: &str = "Claude_pzs8sxrjxfjjc";

pub(super) fn home() -> Result<PathBuf> {
    env::home_dir()
        .ok_or_else(|| Failure::from("there is no home folder; name the config with --file"))
}

/// The folder that `variable` names, or else `in_home`.
fn folder(variable: &str, in_home: &str) -> Result<PathBuf> {
    match env::var_os(variable).filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(path::absolute(folder)?),
        None => Ok(home()?.join(in_home)),
    }
}

pub(super) fn codex_global() -> Result<PathBuf> {
    Ok(folder("CODEX_HOME", ".codex")?.join("config.toml"))
}

/// opencode follows the XDG rules on macOS and Windows too.
pub(super) fn opencode(global: bool, entry: [&str; 2]) -> Result<PathBuf> {
    let folder = if global {
        folder("XDG_CONFIG_HOME", ".config")?.join("opencode")
    } else {
        env::current_dir()?
    };
    let (json, jsonc) = (folder.join("opencode.json"), folder.join("opencode.jsonc"));
    let has_entry = |path: &Path| {
        let text = file::read(path).unwrap_or_default();
        (Format::Json.parse(&text)).is_ok_and(|config| !config.members(&entry).is_empty())
    };
    // opencode merges the two files, so a second entry would inherit the first one's token.
    let is_jsonc = has_entry(&jsonc) || (jsonc.exists() && !has_entry(&json));
    Ok(if is_jsonc { jsonc } else { json })
}

pub(super) fn claude_desktop() -> Result<PathBuf> {
    Ok(match env::consts::OS {
        "macos" => desktop_config_in(&home()?.join("Library/Application Support")),
        "windows" => claude_desktop_on_windows(
            &folder("APPDATA", "AppData/Roaming")?,
            &folder("LOCALAPPDATA", "AppData/Local")?,
        ),
        _ => desktop_config_in(&folder("XDG_CONFIG_HOME", ".config")?),
    })
}

fn desktop_config_in(app_data: &Path) -> PathBuf {
    app_data.join("Claude").join(DESKTOP_CONFIG)
}

/// Windows gives an MSIX package a private `%APPDATA%`, whose files hide those of the real one.
fn claude_desktop_on_windows(roaming: &Path, local: &Path) -> PathBuf {
    let package = local.join("Packages").join(DESKTOP_PACKAGE);
    let private = desktop_config_in(&package.join("LocalCache").join("Roaming"));
    let plain = desktop_config_in(roaming);
    // A new private file would hide the servers that the user has in the plain one.
    if private.exists() || (package.is_dir() && !plain.exists()) {
        private
    } else {
        plain
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn on_windows_the_config_is_the_one_that_claude_desktop_sees() {
        let plain = "Roaming/Claude/claude_desktop_config.json";
        let private = &*format!("Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/{plain}");
        let package = "Local/Packages/Claude_pzs8sxrjxfjjc/Settings/settings.dat";
        let namesake = &*format!("Local/Packages/Claude_0000000000000/LocalCache/{plain}");
        for (files, expected) in [
            (&[][..], plain),
            (&[namesake], plain),
            (&[package], private),
            (&[package, plain], plain),
            (&[package, plain, private], private),
        ] {
            let root = tempfile::tempdir().unwrap();
            let at = |file: &str| root.path().join(file);
            for file in files {
                fs::create_dir_all(at(file).parent().unwrap()).unwrap();
                fs::write(at(file), "{}").unwrap();
            }
            let found = claude_desktop_on_windows(&at("Roaming"), &at("Local"));
            assert_eq!(found, at(expected), "{files:?}");
        }
    }
}
