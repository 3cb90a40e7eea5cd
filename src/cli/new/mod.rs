//! `toolrack new`.

#[cfg(feature = "scripts")]
mod script;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Args;
use heck::{ToSnakeCase, ToUpperCamelCase};

use super::{package, terminal};
use crate::cli::{Failure, Result};
use crate::handler::{Kind, Registration, names};

const TOOLS: &str = "src/tools";

#[derive(Args)]
pub(super) struct New {
    /// The name that clients will call, such as get_weather
    #[arg(value_parser = parse_name)]
    name: String,
    /// Write a script in this language instead of a Rust file
    #[cfg(feature = "scripts")]
    #[arg(long, ignore_case = true)]
    lang: Option<script::Language>,
    /// The folder of scripts
    #[cfg(feature = "scripts")]
    #[arg(
        long,
        env = "MCP_SCRIPTS",
        value_name = "DIR",
        default_value = "scripts"
    )]
    scripts: std::path::PathBuf,
}

impl New {
    pub(super) fn run(&self) -> Result<()> {
        #[cfg(feature = "scripts")]
        if let Some(language) = self.lang {
            return script::write(&self.name, language, &self.scripts);
        }
        let (name, root) = (&self.name, package::root()?);
        if !root.join(TOOLS).is_dir() {
            return Err(Failure::from(format!(
                "{} has no {TOOLS} folder; make it and write `toolrack::tools!();` in main.rs, or start with `init`",
                root.display()
            )));
        }
        let mut module = name.to_snake_case();
        // To people and to other macros these names mean something else.
        if matches!(&*module, "mod" | "lib" | "main") {
            module.push_str("_tool");
        }
        let file = format!("{TOOLS}/{module}.rs");
        let taken = |by: &str| Failure::from(format!("{by} already exists; choose another name"));
        if let Some(source) = definition_of(name, &root) {
            return Err(taken(&format!("the tool `{name}` in {source}")));
        }
        // These would be the same module.
        for twin in [
            format!("{}.rs", module.replace('_', "-")),
            format!("{module}/mod.rs"),
        ] {
            if root.join(TOOLS).join(&twin).exists() {
                return Err(taken(&format!("{TOOLS}/{twin}")));
            }
        }
        let text = tool_file(name);
        File::create_new(root.join(&file))
            .and_then(|mut new| new.write_all(text.as_bytes()))
            .map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => taken(&file),
                _ => Failure::from(format!("cannot write {file}: {error}")),
            })?;
        terminal::print(&format!(
            "Wrote {file}\n  call it  cargo run -- call {name} text=hello\n  test it  cargo test --bins {module}"
        ))
    }
}

/// The file of this package that defines the tool, as far as the running program knows.
fn definition_of(name: &str, root: &Path) -> Option<&'static str> {
    inventory::iter::<Registration>()
        .map(|registration| (registration.entry)())
        .filter(|entry| entry.kind == Kind::Tool && entry.name == name)
        .find_map(|entry| entry.file.filter(|source| root.join(source).exists()))
}

pub(super) fn parse_name(name: &str) -> Result<String, String> {
    names::check(name, true).map_err(|rule| format!("{rule}, starting with a letter"))?;
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err("use a name starting with a letter".into());
    }
    Ok(name.to_owned())
}

pub(super) fn tool_file(name: &str) -> String {
    // With its suffix, no name can hide `Input`, `String` or `Tool`.
    include_str!("tool.rs.in")
        .replace("$TYPE", &format!("{}Tool", name.to_upper_camel_case()))
        .replace("$NAME", name)
}
