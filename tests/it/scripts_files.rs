//! Scripts as tools.

use serde_json::json;

use crate::api_support::assert_has;
use crate::scripts_support::{Scripts, text};
use crate::support::{Events, PATIENCE, Server, failure_of, success_of};

#[tokio::test]
async fn values_stay_text_and_the_environment_is_minimal() {
    let scripts = Scripts::new();
    scripts.sh(
        "echo",
        "inputs.the-text = 'string'\ninputs.count = { default = 3 }",
        r#"printf '%s|%s' "$ARG_THE_TEXT" "$ARG_COUNT""#,
    );
    scripts.sh(
        "json",
        "inputs.text = 'string'\ninputs.tags = 'integer[]?'",
        "cat",
    );
    scripts.sh("env", "env = ['WANTED']", "env");
    let server = Server::start(scripts.command("").envs([
        ("WANTED", "yes"),
        ("OTHER_KEY", "secret"),
        ("MCP_STATE_KEY", "secret-secret-secret"),
    ]));
    for value in ["$(touch pwned); `id` 'a' \"b\"", "-rf\n* é", " "] {
        assert_eq!(
            text(&server.call("echo", json!({ "the-text": value })).await),
            format!("{value}|3")
        );
    }
    assert_eq!(
        server.invoke("echo", json!({ "the-text": "a\0b" })).await.0,
        400
    );
    assert_eq!(
        server
            .invoke("echo", json!({ "the-text": "a", "more": 1 }))
            .await
            .0,
        400
    );
    let arguments = json!({ "tags": [1], "text": "a\0b" });
    assert_eq!(
        server.call("json", arguments.clone()).await["structuredContent"],
        arguments
    );
    let variables = server.call("env", json!({})).await;
    assert!(text(&variables).contains("WANTED=yes") && !text(&variables).contains("secret"));
}

#[tokio::test]
async fn each_kind_of_output_is_told_apart() {
    let scripts = Scripts::new();
    scripts.sh("fail", "", "seq 5000 >&2; echo 'it broke' >&2; exit 3");
    scripts.sh("draw", "", r"printf '\211PNG\r\n\032\n1234'");
    scripts.sh("count", "", "echo 'progress: 1/2 half way' >&2; echo done");
    scripts.sh("flood", "", "yes");
    scripts.sh(
        "long",
        "inputs.offset = 'string?'",
        "echo run >>runs; seq 10000",
    );
    let server = scripts.serve("");
    let failed = server.call("fail", json!({})).await;
    assert!(failed["isError"] == true && text(&failed).len() < 4000);
    assert_has(text(&failed), &["3", "5000\nit broke"]);
    assert_eq!(
        server.call("draw", json!({})).await["content"][0]["mimeType"],
        "image/png"
    );
    assert_has(text(&server.call("flood", json!({})).await), &["8 MiB"]);

    let mut events = Events::open(server.stateless(
        "tools/call",
        json!({ "name": "count", "_meta": { "progressToken": 1 } }),
    ))
    .await;
    assert_eq!(
        events.next().await.unwrap()["params"],
        json!({ "progressToken": 1, "progress": 1.0, "total": 2.0, "message": "half way" })
    );
    assert_eq!(text(&events.next().await.unwrap()["result"]), "done\n");

    assert_has(
        text(&server.call("long", json!({ "output_offset": 5 })).await),
        &["nothing was run"],
    );
    assert_has(
        text(&server.call("long", json!({})).await),
        &["output_offset=2"],
    );
    assert!(
        text(
            &server
                .call("long", json!({ "output_offset": 25_000 }))
                .await
        )
        .ends_with("10000\n")
    );
    assert_eq!(
        std::fs::read_to_string(scripts.path("runs")).unwrap(),
        "run\n"
    );
}

#[test]
fn a_file_works_however_it_was_saved() {
    let scripts = Scripts::new();
    let script = "#!/usr/bin/env sh\n# --- Toolrack\n# description = 'Says where it is.'\n# ---\nif true; then\n  basename \"$0\"\nfi\n";
    for (file, bytes) in [
        ("plain", script.to_owned()),
        (
            "Crlf.SH",
            format!("\u{feff}{}", script.replace('\n', "\r\n")),
        ),
    ] {
        scripts.write(&format!("scripts/{file}"), bytes);
        let name = file.split('.').next().unwrap();
        assert_eq!(
            success_of(&mut scripts.command(&format!("call {name}"))),
            format!("{file}\n")
        );
    }
    success_of(&mut scripts.command("new shout --lang sh"));
    assert_eq!(
        success_of(&mut scripts.command("call shout text=hi")),
        "HI\n"
    );
    assert_has(
        failure_of(&mut scripts.command("new shout --lang python")),
        &["already exists"],
    );
    assert!(!success_of(scripts.command("list").env_remove("MCP_SCRIPTS")).contains("shout"));
}

#[tokio::test]
async fn a_broken_header_costs_only_its_tool_and_a_save_is_served() {
    let scripts = Scripts::new();
    scripts
        .sh("good", "", "echo fine")
        .sh("typo", "readonly = true", "")
        .sh("kind", "\ninputs.a = 'text'", "")
        .sh("greeter", "", "");
    scripts
        .sh("keys", "env = 'MCP_API_KEY'", "")
        .write("scripts/open.sh", "\n# --- toolrack\necho")
        .write("scripts/data.csv", "a,b");
    let server = scripts.serve("");
    for fault in [
        "typo.sh:3: readonly",
        "kind.sh:4: inputs.a",
        "open.sh:2:",
        "greeter.sh: two tools",
        "keys.sh:3: env",
    ] {
        server.process.log_line(fault);
    }
    assert_eq!(text(&server.call("good", json!({})).await), "fine\n");
    failure_of(&mut scripts.command("check"));

    scripts.sh("typo", "read_only = true", "echo mended");
    std::fs::remove_file(scripts.path("scripts/good.sh")).unwrap();
    let started = std::time::Instant::now();
    while (
        server.invoke("typo", json!({})).await.0,
        server.invoke("good", json!({})).await.0,
    ) != (200, 404)
    {
        assert!(started.elapsed() < PATIENCE);
    }
}

#[tokio::test]
async fn the_file_tools_cannot_write_what_is_run() {
    let scripts = Scripts::new();
    scripts.sh("any", "", "");
    for folder in ["helpers", "notes"] {
        std::fs::create_dir(scripts.path(folder)).unwrap();
    }
    std::os::unix::fs::symlink("scripts", scripts.path("door")).unwrap();
    scripts
        .write("helpers/build.sh", "")
        .write("notes/a.txt", "");
    scripts.write(
        "my.toml",
        "[command.build]\ndescription = 'Builds.'\nrun = ['sh', 'helpers/build.sh']",
    );
    let server = scripts.serve("--allow-write --workspace-root . --config my.toml");
    for (path, status) in [
        ("scripts/new.sh", 422),
        ("door/any.sh", 422),
        ("SCRIPTS/lib/a.py", 422),
        ("helpers/other.sh", 422),
        ("notes/b.txt", 200),
    ] {
        let (found, body) = server
            .invoke("write_text_file", json!({ "path": path, "content": "x" }))
            .await;
        assert_eq!(found, status, "{path}: {body}");
    }
    for (source, destination) in [("notes/a.txt", "scripts/a.sh"), ("scripts", "old")] {
        let (_, body) = server
            .invoke("move_file", json!({ "from": source, "to": destination }))
            .await;
        assert_has(body.to_string(), &["whose programs"]);
    }
}
