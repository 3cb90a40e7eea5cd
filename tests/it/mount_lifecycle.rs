//! Mounted servers that die, stall, babble or clash, and the end of their processes.

use serde_json::json;

use crate::api_support::assert_has;
use crate::mount_support::{Mounts, report, until};
use crate::scripts_support::{text, wait_until_gone};
use crate::support::{failure_of, success_of};

#[tokio::test]
async fn a_child_that_dies_fails_its_call_and_is_started_again() {
    let mounts = Mounts::new("[mcp.old]\ncommand = [OLD, 'strict']");
    let server = mounts.serve();
    let first = report(&server, "old").await["pid"].take();
    let (status, failure) = server.invoke("old_exit", json!({})).await;
    assert_eq!(status, 502);
    assert_has(
        failure["message"].as_str().unwrap(),
        &["`old` stopped during the call"],
    );
    let second = report(&server, "old").await;
    assert_ne!(second["pid"], first);
    assert!(!second["seen"].as_array().unwrap().contains(&json!("exit")));
    server.process.log_line("exit status: 3");
}

#[tokio::test]
async fn a_bad_server_costs_only_its_own_tools() {
    let mounts = Mounts::new(
        "[mcp.old]\ncommand = [OLD]\n[mcp.mute]\ncommand = [OLD, 'mute']\n[mcp.loud]\ncommand = ['yes']\n\
         [mcp.dead]\ncommand = ['sh', '-c', 'echo no licence >&2']\n[mcp.absent]\ncommand = ['no-such-program']",
    );
    let server = mounts.serve();
    let pid = report(&server, "old").await["pid"].take();
    assert_eq!(text(&server.call("old_babble", json!({})).await), "done");
    assert_has(
        text(&server.call("old_huge", json!({})).await),
        &["over 32 MB"],
    );
    assert_eq!(report(&server, "old").await["pid"], pid);
    for logged in [
        "and last said \"no licence\"",
        "no program `no-such-program`",
        "\"bad name\" cannot be served",
    ] {
        server.process.log_line(logged);
    }
}

#[tokio::test]
async fn a_reload_keeps_what_is_unchanged_and_no_child_outlives_the_server() {
    let mounts = Mounts::new("[mcp.a]\ncommand = [OLD]\n[mcp.b]\ncommand = [OLD]");
    let mut server = mounts.serve();
    let (a, b) = (
        report(&server, "a").await["pid"].take(),
        report(&server, "b").await["pid"].take(),
    );
    mounts.save("[mcp.a]\ncommand = [OLD]\nexclude = 'echo'\n[mcp.c]\ncommand = ['sh', '-c', '\"$0\"; sleep 600', OLD]");
    until(async || server.tool_names().await.contains(&"c_seen".to_owned())).await;
    wait_until_gone(&[b.to_string()]);
    assert_eq!(report(&server, "a").await["pid"], a);
    let c = report(&server, "c").await["pid"].to_string();
    let status = std::fs::read_to_string(format!("/proc/{c}/status")).unwrap_or_default();
    let shell = status
        .lines()
        .find_map(|line| line.strip_prefix("PPid:"))
        .unwrap_or(&c)
        .trim()
        .to_owned();
    server.process.child.kill().unwrap();
    wait_until_gone(&[a.to_string(), c, shell]);
}

#[test]
fn a_clash_costs_only_that_entry() {
    let mounts = Mounts::new(
        "[mcp.a]\ncommand = [OLD]\nrename = { echo = 'greeter' }\n[mcp.b]\ncommand = [OLD]\nrename = { ask = 'a_ask' }",
    );
    assert_has(
        failure_of(&mut mounts.command("check")),
        &[
            "two tools are named `greeter`",
            "two tools are named `a_ask`",
            "\"old://note\" of b",
        ],
    );
    assert_has(
        success_of(&mut mounts.command("list")),
        &["a_ask", "b_echo"],
    );
    assert_has(
        success_of(&mut mounts.command("call greeter name=Ada")),
        &["Ada"],
    );
    assert_has(
        success_of(&mut mounts.command("call b_echo word=hi")),
        &["\"word\": \"hi\""],
    );
}

#[tokio::test]
async fn a_server_is_not_probed_if_its_era_is_given() {
    let mounts = Mounts::new("[mcp.old]\ncommand = [OLD]\nprotocol = '2025-11-25'");
    assert_eq!(
        report(&mounts.serve(), "old").await["seen"][0],
        "initialize"
    );
    mounts.save("[mcp.old]\ncommand = [OLD]\nprotocol = '2026-07-28'");
    assert_has(
        failure_of(&mut mounts.command("check")),
        &["the revision that `protocol` names"],
    );
}
