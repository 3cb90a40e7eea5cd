//! Finding a file by its name, and names that are not what they seem.
#![cfg(unix)]

use std::fs;

use base64::prelude::*;
use serde_json::json;

use crate::support::{Server, toolrack};
use crate::toolbox_support::{Toolbox, WRITING};

#[tokio::test]
async fn a_glob_alone_finds_files_by_name_and_says_when_it_matches_none() {
    let toolbox = Toolbox::start(&[]);
    for (name, bytes) in [
        ("src/__init__.py", ""),
        ("src/a.PY", "\0"),
        ("out/b.py", "x"),
        (".gitignore", "out"),
        (".ssh/c.py", ""),
    ] {
        toolbox.put(name, bytes);
    }
    let expected = json!({ "files": ["src/__init__.py", "src/a.PY"], "stopped_early": false });
    assert_eq!(
        toolbox
            .json("search_files", json!({ "glob": "*.py" }))
            .await,
        expected
    );
    for (arguments, advice) in [
        (json!({ "glob": "init" }), "*part*"),
        (json!({ "glob": "*.py,*.js", "pattern": "x" }), "*.{py,js}"),
    ] {
        let note = toolbox.json("search_files", arguments).await["note"].to_string();
        assert!(
            note.contains("matched no file") && note.contains(advice),
            "{note}"
        );
    }
    let no_line = toolbox
        .json("search_files", json!({ "glob": "*.py", "pattern": "x" }))
        .await;
    assert_eq!(no_line, json!({ "matches": [], "stopped_early": false }));
    assert_eq!(
        toolbox.json("search_files", json!({ "path": "src" })).await,
        expected
    );

    assert_eq!(
        toolbox
            .json("search_files", json!({ "glob": toolbox.path("src/*.py") }))
            .await,
        expected
    );
    for path in ["src\\a.PY", "src/a.py", "src/a.PY:20"] {
        toolbox
            .refuses(
                "read_text_file",
                json!({ "path": path }),
                "Use \"src/a.PY\"",
            )
            .await;
    }

    for number in 0..250 {
        toolbox.put(&format!("many/{number:03}.txt"), "");
    }
    let second = toolbox
        .json("search_files", json!({ "glob": "*.txt", "offset": 200 }))
        .await;
    assert_eq!(second["files"][0], "many/200.txt");
}

#[tokio::test]
async fn what_a_shell_would_expand_never_becomes_a_folder() {
    let toolbox = Toolbox::start(&[]);
    toolbox.put("project/keep", "");
    let mut command = toolrack();
    command.envs([WRITING]).env("HOME", toolbox.path(""));
    let server = Server::start(command.current_dir(toolbox.path("project")));
    let write = async |path: &str| {
        server
            .call("write_text_file", json!({ "path": path, "content": "x" }))
            .await
            .to_string()
    };
    assert!(write("~/notes.txt").await.contains("outside the workspace"));
    for path in [
        "~ann/a",
        "$HOME/a",
        "${HOME}/a",
        "%APPDATA%\\a",
        "C:\\a",
        "c:/a",
        "file:///a",
    ] {
        assert!(write(path).await.contains("not expanded"), "{path}");
    }
    assert_eq!(fs::read_dir(toolbox.path("project")).unwrap().count(), 1);
    for (path, file) in [
        ("~/project/a", "a"),
        ("~$b.docx", "~$b.docx"),
        ("$id/c", "$id/c"),
        ("./~d/e", "~d/e"),
    ] {
        write(path).await;
        assert_eq!(toolbox.get(&format!("project/{file}")), b"x");
    }
}

// The file systems of macOS take both Unicode forms as one name.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_only_looks_right_gets_the_real_one() {
    let toolbox = Toolbox::start(&[WRITING, ("MCP_DENY_PATHS", "a\u{a0}b")]);
    toolbox.put("Cafe\u{301}/9.52\u{202f}AM.txt", "x");
    toolbox.put("a\u{a0}b", "denied");
    let (path, real) = ("Caf\u{e9}/9.52 AM.txt", r#""Cafe\u0301/9.52\u202fAM.txt""#);
    for (tool, arguments) in [
        ("read_text_file", json!({ "path": path })),
        ("write_text_file", json!({ "path": path, "content": "" })),
        (
            "edit_text_file",
            json!({ "path": path, "edits": [{ "old_text": "x", "new_text": "" }] }),
        ),
        ("move_file", json!({ "from": path, "to": "b" })),
        ("delete_file", json!({ "path": path })),
        ("search_files", json!({ "path": path, "pattern": "x" })),
    ] {
        toolbox.refuses(tool, arguments, real).await;
    }
    toolbox
        .refuses(
            "write_text_file",
            json!({ "path": "Caf\u{e9}/new", "content": "" }),
            r"Cafe\u0301/new",
        )
        .await;
    toolbox
        .refuses(
            "read_text_file",
            json!({ "path": "a b" }),
            "does not exist. Paths start",
        )
        .await;
    let found = toolbox
        .json("search_files", json!({ "glob": "Caf\u{e9}/*2 AM*" }))
        .await;
    assert_eq!(found["files"][0], "Cafe\u{301}/9.52\u{202f}AM.txt");
    toolbox
        .text(
            "move_file",
            json!({ "from": "Cafe\u{301}", "to": "Caf\u{e9}" }),
        )
        .await;
}

#[tokio::test]
async fn an_image_is_known_by_its_bytes_and_comes_as_an_image() {
    let toolbox = Toolbox::start(&[]);
    for (bytes, mime) in [
        (&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], "image/png"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "image/jpeg"),
        (b"GIF89a\x01\0\x01\0", "image/gif"),
        (b"RIFF\x10\0\0\0WEBPVP8 ", "image/webp"),
    ] {
        toolbox.put("picture.png", bytes);
        let result = toolbox
            .server
            .call("read_text_file", json!({ "path": "picture.png" }))
            .await;
        let block =
            json!({ "type": "image", "data": BASE64_STANDARD.encode(bytes), "mimeType": mime });
        assert_eq!(result["content"], json!([block]));
        toolbox.put("large.png", [bytes, &vec![0; 4_000_000]].concat());
        toolbox
            .refuses(
                "read_text_file",
                json!({ "path": "large.png" }),
                "smaller copy",
            )
            .await;
    }
}
