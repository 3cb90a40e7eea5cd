//! An upstream API that records each request as it came over the wire, and toolrack wrapping it.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, success_of, toolrack};

pub const KEY: &str = "s3cr3t/key+0123456789";

pub struct Seen {
    /// Such as `GET /users?page=2`.
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Which connection it came on.
    pub connection: usize,
}

pub enum Answer {
    Raw(Vec<u8>),
    HangUp,
    Never,
}

#[derive(Default)]
struct Record {
    seen: Vec<Seen>,
    script: VecDeque<Answer>,
}

/// Gives its scripted answers in turn, and then `{}`.
pub struct Mock {
    pub url: String,
    record: Arc<Mutex<Record>>,
}

/// toolrack in front of a [`Mock`].
pub struct Wrapped {
    pub server: Server,
    pub upstream: Mock,
    pub folder: Folder,
}

pub struct Folder(pub TempDir);

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| &**value)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

/// `head` is a status and any headers, one to a line.
pub fn http(head: &str, body: impl AsRef<[u8]>) -> Answer {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n",
        head.replace('\n', "\r\n"),
        body.len()
    );
    Answer::Raw([head.as_bytes(), body].concat())
}

pub fn ok_json(body: impl ToString) -> Answer {
    http("200 OK\nContent-Type: application/json", body.to_string())
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            record: Arc::default(),
        };
        let record = mock.record.clone();
        std::thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let record = record.clone();
                std::thread::spawn(move || converse(&stream, connection, &record));
            }
        });
        mock
    }

    pub fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        self.record.lock().unwrap().script = answers.into_iter().collect();
    }

    /// The requests since the last look.
    pub fn seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.record.lock().unwrap().seen)
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }
}

fn converse(mut stream: &TcpStream, connection: usize, record: &Mutex<Record>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut lines = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let line = lines.next()?.strip_suffix(" HTTP/1.1")?.to_owned();
        let header = |line: String| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let mut seen = Seen {
            line,
            headers: lines.filter_map(header).collect(),
            body: Vec::new(),
            connection,
        };
        seen.body = vec![
            0;
            seen.header("content-length")
                .map_or(0, |length| length.parse().unwrap())
        ];
        reader.read_exact(&mut seen.body).ok()?;
        let answer = {
            let mut record = record.lock().unwrap();
            record.seen.push(seen);
            record.script.pop_front()
        };
        match answer.unwrap_or_else(|| ok_json("{}")) {
            Answer::Raw(bytes) => stream.write_all(&bytes).ok()?,
            Answer::HangUp => return None,
            Answer::Never => {}
        }
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("toolrack").unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}

/// An OpenAPI 3 description with these paths.
pub fn openapi(paths: Value) -> Value {
    json!({ "openapi": "3.1.0", "info": { "title": "Test API", "version": "1" }, "paths": paths })
}

/// A description of one operation, named `op`.
pub fn one(endpoint: &str, mut operation: Value) -> Value {
    let (method, path) = endpoint.split_once(' ').unwrap();
    operation["operationId"] = json!("op");
    openapi(json!({ path: { method.to_lowercase(): operation } }))
}

/// A Swagger 2.0 description of one operation on `/x`, named `op`.
pub fn swagger(method: &str, operation: Value) -> Value {
    let paths = one(&format!("{method} /x"), operation)["paths"].take();
    json!({ "swagger": "2.0", "host": "api.invalid", "basePath": "/ignored", "paths": paths })
}

pub fn with_body(media_type: &str, schema: Value) -> Value {
    json!({ "requestBody": { "required": true, "content": { media_type: { "schema": schema } } } })
}

impl Wrapped {
    /// With writes allowed, and [`KEY`] as the credential.
    pub fn new(description: &Value) -> Self {
        Self::with(description, &["--allow-writes", "--api-key-env", "KEY"])
    }

    /// What `toolrack check` prints for `description`. Nothing is sent.
    pub fn check(description: &Value, options: &[&str]) -> String {
        let folder = Folder::new();
        let mut command = toolrack();
        command
            .args(["check", "--allow-writes", "--openapi"])
            .arg(folder.write("api.json", description.to_string()));
        success_of(
            command
                .args(options)
                .env("KEY", KEY)
                .env("PAIR", "id:secret"),
        )
    }

    pub fn with(description: &Value, options: &[&str]) -> Self {
        Self::start(|folder, upstream, command| {
            let path = folder.write("api.json", description.to_string());
            command
                .arg("--openapi")
                .arg(path)
                .args(["--base-url", &upstream.url])
                .args(options);
        })
    }

    /// The mock's address is in the variable `BASE`.
    pub fn mapped(config: &str, files: &[(&str, &Value)]) -> Self {
        Self::start(|folder, _, command| {
            for (name, content) in files {
                folder.write(name, content.to_string());
            }
            command
                .arg("--config")
                .arg(folder.write("toolrack.toml", config));
        })
    }

    pub fn start(set_up: impl FnOnce(&Folder, &Mock, &mut Command)) -> Self {
        let (folder, upstream, mut command) = (Folder::new(), Mock::start(), toolrack());
        command
            .arg("serve")
            .env("KEY", KEY)
            .env("PAIR", "id:secret")
            .env("BASE", &upstream.url);
        set_up(&folder, &upstream, &mut command);
        Self {
            server: Server::start(&mut command),
            upstream,
            folder,
        }
    }

    /// The one request that a successful call makes.
    pub async fn sent(&self, tool: &str, arguments: Value) -> Seen {
        let (status, result) = self.server.invoke(tool, arguments).await;
        assert_eq!(status, 200, "{result}");
        let mut seen = self.upstream.seen();
        assert_eq!(seen.len(), 1);
        seen.remove(0)
    }

    /// The message of a call that fails.
    pub async fn failure(&self, tool: &str, arguments: Value) -> String {
        let result = self.server.call(tool, arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// The message of a call that is refused before anything is sent.
    pub async fn refused(&self, tool: &str, arguments: Value) -> String {
        let message = self.failure(tool, arguments).await;
        assert_eq!(self.upstream.lines(), [""; 0], "{message}");
        message
    }

    /// The result of `/invoke` when the API gives `answer`.
    pub async fn invoked(&self, tool: &str, arguments: Value, answer: Answer) -> Value {
        self.upstream.script([answer]);
        let (_, result) = self.server.invoke(tool, arguments).await;
        self.upstream.seen();
        result
    }

    pub async fn schema(&self, tool: &str) -> Value {
        let menu = self.server.menu().await;
        menu.into_iter()
            .find(|listed| listed["name"] == tool)
            .unwrap()["inputSchema"]
            .take()
    }

    /// The arguments of a tool, but for those that every wrapped tool has.
    pub async fn arguments(&self, tool: &str) -> Vec<String> {
        let schema = self.schema(tool).await;
        schema["properties"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| !name.starts_with("response_") && *name != "offset")
            .cloned()
            .collect()
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
