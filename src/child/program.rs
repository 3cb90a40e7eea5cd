//! A program that the config names: where it is, and the little that it inherits.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use tokio::process::Command;

/// What ordinary programs need in order to run, on Unix and on Windows.
const INHERITED: &str = "PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ TMPDIR SSL_CERT_FILE SSL_CERT_DIR \
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE";
const OUR_SECRETS: [&str; 3] = ["MCP_API_KEY", "SIMPLE_MCP_API_KEY", "MCP_STATE_KEY"];
/// Their first plain argument is code to run.
const INTERPRETERS: &str = "sh bash dash zsh ksh python node deno bun tsx ruby perl php lua pwsh powershell Rscript awk make uv npx";

#[derive(Clone, PartialEq)]
pub(crate) struct Program {
    pub path: PathBuf,
    folder: PathBuf,
    environment: Vec<(String, OsString)>,
}

impl Program {
    /// `name` is on the `PATH`, or else a path from `home`. It runs in `folder`.
    pub(crate) fn find(name: &str, home: &Path, folder: &Path) -> Result<Self, String> {
        let absolute = |path: PathBuf| {
            path::absolute(Path::new(".").join(path)).map_err(|error| error.to_string())
        };
        let endings: &[&str] = if cfg!(windows) {
            &[".exe", ".cmd", ".bat", ""]
        } else {
            &[""]
        };
        let places = if name.contains(path::is_separator) {
            vec![home.to_owned()]
        } else {
            search_path()
        };
        let mut candidates = places.iter().flat_map(|place| {
            endings
                .iter()
                .map(move |ending| place.join(format!("{name}{ending}")))
        });
        let path = candidates.find(|path| is_runnable(path));
        let path = path.ok_or_else(|| {
            format!("there is no program `{name}` that can be run; install it, or give its path")
        })?;
        let (path, folder) = (absolute(path)?, absolute(folder.to_owned())?);
        if !folder.is_dir() {
            return Err(format!(
                "it would run in {}, which is not a folder",
                folder.display()
            ));
        }
        let inherited = INHERITED
            .split(' ')
            .filter_map(|name| Some((name.to_owned(), env::var_os(name)?)));
        Ok(Self {
            path,
            folder,
            environment: inherited.collect(),
        })
    }

    /// Passes these variables on too.
    pub(crate) fn pass(&mut self, names: &[String]) -> Result<(), String> {
        for name in names {
            self.environment.push((name.clone(), variable(name)?));
        }
        Ok(())
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.environment.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Its file's name, without a version or an extension: `python` for `python3.12`.
    pub(crate) fn kind(&self) -> &str {
        let name = self
            .path
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default();
        name.trim_end_matches(".exe")
            .trim_end_matches(".cmd")
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    }

    /// The files and folders that decide what runs, given these arguments.
    pub(crate) fn code<'a>(&self, arguments: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
        let mut files = vec![self.path.clone()];
        let named = arguments
            .map(|argument| self.folder.join(argument))
            .filter(|path| path.is_file());
        if INTERPRETERS.split(' ').any(|it| it == self.kind()) {
            files.extend(named.take(1));
        } else {
            files.extend(named.filter(|path| is_runnable(path)));
        }
        files
            .iter()
            .flat_map(|file| folders_of(file))
            .chain(search_path())
            .collect()
    }
}

/// The value of a variable that the config hands to another program.
pub(crate) fn variable(name: &str) -> Result<OsString, String> {
    if OUR_SECRETS
        .iter()
        .any(|secret| secret.eq_ignore_ascii_case(name))
    {
        return Err(format!(
            "{name} is this server's own secret, and is never passed on"
        ));
    }
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err("list the names of variables, without values".into());
    }
    env::var_os(name)
        .ok_or_else(|| format!("{name} is not set; set it, or take it out of the config"))
}

/// The folder of a file, and of its target if it is a link.
pub(crate) fn folders_of(file: &Path) -> impl Iterator<Item = PathBuf> {
    let spellings = [path::absolute(file), file.canonicalize()];
    spellings
        .into_iter()
        .flatten()
        .filter_map(|file| Some(file.parent()?.to_owned()))
}

/// A relative entry would make whichever folder we are in a source of programs.
fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|place| place.is_absolute())
        .collect()
}

fn is_runnable(path: &Path) -> bool {
    cfg_select! {
        unix => path.metadata().is_ok_and(|it| it.is_file() && std::os::unix::fs::MetadataExt::mode(&it) & 0o111 != 0),
        _ => path.is_file(),
    }
}
