//! A web site on loopback for `fetch_url` to visit.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::toolbox_support::Toolbox;

/// Answers every request in the same way, and keeps their heads.
pub struct Site {
    pub port: u16,
    requests: Arc<Mutex<Vec<Vec<String>>>>,
}

impl Site {
    pub fn start(
        respond: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::<Mutex<Vec<Vec<String>>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let first = head.first().cloned().unwrap_or_default();
                seen.lock().unwrap().push(head);
                let _ = respond(first.split(' ').nth(1).unwrap_or_default(), &mut stream);
            }
        });
        Self { port, requests }
    }

    /// Serves the nth of `pages`, each a header and a body, at `/n`.
    pub fn of_pages(pages: Vec<(&'static str, Vec<u8>)>) -> Self {
        Self::start(move |path, stream| {
            let (header, body) = &pages[path[1..].parse::<usize>().unwrap()];
            send(stream, "200 OK", header, body)
        })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn at(&self, path: impl std::fmt::Display) -> Value {
        json!({ "url": format!("http://{}/{path}", self.address()) })
    }

    pub fn requests(&self) -> Vec<String> {
        let heads = self.requests.lock().unwrap();
        heads
            .iter()
            .map(|head| head.first().cloned().unwrap_or_default())
            .collect()
    }

    /// What each request had in the header `name`.
    pub fn header_values(&self, name: &str) -> Vec<String> {
        let value = |head: &Vec<String>| {
            head.iter()
                .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.to_owned()))
        };
        let heads = self.requests.lock().unwrap();
        heads
            .iter()
            .map(|head| value(head).unwrap_or_default())
            .collect()
    }

    /// A server that may fetch from this site.
    pub fn toolbox(&self, settings: &[(&str, &str)]) -> Toolbox {
        Toolbox::start(&[&[("MCP_FETCH_ALLOW", self.address().as_str())], settings].concat())
    }
}

pub const HTML: &str = "Content-Type: text/html";

pub fn send(stream: &mut TcpStream, status: &str, header: &str, body: &[u8]) -> io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\n{header}\r\n\r\n"
    )?;
    stream.write_all(body)
}

pub async fn body(toolbox: &Toolbox, arguments: Value) -> String {
    let text = toolbox.text("fetch_url", arguments).await;
    text.split_once("\n\n").unwrap().1.to_owned()
}
