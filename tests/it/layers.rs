//! The import rules of docs/architecture.md.

use std::fs;
use std::path::Path;

use regex::Regex;

/// Each may import only those before it.
const CORE: [&str; 9] = [
    "budget",
    "protocol",
    "error",
    "settings",
    "handler",
    "catalog",
    "server",
    "transport",
    "extend",
];
const PARTS: [&str; 9] = [
    "audit",
    "child",
    "http_client",
    "watch",
    "metrics",
    "oauth",
    "rate_limit",
    "toolbox",
    "sources",
];

/// Each file of `module`, with the top-level modules that it names outside comments and tests.
fn imports(module: &str) -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let named = Regex::new(r"[^$]\bcrate::(\{[^;]*|\w+)").unwrap();
    let first_words = Regex::new(r"(?:^|[{,]\s*)([a-z_]+)\b").unwrap();
    let patterns = [format!("{module}.rs"), format!("{module}/**/*.rs")];
    let files = patterns
        .iter()
        .flat_map(|it| glob::glob(source.join(it).to_str().unwrap()).unwrap());
    let mut found = Vec::new();
    for file in files
        .map(Result::unwrap)
        .filter(|file| !file.ends_with("tests.rs"))
    {
        let text = fs::read_to_string(&file).unwrap();
        let code: String = (text.lines())
            .take_while(|line| *line != "mod tests {")
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for path in named.captures_iter(&code) {
            let words = first_words.captures_iter(&path[1]);
            found.extend(words.map(|word| (file.display().to_string(), word[1].to_owned())));
        }
    }
    found
}

#[test]
fn the_core_imports_only_what_is_above_it() {
    let mut seen = 0;
    for (position, module) in CORE.iter().enumerate() {
        for (file, import) in imports(module) {
            assert!(
                CORE[..=position].contains(&&*import),
                "{file} imports {import}"
            );
            seen += 1;
        }
    }
    assert!(seen > 100);
}

#[test]
fn an_optional_part_uses_only_the_public_api() {
    let mut seen = 0;
    for (position, module) in PARTS.iter().enumerate() {
        for (file, import) in imports(module) {
            let is_public = ["extend", "page", "settings"].contains(&&*import);
            assert!(
                is_public || PARTS[..=position].contains(&&*import),
                "{file} imports {import}"
            );
            seen += 1;
        }
    }
    assert!(seen > 100);
}
