//! Runs `cargo build`, and learns from it what was built and from which files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::child::Tree;
use crate::cli::{Failure, Result};

/// The variables that `cargo run` sets for our own package. If they were passed on, build scripts
/// of dependencies that watch them would run again, and all that depends on those would be rebuilt.
const SET_BY_CARGO_RUN: [&str; 4] = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "OUT_DIR"];

pub(super) struct Cargo {
    args: Vec<OsString>,
    /// The name of the running program, which is the one to serve if the build makes several.
    program: OsString,
}

#[derive(Default)]
pub(super) struct Build {
    /// `None` if the code does not compile.
    pub(super) program: Option<PathBuf>,
    pub(super) sources: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    executable: Option<PathBuf>,
}

impl Cargo {
    pub(super) fn new(mut args: Vec<OsString>) -> Result<Self> {
        let running = env::current_exe()?;
        let program = running.file_name().unwrap_or_default().to_owned();
        if args.is_empty()
            && running
                .parent()
                .is_some_and(|folder| folder.ends_with("examples"))
        {
            args = vec!["--example".into(), program.clone()];
        }
        Ok(Self { args, program })
    }

    /// Builds, with the compiler's messages going to our stderr.
    pub(super) async fn build(&self) -> Result<Build> {
        let mut cargo = Tree::spawn(self.command())
            .map_err(|error| Failure::from(format!("cannot run cargo: {error}")))?;
        let mut build = Build::default();
        let mut programs = Vec::new();
        let stdout = cargo.leader.stdout.take().ok_or("cargo has no stdout")?;
        let mut lines = BufReader::new(stdout).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            let Ok(artifact) = serde_json::from_slice::<Artifact>(&line) else {
                continue;
            };
            if artifact.package_id.starts_with("path+") {
                build.sources.extend(
                    artifact
                        .manifest_path
                        .parent()
                        .into_iter()
                        .flat_map(sources_of),
                );
                programs.extend(artifact.executable);
            }
        }
        if cargo.wait().await?.success() {
            let program = self.choose(programs)?;
            build.sources.extend(inputs_of(&program));
            build.program = Some(program);
        }
        Ok(build)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        for (name, _) in env::vars_os() {
            if SET_BY_CARGO_RUN
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .args(["build", "--message-format=json-render-diagnostics"])
            .args(&self.args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        command
    }

    fn choose(&self, mut programs: Vec<PathBuf>) -> Result<PathBuf> {
        let built = programs.len();
        if built > 1 {
            programs.retain(|program| program.file_name() == Some(&self.program));
        }
        programs.pop().ok_or_else(|| {
            Failure::from(format!(
                "cargo built {built} programs; name the server with `dev -- --bin NAME`"
            ))
        })
    }
}

/// The paths of a package's sources, including those that do not exist yet.
pub(super) fn sources_of(package: &Path) -> [PathBuf; 3] {
    ["src", "Cargo.toml", "build.rs"].map(|name| package.join(name))
}

/// Every local file that went into `program`, such as one read by `include_str!`. Cargo lists
/// them in a make rule beside it.
fn inputs_of(program: &Path) -> Vec<PathBuf> {
    let rule = fs::read_to_string(program.with_extension("d")).unwrap_or_default();
    let rule = rule.replace("\\ ", "\0");
    let inputs = rule.split_whitespace().skip(1);
    let inputs = inputs.map(|input| PathBuf::from(input.replace('\0', " ")));
    // A build script that watches its whole package would bring in the workspace and `target`.
    inputs.filter(|input| input.is_file()).collect()
}
