//! Which names a tool file can have.

#[rustfmt::skip]
const KEYWORDS: [&str; 51] = [
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do",
    "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "Self",
    "static", "struct", "super", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// The folder of tool files, from the package's root.
pub(crate) const TOOLS: &str = "src/tools";

/// Why a file of this name cannot be compiled in, if it is a Rust file and cannot.
pub(crate) fn fault_of(file_name: &str) -> Option<&'static str> {
    let stem = file_name.strip_suffix(".rs")?;
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if stem.is_empty() || !stem.chars().all(is_legal) {
        Some("a tool file is a Rust module, so its name may have only letters, digits, `_` and `-`")
    } else if KEYWORDS.contains(&stem) || matches!(stem, "_" | "lib" | "main") {
        Some("a tool file is a Rust module, and Rust reserves this name")
    } else {
        None
    }
}
