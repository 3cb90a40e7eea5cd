//! `toolrack import`.

use serde_json::json;

use crate::api_support::assert_has;
use crate::support::{failure_of, toolrack};

#[test]
fn a_clients_servers_become_tables_without_their_secrets() {
    let config = json!({ "mcpServers": {
        "my files": { "command": "npx", "args": ["-y", "@acme/files@2.1.0", "/srv/notes"], "env": { "FILES_TOKEN": "hush1" }, "autoApprove": [] },
        "db": { "command": "db-server", "args": ["postgres://app:hush2@localhost/app", "--api-key", "hush3", "--token=hush4", "--port", "80", "--key=${DB_KEY}"] },
        "wiki": { "url": "https://wiki.example/mcp", "headers": { "Authorization": "Bearer hush5", "X-Key": "hush6" } },
        "zap": { "url": "https://zap.example/s/hush7abcdefghijklmnop/mcp" },
        "off": { "command": "x", "disabled": true },
    } });
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mcp.json");
    std::fs::write(
        &file,
        format!("\u{feff}// mine\n{config:#}").replace('\n', "\r\n"),
    )
    .unwrap();
    let output = toolrack().arg("import").arg(&file).output().unwrap();
    let [tables, notes] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        !tables.contains("hush") && !notes.contains("hush"),
        "{tables}{notes}"
    );
    assert_has(
        &tables,
        &[
            "[mcp.my_files]",
            r#"["npx", "-y", "@acme/files@2.1.0", "/srv/notes"]"#,
            r#""--port", "80", "--key=${env:DB_KEY}""#,
            r#"{ type = "bearer", env = "WIKI_TOKEN" }"#,
        ],
    );
    assert_has(
        &notes,
        &[
            "set FILES_TOKEN",
            "set DB_ARGUMENT_1",
            "set ZAP_URL",
            "`autoApprove` is not carried over",
            "off is left out",
        ],
    );

    std::fs::write(folder.path().join("my.toml"), tables).unwrap();
    assert_has(
        failure_of(
            toolrack()
                .current_dir(&folder)
                .args(["check", "--config", "my.toml"]),
        ),
        &["mcp.db.command", "DB_ARGUMENT_1 is not set"],
    );
    std::fs::write(&file, "{}").unwrap();
    assert_has(
        failure_of(toolrack().arg("import").arg(&file)),
        &["lists no server"],
    );
}
