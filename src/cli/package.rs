//! The Cargo package that a command is run in.

use std::path::PathBuf;

use crate::cli::{Failure, Result};

/// The nearest folder with a `Cargo.toml`, as cargo finds it.
pub(super) fn root() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let root = here
        .ancestors()
        .find(|folder| folder.join("Cargo.toml").is_file());
    root.map(PathBuf::from).ok_or_else(|| {
        Failure::from("there is no Cargo.toml here or above; run this in your server's package")
    })
}
