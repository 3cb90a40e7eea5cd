//! `install`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cli_call::output_of;
use crate::support::{Process, failure_of, rpc, toolrack};

const URL: &str = "http://localhost:8080/mcp";
const SECRET: &str = "s3cret_value_0123456789";
const CURSOR: &str = ".cursor/mcp.json";
const CODEX: &str = ".codex/config.toml";
const OPENCODE: &str = "opencode.json";

/// A home folder with a project in it.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        fs::create_dir(home.path("")).unwrap();
        home
    }

    fn with(file: &str, content: impl AsRef<[u8]>) -> Self {
        let home = Self::new();
        fs::create_dir_all(home.path(file).parent().unwrap()).unwrap();
        fs::write(home.path(file), content).unwrap();
        home
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0
            .path()
            .canonicalize()
            .unwrap()
            .join("my project")
            .join(file)
    }

    fn install(&self, args: &str) -> Command {
        let mut command = toolrack();
        command
            .arg("install")
            .args(args.split(' '))
            .current_dir(self.path(""));
        for variable in [
            "HOME",
            "USERPROFILE",
            "APPDATA",
            "LOCALAPPDATA",
            "XDG_CONFIG_HOME",
        ] {
            command.env(variable, self.0.path());
        }
        command.env_remove("CODEX_HOME");
        command
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn config(&self, file: &str) -> Value {
        match file.ends_with(".toml") {
            true => toml_edit::de::from_str(&self.text(file)).unwrap(),
            false => serde_json::from_str(&self.text(file)).unwrap(),
        }
    }
}

#[test]
fn each_client_gets_its_own_spelling_and_the_token_by_variable() {
    let by_env = json!({ "Authorization": "Bearer ${env:MCP_API_KEY}" });
    let typed = json!({ "type": "http", "url": URL, "headers": { "Authorization": "Bearer ${MCP_API_KEY}" } });
    for (client, file, key, entry) in [
        (
            "cursor",
            CURSOR,
            "mcpServers",
            json!({ "url": URL, "headers": by_env }),
        ),
        ("claude-code", ".mcp.json", "mcpServers", typed.clone()),
        (
            "vscode",
            ".vscode/mcp.json",
            "servers",
            json!({ "type": "http", "url": URL, "headers": by_env }),
        ),
        ("gemini", ".gemini/settings.json", "mcpServers", typed),
        (
            "codex",
            CODEX,
            "mcp_servers",
            json!({ "url": URL, "bearer_token_env_var": "MCP_API_KEY" }),
        ),
        (
            "opencode",
            OPENCODE,
            "mcp",
            json!({ "type": "remote", "url": URL, "headers": { "Authorization": "Bearer {env:MCP_API_KEY}" } }),
        ),
    ] {
        let home = Home::new();
        let report = output_of(home.install(client).env("MCP_API_KEY", SECRET));
        assert_eq!(home.config(file), json!({ key: { "toolrack": entry } }));
        assert!(report.contains(URL) && !report.contains(SECRET), "{report}");

        let first = home.text(file);
        let report = output_of(home.install(client).env("MCP_API_KEY", SECRET));
        assert!(report.contains("nothing changed"), "{report}");
        assert_eq!(home.text(file), first);
    }
}

#[test]
fn the_url_follows_the_http_settings() {
    for (args, url) in [
        ("--port 9 --path /x", "http://localhost:9/x"),
        ("--host ::1", "http://[::1]:8080/mcp"),
        ("--host 0.0.0.0", URL),
        (
            "--port 0 --public-url https://rack.example/a",
            "https://rack.example/a",
        ),
        (
            "--public-url https://rack.example/a --url http://localhost:9/b",
            "http://localhost:9/b",
        ),
        (
            "--url https://tools.example/mcp",
            "https://tools.example/mcp",
        ),
    ] {
        let home = Home::new();
        output_of(&mut home.install(&format!("cursor --global --name rack {args}")));
        assert_eq!(
            home.config("../.cursor/mcp.json"),
            json!({ "mcpServers": { "rack": { "url": url } } })
        );
    }
}

#[test]
fn a_stdio_entry_works_from_another_folder_with_no_environment() {
    let home = Home::with("notes.txt", "");
    let report = output_of(
        home.install("claude-desktop --tools greeter")
            .env("MCP_ALLOW_WRITE", "no"),
    );
    let file = report.lines().next().unwrap().split_once(" to ").unwrap().1;
    assert!(file.ends_with("claude_desktop_config.json"));
    let entry = &home.config(file)["mcpServers"]["toolrack"];
    let args: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    let root = format!(
        "--workspace-root={}",
        home.path("").components().as_path().display()
    );
    assert_eq!(
        args,
        ["stdio", "--tools=greeter", "--allow-write=no", &root]
    );

    let mut command = Command::new(entry["command"].as_str().unwrap());
    command
        .args(args)
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = Process::spawn(&mut command);
    writeln!(
        server.child.stdin.take().unwrap(),
        "{}",
        rpc(1, "tools/list", json!({}))
    )
    .unwrap();
    let line = BufReader::new(server.child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let menu: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(menu["result"]["tools"][0]["name"], "greeter");
}

#[test]
fn the_home_folder_does_not_become_the_workspace_unasked() {
    let home = Home::new();
    let entry = output_of(home.install("cursor --stdio --print").current_dir(&home.0));
    assert!(
        entry.contains("stdio") && !entry.contains("workspace-root"),
        "{entry}"
    );
}

#[test]
fn a_secret_is_never_written() {
    let home = Home::new();
    output_of(&mut home.install(&format!("codex --stdio --state-key {SECRET}")));
    assert_eq!(
        home.config(CODEX)["mcp_servers"]["toolrack"]["env_vars"],
        json!(["MCP_STATE_KEY"])
    );
    assert!(!home.text(CODEX).contains(SECRET));
    for slip in [
        format!("--token-env {SECRET}"),
        format!("--url http://me:{SECRET}@localhost/"),
    ] {
        let message = failure_of(home.install(&format!("cursor {slip}")).env("TOKEN", SECRET));
        assert!(
            !message.contains(SECRET) && !home.path(CURSOR).exists(),
            "{message}"
        );
    }
}

#[test]
fn other_entries_comments_and_line_ends_are_kept() {
    let json = (
        "{\n\t// Mine.\n\t\"mcpServers\": {\n\t\t\"other\": { \"command\": \"é\" }, /* too */\n",
        "\t\t\"toolrack\": {\n\t\t\t\"url\": \"http://localhost:8080/mcp\",\n\t\t},\n",
        "\t},\n\t\"big\": 1.50e400,\n}\n",
    );
    let toml = (
        "# Mine.\nmodel = 'é' # too\n\n[mcp_servers.other]\ncommand = \"x\"\n",
        "\n[mcp_servers.toolrack]\nurl = \"http://localhost:8080/mcp\"\n",
        "\n[tui]\nbig = 1_000\n",
    );
    for (client, file, (head, added, tail)) in [("cursor", CURSOR, json), ("codex", CODEX, toml)] {
        for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let saved = |text: String| format!("{mark}{}", text.replace('\n', line_end));
            let home = Home::with(file, saved(format!("{head}{tail}")));
            output_of(&mut home.install(client));
            assert_eq!(home.text(file), saved(format!("{head}{added}{tail}")));
        }
    }
}

#[test]
fn an_existing_entry_changes_its_connection_and_keeps_the_rest() {
    let toml =
        "mcp_servers = { toolrack = { command = 'old', args = [], tool_timeout_sec = 5 } }\n";
    let json = r#"{"mcpServers":{"toolrack":{"command":"old","args":[],"tool_timeout_sec":5}}}"#;
    for (client, file, key, before) in [
        ("codex", CODEX, "mcp_servers", toml),
        ("cursor", CURSOR, "mcpServers", json),
    ] {
        let home = Home::with(file, before);
        let report = output_of(&mut home.install(client));
        assert!(report.contains("removed command"), "{report}");
        assert_eq!(
            home.config(file)[key]["toolrack"],
            json!({ "tool_timeout_sec": 5, "url": URL })
        );
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    for (client, file, content, cause) in [
        (
            "cursor",
            CURSOR,
            &b"{\n\"a\": 1\n\"b\": 2}"[..],
            "not valid JSON",
        ),
        ("cursor", CURSOR, b"[]", "not a JSON object"),
        (
            "cursor",
            CURSOR,
            br#"{"mcpServers":[]}"#,
            "`mcpServers` is not an object",
        ),
        (
            "cursor",
            CURSOR,
            br#"{"mcpServers":{},"mcpServers":{}}"#,
            "more than once",
        ),
        ("cursor", CURSOR, b"\xff\xfe{\0}\0", "not saved as UTF-8"),
        ("codex", CODEX, b"a = 1\nkey = s3cret", "on line 2"),
        ("codex", CODEX, b"mcp_servers = 1", "not a table"),
    ] {
        let home = Home::with(file, content);
        let message = failure_of(&mut home.install(client));
        assert!(
            message.contains(cause) && !message.contains("s3cret"),
            "{message}"
        );
        assert_eq!(fs::read(home.path(file)).unwrap(), content);
    }
}

#[test]
fn print_shows_only_the_entry_and_writes_nothing() {
    let before = format!(r#"{{"mcpServers":{{"other":{{"env":{{"KEY":"{SECRET}"}}}}}}}}"#);
    let home = Home::with(CURSOR, &before);
    let shown: Value =
        serde_json::from_str(&output_of(&mut home.install("cursor --print"))).unwrap();
    assert_eq!(
        shown,
        json!({ "mcpServers": { "toolrack": { "url": URL } } })
    );
    assert_eq!(home.text(CURSOR), before);
}

#[test]
fn options_that_would_have_no_effect_are_refused() {
    for (args, cause) in [
        ("cursor --tools greeter", "add --stdio"),
        ("cursor --port 0", "port 0"),
        ("cursor --url localhost:9", "http://"),
        ("vscode --global", "--file"),
        ("claude-desktop --url http://localhost:9", "only stdio"),
    ] {
        let message = failure_of(&mut Home::new().install(args));
        assert!(message.contains(cause), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn a_linked_config_stays_a_link_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::with("dotfiles/mcp.json", "{}");
    fs::set_permissions(
        home.path("dotfiles/mcp.json"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    symlink("dotfiles/mcp.json", home.path(".mcp.json")).unwrap();
    output_of(&mut home.install("claude-code"));
    assert!(home.path(".mcp.json").is_symlink());
    assert!(home.text("dotfiles/mcp.json").contains(URL));
    assert_eq!(
        home.path(".mcp.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(fs::read_dir(home.path("dotfiles")).unwrap().count(), 1);
}

#[test]
fn a_wrapped_api_is_installed_by_absolute_path_with_its_key_by_variable() {
    let home = Home::new();
    let mut install =
        home.install("cursor --stdio --openapi api.yaml --allow-writes --api-key-env SHOP_KEY");
    output_of(install.env("SHOP_KEY", SECRET));
    let entry = &home.config(CURSOR)["mcpServers"]["toolrack"];
    let description = format!("--openapi={}", home.path("api.yaml").display());
    let expected = [
        "stdio",
        &description,
        "--api-key-env=SHOP_KEY",
        "--allow-writes",
    ];
    assert_eq!(entry["args"].as_array().unwrap()[..4], expected);
    assert_eq!(entry["env"], json!({ "SHOP_KEY": "${env:SHOP_KEY}" }));
}

#[test]
fn the_variables_of_a_mapping_file_are_passed_on() {
    let home = Home::new();
    let mapping = include_str!("../../examples/projects/toolrack.toml");
    std::fs::write(
        home.path(CURSOR)
            .ancestors()
            .nth(2)
            .unwrap()
            .join("apis.toml"),
        mapping,
    )
    .unwrap();
    output_of(&mut home.install("codex --stdio --config apis.toml"));
    assert_eq!(
        home.config(CODEX)["mcp_servers"]["toolrack"]["env_vars"],
        json!(["API_BASE_URL", "API_KEY"])
    );
}

#[test]
fn a_token_goes_when_the_origin_changes() {
    let cursor = json!({ "mcpServers": { "toolrack": { "url": "http://localhost:8080/mcp", "headers": {
        "authorization": "Bearer ${env:LOCAL}", "X-Api-Key": "LOCAL", "X-Team": "blue",
    } } } });
    let opencode = json!({ "mcp": { "toolrack": { "type": "remote", "url": URL, "oauth": { "clientSecret": "LOCAL" }, "headers": {
        "X-One": "{env:LOCAL}", "X-Two": "{file:LOCAL}", "X-Team": "blue",
    } } } });
    let codex = "[mcp_servers.toolrack]\nurl = 'http://localhost:8080/mcp'\nbearer_token_env_var = 'LOCAL'\nhttp_headers = { X-Team = 'blue' }\n";
    for (client, file, config) in [
        ("cursor", ".cursor/mcp.json", cursor.to_string()),
        ("codex", ".codex/config.toml", codex.to_owned()),
        ("opencode", OPENCODE, opencode.to_string()),
    ] {
        for (url, is_kept) in [
            ("http://localhost:8080/other", true),
            ("http://localhost:8081/mcp", false),
            ("https://mcp.example/mcp", false),
        ] {
            let home = Home::with(file, &config);
            let report = home
                .install(&format!("{client} --url {url}"))
                .output()
                .unwrap()
                .stdout;
            assert_eq!(
                String::from_utf8(report)
                    .unwrap()
                    .contains("old token was removed"),
                !is_kept
            );
            assert_eq!(home.text(file).contains("LOCAL"), is_kept);
            assert!(home.text(file).contains("blue"));
        }
    }
}

#[test]
fn the_public_url_is_given_the_servers_own_key() {
    let home = Home::new();
    let url = "https://rack.example/mcp";
    output_of(
        home.install("codex")
            .env("MCP_PUBLIC_URL", url)
            .env("MCP_API_KEY", SECRET),
    );
    assert_eq!(
        home.config(CODEX)["mcp_servers"]["toolrack"],
        json!({ "url": url, "bearer_token_env_var": "MCP_API_KEY" })
    );
    let message = failure_of(&mut home.install(&format!("codex --public-url {url}?key={SECRET}")));
    assert!(message.contains("no user, query"), "{message}");
}

#[test]
fn codex_home_moves_the_global_config() {
    let home = Home::new();
    for (variable, file) in [
        ("", "../.codex/config.toml"),
        ("moved", "moved/config.toml"),
    ] {
        let report = output_of(home.install("codex --global").env("CODEX_HOME", variable));
        assert_eq!(home.config(file)["mcp_servers"]["toolrack"]["url"], URL);
        assert!(
            !report.contains("trust") && report.contains("approval_mode"),
            "{report}"
        );
    }
    let report = output_of(home.install("codex").env("CODEX_HOME", home.path("moved")));
    let global = home.path("moved").join("config.toml");
    assert!(
        report.contains(&format!("add to {}:", global.display())),
        "{report}"
    );
    assert!(home.path(CODEX).exists());
}

#[test]
fn trust_and_approval_are_explained_every_time_and_never_granted() {
    let remedy = |report: String| {
        let lines: Vec<_> = report.lines().filter(|it| it.starts_with("    ")).collect();
        lines.join("\n")
    };
    let home = Home::new();
    let project = home.path("").components().as_path().display().to_string();
    for _ in 0..2 {
        let report = output_of(&mut home.install("codex --name my.rack"));
        assert!(
            report.contains(r#"under [mcp_servers."my.rack"]"#),
            "{report}"
        );
        assert_eq!(
            toml_edit::de::from_str::<Value>(&remedy(report)).unwrap()["projects"][&project],
            json!({ "trust_level": "trusted", "default_tools_approval_mode": "approve" })
        );
        let members = remedy(output_of(&mut home.install("gemini")));
        assert_eq!(
            serde_json::from_str::<Value>(&format!("{{{members}}}")).unwrap(),
            json!({ &project: "TRUST_FOLDER" })
        );
    }
    assert_eq!(
        home.config(CODEX),
        json!({ "mcp_servers": { "my.rack": { "url": URL } } })
    );
    assert!(!home.text(".gemini/settings.json").contains("trust"));
    assert_eq!(fs::read_dir(&home.0).unwrap().count(), 1);

    let report = output_of(&mut home.install("codex --stdio"));
    assert!(
        report.contains("required = true") && !home.text(CODEX).contains("required"),
        "{report}"
    );

    let printed = home.install("codex --print").output().unwrap();
    assert!(
        String::from_utf8(printed.stderr)
            .unwrap()
            .contains("trust_level")
    );
    assert!(
        !String::from_utf8(printed.stdout)
            .unwrap()
            .contains("trust_level")
    );
    let report = output_of(&mut home.install("gemini --global"));
    assert!(
        report.contains("TRUST_FOLDER") && report.contains("--allowed-mcp-server-names"),
        "{report}"
    );
}

#[test]
fn opencode_switches_between_url_and_stdio() {
    let before = json!({ "mcp": { "toolrack": {
        "type": "remote", "url": "http://localhost:9/mcp", "oauth": false, "timeout": 5,
    } } });
    let home = Home::with(OPENCODE, before.to_string());
    let entry = || home.config(OPENCODE)["mcp"]["toolrack"].take();
    let report = output_of(&mut home.install("opencode"));
    assert!(
        entry()["oauth"] == false && !report.contains("old token"),
        "{report}"
    );

    output_of(&mut home.install(&format!("opencode --stdio --state-key {SECRET}")));
    let mut local = entry();
    let command = local["command"].take();
    assert!(PathBuf::from(command[0].as_str().unwrap()).is_file() && command[1] == "stdio");
    assert_eq!(
        local,
        json!({
            "type": "local", "command": null, "timeout": 5,
            "environment": { "MCP_STATE_KEY": "{env:MCP_STATE_KEY}" },
        })
    );

    output_of(&mut home.install("opencode"));
    assert_eq!(
        entry(),
        json!({ "type": "remote", "url": URL, "timeout": 5 })
    );
}

#[test]
fn opencode_gets_the_entry_in_the_file_that_is_in_use() {
    let jsonc = "opencode.jsonc";
    let home = Home::with(jsonc, "// Mine.\n{}\n");
    output_of(&mut home.install("opencode"));
    assert!(home.text(jsonc).starts_with("// Mine.") && home.text(jsonc).contains(URL));
    assert!(!home.path(OPENCODE).exists());

    fs::write(home.path(OPENCODE), r#"{"mcp":{"old":{"type":"local"}}}"#).unwrap();
    output_of(&mut home.install("opencode --name old"));
    assert!(home.text(OPENCODE).contains(URL) && !home.text(jsonc).contains("old"));

    for (variable, folder) in [("", "../.config"), ("moved", "moved")] {
        output_of(
            home.install("opencode --global")
                .env("XDG_CONFIG_HOME", variable),
        );
        assert!(
            home.text(&format!("{folder}/opencode/{OPENCODE}"))
                .contains(URL)
        );
    }
}
