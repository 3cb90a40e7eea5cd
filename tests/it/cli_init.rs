//! `init`. The own-server suite builds what it writes.

use std::fs;

use crate::support::{failure_of, success_of, toolrack};

#[test]
fn a_project_names_itself_and_where_toolrack_is() {
    let folder = tempfile::tempdir().unwrap();
    let url = r#"file:///a "b"\$NAME"#;
    success_of(
        toolrack()
            .args(["init", "my-shop", "--git", url])
            .current_dir(&folder),
    );
    let manifest = fs::read_to_string(folder.path().join("my-shop/Cargo.toml")).unwrap();
    let manifest: toml_edit::DocumentMut = manifest.parse().unwrap();
    assert_eq!(manifest["package"]["name"].as_str(), Some("my-shop"));
    assert_eq!(
        manifest["dependencies"]["toolrack"]["git"].as_str(),
        Some(url)
    );
}

#[test]
fn a_bad_name_or_place_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("taken/src")).unwrap();
    for (args, expected) in [
        ("taken", "already exists"),
        ("serde", "choose another"),
        ("../up", "starting with a letter"),
        ("shop --path .", "--path or --git"),
        ("shop --git here", "needs a URL"),
    ] {
        let message = failure_of(
            toolrack()
                .arg("init")
                .args(args.split(' '))
                .current_dir(&folder),
        );
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_server_with_no_tools_says_so() {
    let output = crate::support::example("own_server")
        .args(["list", "--exclude-tools", "*"])
        .output();
    assert!(
        String::from_utf8(output.unwrap().stderr)
            .unwrap()
            .contains("no tool is served")
    );
}
