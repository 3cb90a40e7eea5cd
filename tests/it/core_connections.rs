//! However requests share a connection, each gets its own answer.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};

use crate::support::{Server, toolrack};
use crate::team_support::{post, raw, rest_of, whole_post};

fn greeting(name: usize) -> String {
    whole_post("greeter", &format!(r#"{{"name":"{name}"}}"#))
}

fn greeted(replies: &str) -> Vec<usize> {
    (replies.split("Hello, ").skip(1))
        .map(|rest| rest.split('!').next().unwrap().parse().unwrap())
        .collect()
}

fn next_reply(connection: &mut BufReader<TcpStream>) -> String {
    let mut reply = Vec::new();
    connection.read_until(b'}', &mut reply).unwrap();
    String::from_utf8(reply).unwrap()
}

/// A fresh connection, and one that has served a request.
fn fresh_and_used(server: &Server) -> [TcpStream; 2] {
    let mut used = BufReader::new(raw(server, &greeting(9)));
    assert_eq!(greeted(&next_reply(&mut used)), [9]);
    [raw(server, ""), used.into_inner()]
}

#[test]
fn a_client_that_sends_all_and_closes_its_half_is_answered() {
    let server = Server::start(&mut toolrack());
    // Repeated, since the end of input only mostly arrives before the server reads.
    for count in [1, 3].repeat(20) {
        for mut connection in fresh_and_used(&server) {
            let requests: String = (0..count).map(greeting).collect();
            connection.write_all(requests.as_bytes()).unwrap();
            connection.shutdown(Shutdown::Write).unwrap();
            assert_eq!(greeted(&rest_of(connection)), Vec::from_iter(0..count));
        }
    }
}

#[test]
fn broken_framing_is_refused_after_the_replies_that_are_due() {
    let server = Server::start(&mut toolrack());
    let chunked = post("greeter", "Transfer-Encoding: chunked", "zz\r\n");
    for (sent, due) in [
        (greeting(1) + "{oops}\r\n\r\n", vec![1]),
        (greeting(1) + &chunked, vec![1]),
        (chunked, vec![]),
    ] {
        for mut connection in fresh_and_used(&server) {
            connection.write_all(sent.as_bytes()).unwrap();
            let replies = rest_of(connection);
            assert_eq!(greeted(&replies), due);
            assert!(replies.contains("HTTP/1.1 400 "), "{replies}");
        }
    }
}

#[test]
fn busy_connections_on_one_worker_get_their_answers_in_order() {
    let server = Server::start(toolrack().env("MCP_WORKERS", "1"));
    let mut connections = [(); 16].map(|()| BufReader::new(raw(&server, "")));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let sent = connections.each_mut().map(|connection| {
            let names: Vec<_> = (0..random.usize(1..4)).map(|_| random.usize(..)).collect();
            let requests: String = names.iter().copied().map(greeting).collect();
            let (early, late) = requests.split_at(random.usize(..=requests.len()));
            for part in [early, late] {
                connection.get_ref().set_nodelay(true).unwrap();
                connection.get_mut().write_all(part.as_bytes()).unwrap();
            }
            names
        });
        for (connection, names) in connections.iter_mut().zip(sent) {
            let replies: String = names.iter().map(|_| next_reply(connection)).collect();
            assert_eq!(greeted(&replies), names);
        }
    }
}

#[test]
fn requests_behind_a_slow_call_are_all_answered_each_as_its_method_asks() {
    let server = crate::team_support::team(&[]);
    let health = |method: &str, more: &str| {
        format!("{method} /health HTTP/1.1\r\nHost: localhost\r\n{more}\r\n")
    };
    let chunked = post(
        "wait",
        "Transfer-Encoding: chunked",
        "a\r\n{\"ms\":300}\r\n0\r\n\r\n",
    );
    for (slow, queued) in [(whole_post("wait", r#"{"ms":300}"#), 16), (chunked, 4000)] {
        let mut connection = raw(&server, &(slow + &health("HEAD", "")));
        let reader = connection.try_clone().unwrap();
        let replies = std::thread::spawn(|| rest_of(reader));
        for requests in [
            health("GET", "").repeat(queued),
            health("GET", "Connection: close\r\n"),
        ] {
            connection.write_all(requests.as_bytes()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        let replies = replies.join().unwrap();
        assert!(replies.contains("waited 300 ms"));
        assert_eq!(replies.matches("200 OK").count(), queued + 3);
        assert_eq!(replies.matches(r#"{"status":"ok"}"#).count(), queued + 1);
    }
}
