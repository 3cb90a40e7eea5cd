//! Makes cargo notice files that appear in `src/tools/`, and explains a name that cannot work.

use std::{fs, io};

const TOOLS: &str = "src/tools";

#[rustfmt::skip]
const KEYWORDS: [&str; 51] = [
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do",
    "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "Self",
    "static", "struct", "super", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={TOOLS}");
    for file in fs::read_dir(TOOLS)? {
        let name = file?.file_name();
        let name = name.to_string_lossy();
        if let Some(fault) = name.strip_suffix(".rs").and_then(fault_of) {
            println!(
                "cargo::error={TOOLS}/{}: {fault}; rename it to something like my_tool.rs",
                name.escape_debug()
            );
        }
    }
    Ok(())
}

fn fault_of(stem: &str) -> Option<&'static str> {
    if stem.is_empty()
        || !stem
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
    {
        Some("a tool file is a Rust module, so its name may have only letters, digits, `_` and `-`")
    } else if KEYWORDS.contains(&stem) || matches!(stem, "_" | "lib" | "main") {
        Some("a tool file is a Rust module, and Rust reserves this name")
    } else {
        None
    }
}
