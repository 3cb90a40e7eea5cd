//! Makes cargo notice a file that appears in `src/tools/`, without rebuilding the library.
//!
//! `rerun-if-changed=src/tools` would rebuild the library after every edit to a tool. So the binary
//! depends on the folder instead. A program can include only files, but cargo splits the names of
//! included files at white space. `src/main.rs` therefore includes an empty file named
//! `empty<space>src/tools`, which cargo takes for the file `empty` and the folder `src/tools`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, io};

/// rustc escapes a plain space, and Windows allows no tab in a name.
const NO_BREAK_SPACE: char = '\u{a0}';

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = env::var("OUT_DIR").map_err(io::Error::other)?;
    File::create(format!("{out}/empty"))?;
    let folder = format!("{out}/empty{NO_BREAK_SPACE}src");
    fs::create_dir_all(&folder)?;
    let link = Path::new(&folder).join("tools");
    // A cargo that does not split the name finds this file always new, so it still misses no tool.
    let far_future = SystemTime::now() + Duration::from_hours(24 * 365 * 50);
    File::create(&link)?.set_modified(far_future)?;
    println!("cargo::rustc-env=TOOLS_FOLDER={}", link.display());
    Ok(())
}
