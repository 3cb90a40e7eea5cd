//! `search_files`.

use serde_json::{Value, json};
use toolrack::workspace::{Query, Settings, Workspace};

use crate::toolbox_support::{Toolbox, utf16};

/// Each match as `path:line`.
fn places(found: &Value) -> Vec<String> {
    let matches = found["matches"].as_array().unwrap().iter();
    matches
        .map(|found| format!("{}:{}", found["path"].as_str().unwrap(), found["line"]))
        .collect()
}

async fn search(toolbox: &Toolbox, arguments: Value) -> Vec<String> {
    places(&toolbox.json("search_files", arguments).await)
}

#[tokio::test]
async fn lines_match_however_the_file_was_saved() {
    let toolbox = Toolbox::start(&[]);
    toolbox.put("bom", "\u{feff}needle 1\r\n");
    toolbox.put("binary", "needle 2\n\0");
    toolbox.put("latin1", b"caf\xe9\nneedle 3");
    toolbox.put("wide", utf16("hay\r\n\r\nneedle 4\r\n", u16::to_le_bytes));
    let expected = json!({ "stopped_early": false, "matches": [
        { "path": "bom", "line": 1, "text": "needle 1" },
        { "path": "latin1", "line": 2, "text": "needle 3" },
        { "path": "wide", "line": 3, "text": "needle 4" },
    ] });
    assert_eq!(
        toolbox
            .json("search_files", json!({ "pattern": r"^needle \d$" }))
            .await,
        expected
    );
}

#[tokio::test]
async fn gitignore_files_are_honoured_from_the_root_down() {
    let toolbox = Toolbox::start(&[]);
    toolbox.put(".gitignore", "\u{feff}*.log\r\ntarget/\r\n/top\r\n");
    toolbox.put("sub/.gitignore", "!keep.log\n/local\n");
    for name in
        ".hidden a.log top local target/x sub/b.log sub/keep.log sub/local sub/top sub/target/x"
            .split(' ')
    {
        toolbox.put(name, "needle");
    }
    for (path, expected) in [
        (
            ".",
            &[".hidden:1", "local:1", "sub/keep.log:1", "sub/top:1"][..],
        ),
        ("sub", &["sub/keep.log:1", "sub/top:1"]),
        ("target", &["target/x:1"]),
        ("a.log", &["a.log:1"]),
    ] {
        assert_eq!(
            search(&toolbox, json!({ "pattern": "needle", "path": path })).await,
            expected
        );
    }
}

#[tokio::test]
async fn a_glob_chooses_files_by_name_or_by_path() {
    let toolbox = Toolbox::start(&[]);
    for name in ["src/A.RS", "src/b.md", "src/deep/c.rs"] {
        toolbox.put(name, "needle");
    }
    for (glob, expected) in [
        ("*.rs", &["src/A.RS:1", "src/deep/c.rs:1"][..]),
        ("!*.rs", &["src/b.md:1"]),
        ("src/*.{rs,md}", &["src/A.RS:1", "src/b.md:1"]),
        ("./deep/**", &["src/deep/c.rs:1"]),
    ] {
        let arguments = json!({ "pattern": "needle", "path": "src", "glob": glob });
        assert_eq!(search(&toolbox, arguments).await, expected, "{glob}");
    }
}

#[tokio::test]
async fn credentials_never_show_in_results_and_keys_are_known_by_their_text() {
    let toolbox = Toolbox::start(&[("MCP_ALLOW_WRITE", "true")]);
    let header = ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ");
    toolbox.put("deploy", format!("{header}\n{}\nneedle", "A".repeat(64)));
    toolbox.put(
        "account.json",
        format!(r#"{{"needle":"{header}\n{}"}}"#, "A".repeat(64)),
    );
    toolbox.put("guide.md", format!("A needle file starts with {header}."));
    for name in [".env", "sub/.ENV.local", ".git/config", ".cursor/mcp.json"] {
        toolbox.put(name, "needle");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(".env", toolbox.path("alias")).unwrap();
    let found = toolbox
        .json("search_files", json!({ "pattern": "needle", "glob": "*" }))
        .await;
    assert_eq!(
        (places(&found), &found["note"]),
        (vec!["guide.md:1".into()], &Value::Null)
    );
    toolbox
        .refuses(
            "write_text_file",
            json!({ "path": "deploy", "content": "" }),
            "out of reach",
        )
        .await;
    for path in [".git", ".env", "deploy"] {
        toolbox
            .refuses(
                "search_files",
                json!({ "pattern": "x", "path": path }),
                "out of reach",
            )
            .await;
    }
    toolbox
        .refuses(
            "read_text_file",
            json!({ "path": "account.json" }),
            "out of reach",
        )
        .await;
}

#[tokio::test]
async fn a_search_says_when_it_stopped_and_its_pages_join_up_in_order() {
    let toolbox = Toolbox::start(&[]);
    let mut expected = Vec::new();
    for number in 0..250 {
        let name = format!("{:02}/{number:03}", number / 10);
        toolbox.put(&name, "needle\nhay\nneedle\n");
        expected.extend([format!("{name}:1"), format!("{name}:3")]);
    }
    let mut seen = Vec::new();
    loop {
        let page = toolbox
            .json(
                "search_files",
                json!({ "pattern": "needle", "offset": seen.len() }),
            )
            .await;
        assert!(places(&page).len() <= 200);
        seen.extend(places(&page));
        if page["stopped_early"] == false {
            break;
        }
        assert!(
            page["note"]
                .as_str()
                .unwrap()
                .contains(&format!("offset={}", seen.len()))
        );
    }
    assert_eq!(seen, expected);
}

#[tokio::test]
async fn long_lines_are_cut_round_the_match_and_large_files_are_named() {
    let toolbox = Toolbox::start(&[("MCP_MAX_FILE_BYTES", "50000")]);
    toolbox.put("min.js", format!("{0}needle{0}", "日".repeat(5_000)));
    toolbox.put("huge.log", "needle\n".repeat(10_000));
    let found = toolbox
        .json("search_files", json!({ "pattern": "needle" }))
        .await;
    let text = found["matches"][0]["text"].as_str().unwrap();
    assert!(text.starts_with('…') && text.contains("needle") && text.chars().count() < 310);
    assert!(
        found["note"]
            .as_str()
            .unwrap()
            .contains("huge.log (1 in all)")
    );
}

#[tokio::test]
async fn a_bad_pattern_or_glob_is_explained() {
    let toolbox = Toolbox::start(&[]);
    for (arguments, expected) in [
        (json!({ "pattern": "call(" }), "unclosed group"),
        (json!({ "pattern": "(?<=a)b" }), "look-around"),
        (json!({ "pattern": r"a\nb" }), "for one line"),
        (json!({ "pattern": "((a{999}){999}){999}" }), "size limit"),
        (
            json!({ "pattern": "a", "glob": "[" }),
            "glob: is not a glob",
        ),
        (
            json!({ "pattern": "a", "path": "missing" }),
            "does not exist",
        ),
    ] {
        toolbox.refuses("search_files", arguments, expected).await;
    }
}

#[test]
fn work_for_a_call_that_has_ended_does_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings {
        workspace_root: Some(folder.path().into()),
        allow_write: true,
        ..Settings::default()
    };
    let workspace = Workspace::open(&settings, false, None).unwrap();
    std::fs::write(folder.path().join("a"), "old").unwrap();
    let stop = ended::stop();
    assert!(
        workspace
            .search("", &Query::new("old", None).unwrap(), 1, &stop)
            .is_err()
    );
    assert!(workspace.list("", 0, &stop).is_err());
    assert!(workspace.write_text("a", "new", &stop).is_err());
    assert_eq!(workspace.read_text("a").unwrap(), "old");
}

/// The only way to a `Stop` that is set is to keep one from a call that is over.
mod ended {
    use std::sync::OnceLock;

    use toolrack::Stop;
    use toolrack::prelude::*;

    static KEPT: OnceLock<Stop> = OnceLock::new();

    /// Keeps its `Stop`.
    #[derive(Deserialize, JsonSchema, Validate)]
    struct Input {}

    struct Keep;

    impl Tool for Keep {
        type Input = Input;
        type Output = String;

        async fn call(_: Input, ctx: &Context) -> Result<String> {
            ctx.blocking(|stop| Ok(format!("{:?}", KEPT.set(stop.clone()))))
                .await
        }
    }

    pub fn stop() -> Stop {
        toolrack::testing::call::<Keep>(json!({})).unwrap();
        KEPT.get().unwrap().clone()
    }
}
