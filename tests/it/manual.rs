//! Keeps the manual in step with the binary.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::toolrack;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|file| file.unwrap().path());
    (docs.chain([root.join("README.md")]))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn the_manual_and_the_help_name_the_same_settings() {
    let help = String::from_utf8(toolrack().arg("--help").output().unwrap().stdout).unwrap();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let setting = Regex::new(r"\bMCP_[A-Z_]+[A-Z]\b").unwrap();
    let settings_in = |text| {
        setting
            .find_iter(text)
            .map(|it| it.as_str())
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(settings_in(&manual), settings_in(&help));
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)(?:#[^)]*)?\)").unwrap();
    for (page, text) in pages() {
        for target in link.captures_iter(&text) {
            assert!(
                page.with_file_name(&target[1]).exists(),
                "{} links to {}",
                page.display(),
                &target[1]
            );
        }
    }
}

#[test]
fn every_page_with_rust_in_it_is_a_doctest() {
    let library = include_str!("../../src/lib.rs");
    for (page, _) in pages().iter().filter(|(_, text)| text.contains("```rust")) {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            library.contains(&format!("/{name}\")]")),
            "list {name} in src/lib.rs"
        );
    }
}
