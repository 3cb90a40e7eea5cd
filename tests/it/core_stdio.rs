//! MCP over standard input and output.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::core_client::tool_call;
use crate::support::{Process, example, rpc, wait_for, with_meta};

struct Client {
    process: Process,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start() -> Self {
        let mut command = example("testbed");
        command
            .arg("stdio")
            .env("MCP_MAX_REQUEST_BYTES", "1000")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = Process::spawn(&mut command);
        Self {
            lines: BufReader::new(process.child.stdout.take().unwrap()).lines(),
            process,
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.process
            .child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n").as_bytes());
    }

    fn call(&mut self, id: u64, tool: &str, arguments: Value) {
        self.send(&rpc(id, "tools/call", tool_call(tool, arguments)));
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    /// Ends the input, and gives what is still to come.
    fn finish(mut self) -> Vec<Value> {
        self.process.child.stdin.take();
        let rest = self
            .lines
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
            .collect();
        assert!(self.process.wait().success());
        rest
    }
}

#[test]
fn a_bad_or_oversized_line_gets_an_error_and_reading_goes_on() {
    let mut client = Client::start();
    client.write(
        format!(
            "\u{feff}{}\r\n\r\n",
            rpc(1, "server/discover", with_meta(json!({})))
        )
        .as_bytes(),
    );
    client
        .send(&json!({ "jsonrpc": "2.0", "method": "notifications/odd", "params": { "name": 5 } }));
    client.write(b"{oops\n\xff\n");
    client.call(2, "flat", json!({ "note": "x".repeat(200_000) }));
    client.write(
        rpc(3, "initialize", json!({ "protocolVersion": "2025-11-25" }))
            .to_string()
            .as_bytes(),
    );
    let answers = client.finish();
    let codes: Vec<_> = answers
        .iter()
        .map(|answer| answer["error"]["code"].as_i64())
        .collect();
    assert_eq!(
        codes,
        [None, Some(-32700), Some(-32700), Some(-32600), None]
    );
    assert_eq!(answers[4]["id"], 3);
}

#[test]
fn calls_run_concurrently_and_finish_after_the_input_ends() {
    let mut client = Client::start();
    client.call(1, "sleep", json!({ "ms": 700 }));
    client.call(2, "sleep", json!({ "ms": 1 }));
    let ids: Vec<_> = client
        .finish()
        .iter()
        .map(|answer| answer["id"].clone())
        .collect();
    assert_eq!(ids, [2, 1]);
}

#[test]
fn a_client_may_write_everything_before_it_reads() {
    let mut client = Client::start();
    (0..5000).for_each(|id| client.call(id, "plain", json!({})));
    assert_eq!(
        client
            .finish()
            .iter()
            .filter(|answer| answer["result"].is_object())
            .count(),
        5000
    );
}

#[cfg(unix)]
#[test]
fn printing_and_child_processes_cannot_touch_the_stream() {
    let mut client = Client::start();
    client.call(1, "noisy", json!({}));
    assert_eq!(client.next()["id"], 1);
    client.process.log_line("from println");
    client.process.log_line("from a child");
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_cancelled_call_stops_and_gets_no_response() {
    let mut client = Client::start();
    client.send(&rpc(
        1,
        "tools/call",
        with_meta(tool_call("sleep", json!({ "ms": 50_000 }))),
    ));
    client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    client.process.log_line("outcome=cancelled");
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn questions_and_changes_share_the_stream() {
    let mut client = Client::start();
    client.send(&rpc(
        1,
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} } }),
    ));
    client.next();
    client.call(2, "cancel", json!({ "order": "1" }));
    let question = client.next();
    let yes = json!({ "action": "accept", "content": { "confirm": true } });
    client.send(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes }));
    assert_eq!(client.next()["result"]["content"][0]["text"], "cancelled");

    client.call(3, "toggle", json!({}));
    client.next();
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");

    // Neither an open question nor a subscription keeps the process alive.
    client.call(4, "cancel", json!({ "order": "2" }));
    client.send(&rpc(
        5,
        "subscriptions/listen",
        with_meta(json!({ "notifications": {} })),
    ));
    let rest = client.finish();
    let result_of = |id| &rest.iter().find(|message| message["id"] == id).unwrap()["result"];
    assert_eq!(
        (&result_of(4)["isError"], &result_of(5)["resultType"]),
        (&json!(true), &json!("complete"))
    );
}

#[cfg(unix)]
#[test]
fn a_second_signal_ends_a_server_whose_output_nobody_reads() {
    let mut client = Client::start();
    (0..200).for_each(|id| client.send(&rpc(id, "tools/list", json!({}))));
    client.call(200, "plain", json!({}));
    client.process.log_line("tool=plain");
    let status = wait_for(
        || "the server to stop".into(),
        || {
            client.process.terminate();
            client.process.child.try_wait().unwrap()
        },
    );
    assert_eq!(status.code(), Some(1));
}
