//! A signal stops the server without losing a call.
#![cfg(unix)]

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::api_support::assert_has;
use crate::core_client::{Session, tool_call};
use crate::support::{Events, Server, answer, rpc, wait_for};
use crate::team_support::{raw, rest_of, team, wait_for_metric};

fn assert_clean_exit(server: &mut Server) {
    let (status, log) = (server.process.wait(), server.process.log());
    assert!(
        status.success() && !log.contains("ERROR"),
        "{status}: {log}"
    );
}

#[tokio::test]
async fn either_signal_ends_idle_streams_and_connections_and_exits_cleanly() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = team(&[]);
        let listen = server.stateless("subscriptions/listen", json!({ "notifications": {} }));
        let mut listen = Events::open(listen).await;
        let mut watch = Events::open(Session::newest(&server).await.stream(&server)).await;
        let _silent = raw(&server, "");
        listen.next().await.unwrap();

        kill_process(Pid::from_child(&server.process.child), signal).unwrap();
        assert_eq!(
            listen.next().await.unwrap()["result"]["resultType"],
            "complete"
        );
        assert_eq!((listen.next().await, watch.next().await), (None, None));
        assert_clean_exit(&mut server);
    }
}

#[tokio::test]
async fn calls_in_flight_finish_on_every_route() {
    let mut server = team(&[]);
    let session = Session::newest(&server).await;
    let wait = || tool_call("wait", json!({ "ms": 3000 }));
    let calls = [
        server.post("/invoke/wait").json(&wait()["arguments"]),
        server.stateless("tools/call", wait()),
        session.send(&server, &rpc(1, "tools/call", wait())),
    ]
    .map(|request| tokio::spawn(answer(request)));
    wait_for_metric(&server, "calls_in_flight 3").await;

    server.process.terminate();
    for call in calls {
        assert_has(call.await.unwrap().1.to_string(), &["waited 3000 ms"]);
    }
    assert_clean_exit(&mut server);
}

#[tokio::test]
async fn a_handshake_call_whose_client_has_left_finishes_too() {
    let mut server = team(&[]);
    let mut params = tool_call("wait", json!({ "ms": 2000 }));
    params["_meta"] = json!({ "progressToken": 1 });
    let body = rpc(1, "tools/call", params).to_string();
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream";
    let mut call = raw(
        &server,
        &format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()),
    );
    call.read_exact(&mut [0]).unwrap();
    drop(call);

    server.process.terminate();
    assert_clean_exit(&mut server);
    assert_has(server.process.log(), &["tool=wait outcome=ok"]);
}

#[tokio::test]
async fn while_a_call_runs_on_new_clients_are_refused_and_old_ones_served_once_more() {
    let mut server = team(&[("MCP_REQUEST_TIMEOUT_MS", "600000")]);
    let (mut probe, mut caller) = (raw(&server, ""), raw(&server, ""));
    let endless = server.post("/invoke/wait").json(&json!({ "ms": 600_000 }));
    let _call = tokio::spawn(endless.send());
    wait_for_metric(&server, "calls_in_flight 1").await;

    server.process.terminate();
    let is_refused = |error: &std::io::Error| error.kind() == ErrorKind::ConnectionRefused;
    wait_for(
        || "a refusal".into(),
        || {
            TcpStream::connect(server.address())
                .err()
                .filter(is_refused)
        },
    );
    probe
        .write_all(b"GET /ready HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    assert_has(rest_of(probe), &["HTTP/1.1 503 ", "connection: close"]);
    caller
        .write_all(b"POST /invoke/whoami HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .unwrap();
    assert_has(rest_of(caller), &["HTTP/1.1 200 ", "connection: close"]);

    server.process.terminate();
    assert!(!server.process.wait().success());
    assert_has(server.process.log(), &["second signal"]);
}

/// A proxy may retry a connection that was refused, but not a request that it has sent.
#[cfg(target_os = "linux")]
#[test]
fn under_a_stream_of_new_connections_each_is_either_served_or_refused() {
    let mut server = team(&[]);
    let address = server.address().to_owned();
    let connect_until_refused = || loop {
        match TcpStream::connect(&address) {
            Ok(mut connection) => {
                let request =
                    "POST /invoke/whoami HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
                connection.write_all(request.as_bytes()).unwrap();
                assert_has(rest_of(connection), &["HTTP/1.1 200 "]);
            }
            Err(error) => break assert_eq!(error.kind(), ErrorKind::ConnectionRefused),
        }
    };
    std::thread::scope(|clients| {
        for _ in 0..4 {
            clients.spawn(connect_until_refused);
        }
        server.process.log_line("outcome=ok");
        server.process.terminate();
    });
    assert_clean_exit(&mut server);
}
