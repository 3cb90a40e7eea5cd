//! Reading, listing and writing files through the server.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::json;
use toolrack::workspace::{Settings, Workspace};

use crate::support::{Server, failure_of, toolrack};
use crate::toolbox_support::{Toolbox, WRITING, utf16};

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let toolbox = Toolbox::start(&[]);
    let (clean, windows) = ("héllo\n日本語 🦀\n", "héllo\r\n日本語 🦀\r\n");
    for saved in [
        clean.into(),
        windows.into(),
        format!("\u{feff}{windows}").into(),
        utf16(windows, u16::to_le_bytes),
        utf16(clean, u16::to_be_bytes),
    ] {
        toolbox.put("sub/a.txt", saved);
        for path in ["sub/a.txt".into(), toolbox.path("sub/a.txt")] {
            assert_eq!(
                toolbox
                    .text("read_text_file", json!({ "path": path }))
                    .await,
                clean
            );
        }
    }
    toolbox.put("empty", "");
    assert_eq!(
        toolbox
            .text("read_text_file", json!({ "path": "empty" }))
            .await,
        ""
    );
}

#[tokio::test]
async fn what_is_not_readable_text_gets_a_clear_error() {
    let toolbox = Toolbox::start(&[("MCP_MAX_FILE_BYTES", "10")]);
    toolbox.put("image", b"\x89PNG\0\0");
    toolbox.put("latin1", b"ok\ncaf\xe9\n");
    toolbox.put("sub/full", "0123456789");
    toolbox.put("large", "0123456789+");
    assert!(
        Command::new("mkfifo")
            .arg(toolbox.path("fifo"))
            .status()
            .unwrap()
            .success()
    );
    for (path, expected) in [
        ("image", "binary file"),
        ("latin1", "see line 2"),
        ("large", "limit of 10 bytes"),
        ("fifo", "not a regular file"),
        ("sub", "is a folder"),
        (".", "is a folder"),
        ("missing", "does not exist"),
        ("large/x", "where a folder is needed"),
        ("a\0b", "cannot be used"),
    ] {
        toolbox
            .refuses("read_text_file", json!({ "path": path }), expected)
            .await;
    }
    toolbox
        .refuses(
            "list_directory",
            json!({ "path": "fifo" }),
            "where a folder is needed",
        )
        .await;
    assert_eq!(
        toolbox
            .text("read_text_file", json!({ "path": "sub/full" }))
            .await
            .len(),
        10
    );
}

#[tokio::test]
async fn following_the_pages_gives_the_whole_file() {
    let toolbox = Toolbox::start(&[]);
    let lines: String = (1..=4_000)
        .map(|number| format!("línea {number}\n"))
        .collect();
    let text = format!("{lines}{}\n{lines}no newline", "🦀".repeat(60_000));
    toolbox.put("long", &text);
    let pages = toolbox
        .pages("read_text_file", json!({ "path": "long" }))
        .await;
    assert!(pages.len() >= 6 && pages.concat() == text);

    let part = toolbox
        .text(
            "read_text_file",
            json!({ "path": "long", "offset": 7, "limit": 2 }),
        )
        .await;
    assert_eq!(
        part,
        "línea 7\nlínea 8\n\n[Lines 7 to 8 of 8002. For more, call again with offset=9.]"
    );
    toolbox
        .refuses(
            "read_text_file",
            json!({ "path": "long", "offset": 8_003 }),
            "8002 lines",
        )
        .await;
}

#[tokio::test]
async fn a_listing_is_sorted_with_kinds_and_sizes_and_without_credentials() {
    let toolbox = Toolbox::start(&[]);
    for name in ["c.txt", "a/x", ".env", ".git/config"] {
        toolbox.put(name, "12345");
    }
    symlink("c.txt", toolbox.path("b")).unwrap();
    let expected = json!({ "entries": [
        { "name": "a", "kind": "directory" },
        { "name": "b", "kind": "link" },
        { "name": "c.txt", "kind": "file", "size_bytes": 5 },
    ] });
    assert_eq!(toolbox.json("list_directory", json!({})).await, expected);
}

#[tokio::test]
async fn a_long_listing_comes_in_pages() {
    let toolbox = Toolbox::start(&[]);
    for number in 0..800 {
        toolbox.put(&format!("{number:03}"), "");
    }
    let first = toolbox.json("list_directory", json!({})).await;
    let shown = first["entries"].as_array().unwrap().len();
    assert!(
        first["note"]
            .as_str()
            .unwrap()
            .contains(&format!("offset={shown}"))
    );
    let second = toolbox
        .json("list_directory", json!({ "offset": shown }))
        .await;
    assert_eq!(second["entries"][0]["name"], shown.to_string());
    assert_eq!(second["entries"].as_array().unwrap().len(), 800 - shown);
    assert!(second["note"].is_null());
}

#[tokio::test]
async fn writing_is_offered_only_when_turned_on() {
    for (settings, offered) in [
        (&[][..], false),
        (&[("MCP_ALLOW_WRITE", "false")], false),
        (&[WRITING], true),
    ] {
        let names = Toolbox::start(settings).server.tool_names().await;
        assert_eq!(names.contains(&"write_text_file".into()), offered);
    }
}

#[tokio::test]
async fn a_write_creates_folders_keeps_the_mode_and_goes_through_links() {
    let toolbox = Toolbox::start(&[WRITING]);
    let written = toolbox
        .json(
            "write_text_file",
            json!({ "path": "a/b/run.sh", "content": "é" }),
        )
        .await;
    assert_eq!(
        written,
        json!({ "path": "a/b/run.sh", "size_bytes": 2, "created": true })
    );

    let script = toolbox.path("a/b/run.sh");
    fs::set_permissions(&script, Permissions::from_mode(0o750)).unwrap();
    symlink("a/b/run.sh", toolbox.path("link")).unwrap();
    let written = toolbox
        .json(
            "write_text_file",
            json!({ "path": "link", "content": "new\r\n" }),
        )
        .await;
    assert_eq!(written["created"], false);
    assert_eq!(fs::read_to_string(&script).unwrap(), "new\r\n");
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
    assert!(toolbox.path("link").is_symlink());
}

#[tokio::test]
async fn a_refused_write_leaves_no_trace() {
    let toolbox = Toolbox::start(&[WRITING, ("MCP_MAX_FILE_BYTES", "4")]);
    toolbox.put("locked", "old");
    fs::set_permissions(toolbox.path("locked"), Permissions::from_mode(0o444)).unwrap();
    for (path, content, expected) in [
        ("new/large", "ééé", "limit of 4 bytes"),
        ("new/.env", "", "out of reach"),
        (".git/hooks/pre-commit", "", "out of reach"),
        ("new/", "", "is a folder"),
        ("locked", "", "read-only"),
        ("locked/x", "", "where a folder is needed"),
    ] {
        toolbox
            .refuses(
                "write_text_file",
                json!({ "path": path, "content": content }),
                expected,
            )
            .await;
    }
    assert_eq!(fs::read_dir(toolbox.path(".")).unwrap().count(), 1);
}

/// A limit on file size fails a write halfway, as a full disk does.
#[tokio::test]
async fn a_full_disk_leaves_the_old_file_whole_and_the_server_running() {
    let mut shell = Command::new("/bin/sh");
    shell
        .env_clear()
        .envs([WRITING])
        .args(["-c", "ulimit -f 8; exec \"$0\""]);
    let toolbox = Toolbox::run(shell.arg(toolrack().get_program()));
    toolbox.put("a.txt", "old");
    let arguments = json!({ "path": "a.txt", "content": "x".repeat(50_000) });
    toolbox
        .refuses("write_text_file", arguments, "too large")
        .await;
    assert_eq!(fs::read_dir(toolbox.path(".")).unwrap().count(), 1);
    assert_eq!(
        toolbox
            .text("read_text_file", json!({ "path": "a.txt" }))
            .await,
        "old"
    );
}

#[tokio::test]
async fn the_root_is_named_only_while_a_file_tool_is_served() {
    for (tools, is_named) in [("greeter", false), ("search_files", true)] {
        let toolbox = Toolbox::start(&[("MCP_TOOLS", tools)]);
        let read = toolbox
            .server
            .stateless("resources/read", json!({ "uri": "workspace://config" }));
        let text = read.send().await.unwrap().text().await.unwrap();
        let root = toolbox
            .path("")
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        assert_eq!(text.contains(&root), is_named, "{text}");
    }
}

#[tokio::test]
async fn the_file_tools_are_off_in_a_wide_directory_until_a_root_is_given() {
    let top = tempfile::tempdir().unwrap();
    let home = top.path().join("home");
    fs::create_dir_all(home.join("project")).unwrap();
    for (current, root, on) in [
        ("/".into(), None, false),
        (top.path().to_owned(), None, false),
        (home.clone(), None, false),
        (home.join("project"), None, true),
        ("/".into(), Some("~/project"), true),
    ] {
        let mut command = toolrack();
        command
            .current_dir(current)
            .env("HOME", &home)
            .envs([WRITING]);
        let server = Server::start(command.envs(root.map(|root| ("MCP_WORKSPACE_ROOT", root))));
        let names = server.tool_names().await;
        for tool in [
            "read_text_file",
            "list_directory",
            "search_files",
            "write_text_file",
        ] {
            assert_eq!(names.contains(&tool.into()), on, "{tool}");
        }
        if !on {
            server.process.log_line("Set MCP_WORKSPACE_ROOT");
        }
    }
}

#[test]
fn a_server_that_listens_publicly_serves_only_a_root_that_was_given() {
    let mut settings = Settings::default();
    let error = Workspace::open(&settings, true, None)
        .unwrap()
        .read_text("Cargo.toml");
    assert!(error.unwrap_err().to_string().contains("beyond loopback"));
    settings.workspace_root = Some(".".into());
    assert!(
        Workspace::open(&settings, true, None)
            .unwrap()
            .read_text("Cargo.toml")
            .is_ok()
    );
}

#[test]
fn a_bad_setting_stops_start_up_and_is_named() {
    for (name, value) in [
        ("MCP_WORKSPACE_ROOT", "no/such/folder"),
        ("MCP_DENY_PATHS", "[oops"),
        ("MCP_FETCH_ALLOW", "no-port"),
        ("MCP_FETCH_PROXY", "proxy:3128"),
    ] {
        let log = failure_of(toolrack().env(name, value).env("MCP_HTTP_PORT", "0"));
        assert!(log.contains(name), "{log}");
    }
}
