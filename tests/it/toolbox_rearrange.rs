//! Moving and deleting files, and clearing away drafts.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Server, toolrack};
use crate::toolbox_support::{Toolbox, WRITING, private_key};

fn moving(from: &str, to: &str) -> Value {
    json!({ "from": from, "to": to })
}

#[tokio::test]
async fn a_move_keeps_the_mode_makes_folders_and_never_replaces() {
    let toolbox = Toolbox::start(&[WRITING]);
    toolbox.put("run.sh", "run");
    toolbox.put("taken/file", "taken");
    fs::create_dir(toolbox.path("empty")).unwrap();
    symlink("nowhere", toolbox.path("dangling")).unwrap();
    fs::set_permissions(toolbox.path("run.sh"), Permissions::from_mode(0o751)).unwrap();
    for (from, to, expected) in [
        ("run.sh", "taken/file", "never replaces"),
        ("run.sh", "dangling", "never replaces"),
        ("run.sh", "taken", "such as \"taken/run.sh\""),
        ("run.sh", "new/", "such as \"new/run.sh\""),
        ("taken", "empty", "already exists"),
        ("taken", "taken/new/in", "inside"),
        ("missing", "new/file", "does not exist"),
        (".", "new", "the workspace itself"),
        ("run.sh", "../run.sh", "outside"),
    ] {
        toolbox
            .refuses("move_file", moving(from, to), expected)
            .await;
    }
    assert!(!toolbox.path("new").exists() && !toolbox.path("taken/new").exists());

    assert_eq!(
        toolbox
            .text("move_file", moving("run.sh", "a/b/go.sh"))
            .await,
        "Moved to a/b/go.sh."
    );
    toolbox.text("move_file", moving("a", "c")).await;
    let moved = fs::metadata(toolbox.path("c/b/go.sh")).unwrap();
    assert_eq!(moved.permissions().mode() & 0o777, 0o751);
    assert_eq!(toolbox.get("taken/file"), b"taken");
}

#[tokio::test]
async fn a_link_is_moved_or_deleted_and_not_what_it_leads_to() {
    let toolbox = Toolbox::start(&[WRITING]);
    toolbox.put("real/file", "stays");
    for (target, slash) in [("real/file", ""), ("real", ""), ("real", "/")] {
        symlink(target, toolbox.path("link")).unwrap();
        toolbox
            .text("move_file", moving(&format!("link{slash}"), "moved"))
            .await;
        assert!(toolbox.path("moved").is_symlink());
        toolbox
            .text("delete_file", json!({ "path": format!("moved{slash}") }))
            .await;
        assert!(!toolbox.path("moved").is_symlink());
        assert_eq!(toolbox.get("real/file"), b"stays");
    }
    toolbox
        .refuses("delete_file", json!({ "path": "real" }), "not empty")
        .await;
    for path in ["real/file", "real"] {
        assert_eq!(
            toolbox.text("delete_file", json!({ "path": path })).await,
            format!("Deleted {path}.")
        );
        assert!(!toolbox.path(path).exists());
    }
}

#[tokio::test]
async fn the_deny_list_holds_at_both_ends_and_inside_a_moved_folder() {
    let toolbox = Toolbox::start(&[WRITING, ("MCP_DENY_PATHS", "/data/private")]);
    let files = [
        ".env",
        "plain",
        "app/deep/.env",
        "data/private/a",
        "x/settings.json",
        "y/private/a",
        "z/toolrack.toml",
    ];
    for name in files {
        toolbox.put(name, "text");
    }
    toolbox.put("keys/deploy", private_key());
    for (from, to) in [
        (".env", "env.txt"),
        ("plain", ".ssh/authorized_keys"),
        ("plain", "toolrack.toml"),
        ("plain", "prod.tfvars.bak"),
        ("plain", "secrets.yaml~"),
        ("app", "moved"),
        ("data", "moved"),
        ("x", ".claude"),
        ("z", "moved"),
        ("keys", "moved"),
        ("keys/deploy", "moved"),
    ] {
        let message = toolbox.refuses("move_file", moving(from, to), "").await;
        assert!(
            message.contains("out of reach") || message.contains("own config"),
            "{message}"
        );
        assert!(toolbox.path(from).exists() && !toolbox.path(to).exists());
    }
    for path in [".env", "keys/deploy", "data/private/a"] {
        toolbox
            .refuses("delete_file", json!({ "path": path }), "out of reach")
            .await;
        assert!(toolbox.path(path).exists());
    }
}

#[tokio::test]
async fn the_way_to_the_servers_own_config_cannot_be_changed() {
    let toolbox = Toolbox::start(&[]);
    toolbox.put("real/my.toml", "[api.a]\nbase_url = 'http://127.0.0.1:1'\ntools.b = { description = 'B', endpoint = 'GET /' }");
    symlink("real", toolbox.path("middle")).unwrap();
    symlink("real/../middle", toolbox.path("conf")).unwrap();
    let mut command = toolrack();
    command.envs([WRITING, ("MCP_CONFIG", "conf/my.toml")]);
    let server = Server::start(command.current_dir(toolbox.path("")));
    for path in ["conf", "middle", "real", "real/my.toml"] {
        for (tool, arguments) in [
            ("move_file", moving(path, "other")),
            ("delete_file", json!({ "path": path })),
        ] {
            let result = server.call(tool, arguments).await.to_string();
            assert!(result.contains("own config"), "{result}");
        }
    }
}

#[tokio::test]
async fn a_draft_is_never_shown_and_is_cleared_once_its_writer_has_gone() {
    const DRAFT: &str = "sub/.toolrack-0123456789abcdef.tmp";
    let (listing, search) = (json!({ "path": "sub" }), json!({ "pattern": "half" }));
    for settings in [&[WRITING][..], &[]] {
        let toolbox = Toolbox::start(settings);
        toolbox.put(DRAFT, "half");
        let writer = File::open(toolbox.path("sub")).unwrap();
        writer.lock().unwrap();
        assert_eq!(
            toolbox.json("list_directory", listing.clone()).await["entries"],
            json!([])
        );
        assert_eq!(
            toolbox.json("search_files", search.clone()).await["matches"],
            json!([])
        );
        assert!(toolbox.path(DRAFT).exists());
        writer.unlock().unwrap();
        toolbox.json("search_files", search.clone()).await;
        assert_eq!(toolbox.path(DRAFT).exists(), settings.is_empty());
    }
    let toolbox = Toolbox::start(&[WRITING]);
    toolbox.put(DRAFT, "half");
    toolbox.put("sub/.toolrack-mine.tmp", "a user's");
    toolbox
        .text("write_text_file", json!({ "path": "sub/a", "content": "" }))
        .await;
    assert!(!toolbox.path(DRAFT).exists() && toolbox.path("sub/.toolrack-mine.tmp").exists());
}
