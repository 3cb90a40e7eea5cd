//! `new`. The reload suite compiles and runs what it writes.

use std::fs;

use tempfile::TempDir;

use crate::cli_call::output_of;
use crate::support::{failure_of, toolrack};

fn package() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("src/tools")).unwrap();
    fs::write(folder.path().join("Cargo.toml"), "").unwrap();
    folder
}

#[test]
fn the_file_is_a_legal_module_and_the_tool_keeps_the_name_given() {
    let package = package();
    for (name, file) in [
        ("getWeather", "get_weather"),
        ("add-up", "add_up"),
        ("match", "match"),
        ("mod", "mod_tool"),
    ] {
        let report = output_of(
            toolrack()
                .args(["new", name])
                .current_dir(package.path().join("src")),
        );
        let file = format!("src/tools/{file}.rs");
        assert!(report.contains(&file), "{report}");
        let text = fs::read_to_string(package.path().join(file)).unwrap();
        assert!(text.contains(&format!("Some(\"{name}\")")) && text.contains("#[test]"));
    }
}

#[test]
fn nothing_is_overwritten_or_defined_twice() {
    let package = package();
    let files = ["get_weather.rs", "add-up.rs", "reverse_text.rs"]
        .map(|file| package.path().join("src/tools").join(file));
    files
        .iter()
        .for_each(|file| fs::write(file, "mine").unwrap());
    for name in ["get_weather", "getWeather", "add_up", "reverseText"] {
        let message = failure_of(toolrack().args(["new", name]).current_dir(&package));
        assert!(message.contains("already exists"), "{message}");
    }
    assert!(
        files
            .iter()
            .all(|file| fs::read_to_string(file).unwrap() == "mine")
    );
    assert_eq!(
        fs::read_dir(package.path().join("src/tools"))
            .unwrap()
            .count(),
        files.len()
    );
}

#[test]
fn a_bad_name_or_place_is_explained() {
    let package = package();
    for name in ["../escape", "a b", "9lives", "", "naïve", &"x".repeat(49)] {
        let message = failure_of(toolrack().args(["new", name]).current_dir(&package));
        assert!(message.contains("starting with a letter"), "{message}");
    }
    fs::remove_dir(package.path().join("src/tools")).unwrap();
    let message = failure_of(toolrack().args(["new", "fine"]).current_dir(&package));
    assert!(message.contains("no src/tools folder"), "{message}");
}
