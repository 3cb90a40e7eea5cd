//! `dev` with real servers, and a script in cargo's place. The reload
//! suite runs it with cargo itself.
#![cfg(unix)]

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Events, Server, answer, failure_of, toolrack, wait_for};

/// Fails while `src/broken.rs` exists. Each server that it "builds" notes its process id.
const CARGO: &str = r#"
if [ -e src/broken.rs ]; then echo 'the compiler says no' >&2; exit 101; fi
printf '#!/bin/sh\necho $$ >>servers\nexec "$BUILT" "$@"\n' >next && chmod +x next && mv next server
echo "{\"package_id\":\"path+x\",\"manifest_path\":\"$PWD/Cargo.toml\",\"executable\":\"$PWD/server\"}"
"#;

struct Package(TempDir);

impl Package {
    fn new() -> Self {
        let package = Self(TempDir::new().unwrap());
        fs::create_dir(package.0.path().join("src")).unwrap();
        package.save("Cargo.toml", "");
        // With `sh` as cargo, `cargo build` runs this file.
        package.save("build", CARGO);
        package
    }

    fn save(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    fn dev(&self) -> std::process::Command {
        let mut command = toolrack();
        command.arg("dev").current_dir(&self.0);
        command
            .env("CARGO", "sh")
            .env("BUILT", env!("CARGO_BIN_EXE_toolrack"));
        command
    }

    fn servers(&self) -> Vec<i32> {
        let ids = fs::read_to_string(self.0.path().join("servers")).unwrap_or_default();
        ids.lines().map(|id| id.parse().unwrap()).collect()
    }
}

/// A process that nobody has reaped yet counts as gone.
fn is_running(id: i32) -> bool {
    if cfg!(target_os = "linux") {
        return fs::read_to_string(format!("/proc/{id}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "));
    }
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(id).unwrap()).is_ok()
}

#[tokio::test]
async fn streams_of_both_eras_hear_of_every_reload_and_are_acknowledged_once() {
    let package = Package::new();
    let dev = Server::start(&mut package.dev());
    let filter = json!({ "notifications": { "toolsListChanged": true } });
    let mut newer = Events::open(dev.stateless("subscriptions/listen", filter)).await;
    let mut older = Events::open(dev.get("/mcp").header("Accept", "text/event-stream")).await;
    assert_eq!(
        newer.next().await.unwrap()["method"],
        "notifications/subscriptions/acknowledged"
    );
    for _ in 0..3 {
        package.save("src/tool.rs", "");
        assert_eq!(
            newer.next().await.unwrap()["method"],
            "notifications/tools/list_changed"
        );
        while older.next().await.unwrap()["method"] != "notifications/tools/list_changed" {}
    }
    let is_alone = || {
        package
            .servers()
            .into_iter()
            .filter(|id| is_running(*id))
            .count()
            == 1
    };
    wait_for(
        || "the old servers to go".into(),
        || is_alone().then_some(()),
    );
}

#[tokio::test]
async fn a_failed_build_is_shown_while_the_last_good_server_answers() {
    let package = Package::new();
    let dev = Server::start(&mut package.dev());
    package.save("src/broken.rs", "");
    dev.process.log_line("the compiler says no");
    dev.process.log_line("still serving");
    assert_eq!(dev.invoke("greeter", json!({ "name": "Ada" })).await.0, 200);
    assert_eq!(package.servers().len(), 1);
}

#[tokio::test]
async fn the_servers_guards_hold_through_the_relay() {
    let package = Package::new();
    let key = "a-key-for-this-test-0123456789";
    let dev = Server::start(
        package
            .dev()
            .args(["--max-request-bytes", "1000"])
            .env("MCP_API_KEY", key),
    );
    let greet = || dev.post("/invoke/greeter").json(&json!({ "name": "Ada" }));
    for (request, status) in [
        (greet().bearer_auth(key).header("Origin", &dev.url), 200),
        (greet(), 401),
        (
            greet().bearer_auth(key).header("Host", "foreign.example"),
            403,
        ),
        (
            greet()
                .bearer_auth(key)
                .header("Origin", "https://foreign.example"),
            403,
        ),
        (greet().bearer_auth(key).body(" ".repeat(1001)), 413),
    ] {
        assert_eq!(answer(request).await.0, status);
    }
}

#[test]
fn no_server_outlives_dev_however_it_ends() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let package = Package::new();
        let mut dev = Server::start(&mut package.dev());
        dev.process.log_line("watching");
        kill_process(Pid::from_child(&dev.process.child), signal).unwrap();
        let server = package.servers()[0];
        wait_for(
            || format!("the server to go after {signal:?}"),
            || (!is_running(server)).then_some(()),
        );
        assert_eq!(dev.process.wait().success(), signal != Signal::KILL);
    }
}

#[test]
fn without_a_first_server_it_stops_and_says_why() {
    let package = Package::new();
    let message = failure_of(
        package
            .dev()
            .args(["--port", "0", "--workspace-root", "missing"]),
    );
    assert!(
        message.contains("missing") && message.contains("did not start"),
        "{message}"
    );
}

#[tokio::test]
async fn the_file_tools_cannot_write_code_that_dev_would_build() {
    let package = Package::new();
    let dev = Server::start(package.dev().env("MCP_ALLOW_WRITE", "true"));
    for (path, status) in [
        ("notes.txt", 200),
        ("src/tool.rs", 422),
        ("Cargo.toml", 422),
        (".cargo/config.toml", 422),
    ] {
        let written = dev
            .invoke("write_text_file", json!({ "path": path, "content": "x" }))
            .await;
        assert_eq!(written.0, status, "{path}: {}", written.1);
    }
}
