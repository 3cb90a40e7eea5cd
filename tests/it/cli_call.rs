//! `list`, `call`, `completions` and `--version`.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Process, Server, example, failure_of, toolrack};

/// Runs a command that must succeed, and gives its stdout.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&output_of(command)).unwrap()
}

fn piping(input: &[u8], args: &[&str]) -> std::process::Output {
    let mut command = toolrack();
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[tokio::test]
async fn list_json_is_the_menu_that_is_served() {
    let server = Server::start(&mut toolrack());
    let listed = json_of(toolrack().args(["list", "--json"]));
    assert_eq!(listed, json!({ "tools": server.menu().await }));
}

#[test]
fn list_is_a_table_of_the_tools_that_are_on() {
    let table = output_of(toolrack().args(["list", "--tools", "greeter"]));
    let expected = "\
NAME     EFFECT     ARGUMENTS  DESCRIPTION
greeter  read-only  name       Generates a friendly greeting for a given name.
";
    assert_eq!(table, expected);
}

#[test]
fn arguments_come_as_json_as_pairs_or_on_stdin() {
    let expected = json!({ "message": "Hello, a=b!" });
    for arguments in [r#"{"name":"a=b"}"#, "name=a=b", r#"name:="a=b""#] {
        assert_eq!(
            json_of(toolrack().args(["call", "greeter", arguments])),
            expected
        );
    }
    for args in [&["call", "greeter"][..], &["call", "greeter", "-"]] {
        let output = piping(b"\xef\xbb\xbf{\"name\":\"a=b\"}\r\n", args);
        assert_eq!(
            serde_json::from_slice::<Value>(&output.stdout).unwrap(),
            expected
        );
    }
}

#[test]
fn pairs_take_their_types_from_the_schema() {
    let order = json_of(example("playground_fixture").args([
        "call",
        "place_order",
        "customer=007",
        "quantity=18446744073709551615",
        "shipping=express",
        "gift=true",
        r#"address={"city":"Oslo","lines":["1"]}"#,
        "extra:=[1]",
    ]));
    let expected = json!({
        "customer": "007", "quantity": u64::MAX, "shipping": "express", "gift": true,
        "insured": null, "address": { "city": "Oslo", "lines": ["1"] }, "extra": [1],
    });
    assert_eq!(order, expected);
}

#[test]
fn text_prints_as_text_unless_json_is_asked_for() {
    let count = |args: &[&str]| {
        output_of(
            example("playground_fixture")
                .args(["call", "count"])
                .args(args),
        )
    };
    assert_eq!(count(&[]), "counted\n");
    assert_eq!(
        count(&["--json"]),
        "{\"content\":[{\"type\":\"text\",\"text\":\"counted\"}]}\n"
    );
}

#[test]
fn a_tool_without_parameters_does_not_wait_for_stdin() {
    let mut command = example("playground_fixture");
    command
        .args(["call", "count"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut process = Process::spawn(&mut command);
    assert!(process.wait().success());
    assert_eq!(process.log(), "", "progress is only for terminals");
}

#[test]
fn failures_exit_non_zero_and_name_the_cause() {
    for (args, cause) in [
        (&["greter", "name=Ada"][..], "`greeter`"),
        (&["greeter", "name="], "name: "),
        (&["greeter", "nmae=Ada"], "did you mean `name`"),
        (&["greeter", "Ada"], "neither key=value nor"),
        (&["greeter", "name=a", "name=b"], "given twice"),
        (&["greeter", "name:=Ada"], "is not JSON"),
        (&["greeter", "{name"], "JSON"),
        (
            &["greeter", "name=Ada", "--exclude-tools", "greet*"],
            "greeter",
        ),
    ] {
        let message = failure_of(toolrack().arg("call").args(args));
        assert!(message.contains(cause), "{args:?}: {message}");
    }
}

#[test]
fn with_json_a_failure_is_the_body_that_invoke_gives() {
    let output = piping(b"", &["call", "greeter", "name=", "--json"]);
    assert!(!output.status.success());
    let failure: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(failure["issues"][0]["path"], "name");
}

#[test]
fn stdin_past_the_limit_or_not_utf8_is_refused() {
    for (input, cause) in [
        (&b"{\"name\":\"Ada Lovelace\"}"[..], "over 16 bytes"),
        (b"{\"name\":\"\xe9\"}", "not UTF-8"),
    ] {
        let output = piping(input, &["call", "greeter", "--max-request-bytes", "16"]);
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause));
        assert!(!output.status.success());
    }
}

#[test]
fn the_version_and_completions_are_printed() {
    let version = output_of(toolrack().arg("--version"));
    assert_eq!(version, format!("toolrack {}\n", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = output_of(toolrack().args(["completions", shell]));
        assert!(
            script.contains("install") && script.contains("exclude-tools"),
            "{shell}"
        );
    }
}

#[test]
fn a_second_toolrack_imports_the_first_and_a_dry_run_only_shows_the_request() {
    const KEY: &str = "a-key-for-this-test-0123456789";
    let first = Server::start(&mut toolrack());
    let second = |args: &[&str]| {
        let mut command = toolrack();
        command.args(args).env("TOKEN", KEY);
        command.args([
            "--allow-writes",
            "--api-key-env",
            "TOKEN",
            "--base-url",
            &first.url,
        ]);
        command.args(["--openapi", &format!("{}/openapi.json", first.url)]);
        command
    };
    assert!(output_of(&mut second(&["list"])).contains("reverseText"));

    let request = output_of(&mut second(&[
        "call",
        "reverseText",
        "text=abc",
        "--dry-run",
    ]));
    assert!(
        request.starts_with(&format!("POST {}/invoke/reverseText\n", first.url)),
        "{request}"
    );
    assert!(
        request.contains("authorization: ") && !request.contains(KEY),
        "{request}"
    );
    assert!(request.ends_with("{\"text\":\"abc\"}\n"), "{request}");

    let answer = output_of(&mut second(&["call", "greeter", "name=Ada"]));
    assert!(answer.contains("Hello, Ada!"), "{answer}");
    first.process.log_line("tool=greeter");
    assert!(!first.process.log().contains("tool=reverseText"));
}

#[test]
fn a_dry_run_never_runs_a_tool_that_cannot_pretend() {
    let message = failure_of(toolrack().args(["call", "greeter", "name=Ada", "--dry-run"]));
    assert!(message.contains("was not run"), "{message}");
}
