//! `toolrack init`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::new::{parse_name, tool_file};
use super::{Result, terminal};

/// The crates that the new package depends on, and the names that cargo reserves.
const TAKEN: &str = "toolrack garde schemars serde serde_json tokio tracing std core alloc test build deps examples incremental";

#[derive(Args)]
pub(super) struct Init {
    /// The server's name, which is also its new folder
    #[arg(value_parser = parse_name)]
    name: String,
    /// The folder that toolrack is in [default: the one that this program was built from]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// The git repository that toolrack is in
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
}

impl Init {
    pub(super) fn run(&self) -> Result<()> {
        let (name, source) = (&self.name, self.source()?);
        if TAKEN
            .split(' ')
            .any(|taken| taken == name.replace('-', "_"))
        {
            return Err(
                format!("cargo or a dependency has the name `{name}`; choose another").into(),
            );
        }
        let folder = Path::new(name);
        if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut files| files.next().is_none()) {
            return Err(format!(
                "{name} already exists and is not an empty folder; choose another name"
            )
            .into());
        }
        let manifest = include_str!("Cargo.toml.in")
            .replace("$NAME", name)
            .replace("$SOURCE", &source);
        let cursor = json!({ "mcpServers": { name: { "url": "http://localhost:8080/mcp" } } });
        for (file, text) in [
            ("Cargo.toml", manifest.as_str()),
            ("build.rs", include_str!("build.rs.in")),
            ("src/main.rs", include_str!("main.rs.in")),
            ("src/tools/shout.rs", &tool_file("shout")),
            (".cargo/config.toml", "[alias]\ndev = \"run -- dev\"\n"),
            (".cursor/mcp.json", &format!("{cursor:#}\n")),
            (
                ".cursor/rules/writing-tools.mdc",
                include_str!("../../../.cursor/rules/writing-tools.mdc"),
            ),
            (".gitignore", "/target\n"),
        ] {
            let path = folder.join(file);
            (fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, text)))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        terminal::print(&format!(
            "Wrote {name}, with toolrack from {source}\n  cd {name}\n  serve it    cargo dev\n  test it     cargo test\n  add a tool  cargo run -- new get_weather"
        ))
    }

    /// Where toolrack is, as a key of the dependency. A JSON string is a TOML string too.
    fn source(&self) -> Result<String> {
        if let Some(url) = &self.git {
            url::Url::parse(url).map_err(|_| "--git needs a URL such as https://host/toolrack, ssh://git@host/toolrack or file:///folder")?;
            return Ok(format!("git = {}", json!(url)));
        }
        let path = std::path::absolute(
            self.path
                .as_deref()
                .unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR"))),
        )?;
        let manifest = fs::read_to_string(path.join("Cargo.toml")).unwrap_or_default();
        if !manifest.contains(r#"name = "toolrack""#) {
            return Err(format!(
                "toolrack is not in {}; say where it is with --path or --git",
                path.display()
            )
            .into());
        }
        Ok(format!("path = {}", serde_json::to_string(&path)?))
    }
}
