//! Makes cargo notice files that appear in `src/tools/`, and explains a name that cannot work.

#[path = "src/cli/new/file_name.rs"]
mod file_name;

use std::{env, fs, io};

use file_name::{TOOLS, fault_of};

fn main() -> io::Result<()> {
    // Each run of this script rebuilds the library as well. `toolrack dev` watches the folder
    // itself (see src/tools/mod.rs), so that a tool edit rebuilds only the binary.
    println!("cargo::rerun-if-env-changed=TOOLRACK_DEV");
    if env::var_os("TOOLRACK_DEV").is_none() {
        println!("cargo::rerun-if-changed={TOOLS}");
    }
    for file in fs::read_dir(TOOLS)? {
        let name = file?.file_name();
        let name = name.to_string_lossy();
        if let Some(fault) = fault_of(&name) {
            println!(
                "cargo::error={TOOLS}/{}: {fault}; rename it to something like my_tool.rs",
                name.escape_debug()
            );
        }
    }
    Ok(())
}
