//! Commands as tools, and the end of a child's processes.

use serde_json::{Value, json};

use crate::api_support::assert_has;
use crate::core_client::{Session, tool_call};
use crate::scripts_support::{Scripts, wait_until_gone};
use crate::support::{Events, answer, failure_of, rpc, success_of};

fn with_command(keys: &str) -> Scripts {
    let scripts = Scripts::new();
    scripts.write(
        "my.toml",
        format!("[command.go]\ndescription = 'Goes.'\n{keys}"),
    );
    scripts
}

#[test]
fn each_value_is_one_argument_and_never_an_option() {
    let scripts = with_command(
        r#"run = ["echo", ["-n", "{count}"], "--tag={tags}", "{word}", "{} {{word}}", "--", "{paths}"]
        inputs = { count = "integer?", tags = "string[]?", word = "string?", paths = "string[]?" }"#,
    );
    let call = |arguments: Value| {
        let mut command = scripts.command("call go --config my.toml --dry-run");
        command.arg(arguments.to_string());
        command
    };
    for (arguments, expected) in [
        (json!({}), json!(["{} {word}", "--"])),
        (
            json!({ "count": 2, "tags": ["a b", "-c"], "word": "$(x) {count}" }),
            json!([
                "-n",
                "2",
                "--tag=a b",
                "--tag=-c",
                "$(x) {count}",
                "{} {word}",
                "--"
            ]),
        ),
        (
            json!({ "paths": ["-rf", ""] }),
            json!(["{} {word}", "--", "-rf", ""]),
        ),
    ] {
        let shown: Vec<Value> = serde_json::from_str(&success_of(&mut call(arguments))).unwrap();
        assert_eq!(json!(shown[1..]), expected);
    }
    for arguments in [json!({ "word": "--output=x" }), json!({ "count": -1 })] {
        assert_has(failure_of(&mut call(arguments)), &["as an option"]);
    }
    assert_eq!(
        success_of(&mut scripts.command("call go --config my.toml word=;id")),
        ";id {} {word} --\n"
    );
}

#[test]
fn a_mistake_in_a_command_names_its_line() {
    for (keys, expected) in [
        (
            "run = ['echo', '{nam}']\ninputs.name = 'string'",
            "my.toml:3: command.go.run: no input is named `nam`",
        ),
        (
            "run = ['echo']\ninputs.name = 'string'",
            "my.toml:4: command.go.inputs.name",
        ),
        (
            "run = ['{name}']\ninputs.name = 'string'",
            "cannot come from an input",
        ),
        (
            "run = ['sh', '-ec', 'echo {name}']\ninputs.name = 'string'",
            "would be run as code",
        ),
        ("run = ['no-such-program']", "no program `no-such-program`"),
    ] {
        assert_has(
            failure_of(&mut with_command(keys).command("list --config my.toml")),
            &[expected],
        );
    }
}

#[tokio::test]
async fn confirm_asks_the_person_where_the_client_can() {
    let scripts = with_command("run = ['touch', 'done']\nconfirm = true");
    let server = scripts.serve("--config my.toml");
    assert_eq!(
        server.invoke("go", json!({ "confirm": false })).await.0,
        400
    );
    let session = Session::newest(&server).await;
    let mut events = Events::open(session.send(
        &server,
        &rpc(1, "tools/call", tool_call("go", json!({ "confirm": true }))),
    ))
    .await;
    let question = events.next().await.unwrap();
    assert_has(
        question["params"]["message"].as_str().unwrap(),
        &[r#"touch","done"]"#],
    );
    answer(session.send(
        &server,
        &json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "decline" } }),
    ))
    .await;
    assert_eq!(events.next().await.unwrap()["result"]["isError"], true);
    assert!(!scripts.path("done").exists());
    assert_eq!(server.invoke("go", json!({ "confirm": true })).await.0, 200);
    assert!(scripts.path("done").exists());
}

/// A shell that ignores signals, a child of it, and one that has left its group and its parent.
const STUBBORN: &str = "trap '' HUP INT TERM\nsleep 300 & echo $! >>ids\n(setsid sleep 300 & echo $! >>ids)\necho $$ >>ids\nwait";

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn the_whole_tree_ends_with_its_call_or_its_server() {
    let scripts = Scripts::new();
    scripts
        .sh("brief", "timeout = 2", STUBBORN)
        .sh("lasting", "", STUBBORN)
        .sh("job", "long_running = true", STUBBORN);
    scripts.sh("leaves", "", &STUBBORN.replace("\nwait", ""));
    for (tool, ending) in [
        ("brief", "timeout"),
        ("leaves", "exit"),
        ("lasting", "cancel"),
        ("lasting", "kill"),
        ("job", "stop"),
    ] {
        let mut server = scripts.serve("--job-wait-ms 0");
        let call = tokio::spawn(answer(server.post(&format!("/invoke/{tool}"))));
        let ids = scripts.process_ids(3);
        match ending {
            "timeout" => assert_eq!(call.await.unwrap().0, 504),
            "exit" => assert_eq!(call.await.unwrap().0, 200),
            "cancel" => call.abort(),
            "kill" => server.process.child.kill().unwrap(),
            _ => {
                assert_eq!(call.await.unwrap().0, 202);
                server.process.terminate();
                assert!(server.process.wait().success());
            }
        }
        wait_until_gone(&ids);
    }
}

#[tokio::test]
async fn children_past_the_limit_wait_their_turn() {
    let scripts = Scripts::new();
    scripts.sh("alone", "", "mkdir lock && sleep 0.05 && rmdir lock");
    let server = scripts.serve("--max-children 1");
    let calls = futures_util::future::join_all((0..6).map(|_| server.invoke("alone", json!({}))));
    assert!(calls.await.iter().all(|(status, _)| *status == 200));
}

#[test]
fn a_boolean_switches_a_flag_and_a_required_list_needs_an_item() {
    let scripts = with_command(
        "run = ['echo', '+force{force?}', '{paths}']\ninputs = { force = 'boolean?', paths = 'string[]' }",
    );
    let call = |arguments| scripts.command(&format!("call go --config my.toml {arguments}"));
    assert_eq!(
        success_of(&mut call(r#"force:=true paths:=["a"]"#)),
        "+force a\n"
    );
    assert_eq!(success_of(&mut call(r#"force:=false paths:=["a"]"#)), "a\n");
    assert_has(failure_of(&mut call("paths:=[]")), &["at least one item"]);
}

#[test]
fn what_a_program_wrote_is_told_however_it_ends() {
    let scripts = Scripts::new();
    scripts
        .sh("hangs", "timeout = '300ms'", "echo part; echo oops >&2; sleep 60")
        .sh("floods", "timeout = '300ms'", "yes >&2")
        .sh("warns", "exit_codes = [1]", "echo careful >&2; exit 1")
        .sh("words", "", "echo GIF89a is a format")
        .sh("bytes", "", r"printf '\037\213\000'")
        .write("scripts/library", "greeting=hello\n")
        .write("scripts/sourcing.sh", "#!/usr/bin/env bash\r\n# --- toolrack\r\n# description = 'x'\r\n# ---\r\n. \"$(dirname \"${BASH_SOURCE[0]}\")/library\"\r\necho $greeting\r\n");
    assert_has(
        failure_of(&mut scripts.command("call hangs")),
        &["did not finish", "part", "oops"],
    );
    assert_has(
        failure_of(&mut scripts.command("call floods")),
        &["did not finish"],
    );
    for (tool, expected) in [
        ("warns", "careful"),
        ("words", "is a format"),
        ("bytes", "3 bytes"),
        ("sourcing", "hello"),
    ] {
        assert_has(
            success_of(&mut scripts.command(&format!("call {tool}"))),
            &[expected],
        );
    }
}
