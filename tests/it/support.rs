//! Starts the built programs and talks to them.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

/// Only bounds a test that would otherwise hang.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The `toolrack` binary, with none of the developer's own settings.
pub fn toolrack() -> Command {
    clean(Path::new(env!("CARGO_BIN_EXE_toolrack")))
}

/// An example, which a plain `cargo test` has built.
pub fn example(name: &str) -> Command {
    let folder = PathBuf::from(env!("CARGO_BIN_EXE_toolrack")).with_file_name("examples");
    let program = folder
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(program.exists(), "build it first: cargo test --no-run");
    clean(&program)
}

fn clean(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy().to_uppercase();
        if text.contains("MCP_")
            || text.ends_with("_PROXY")
            || ["PORT", "RUST_LOG"].contains(&&*text)
        {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command that must fail, and gives its stderr.
pub fn failure_of(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(!process.wait().success(), "it did not fail");
    process.log()
}

pub fn wait_for<T>(what: impl Fn() -> String, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(
            started.elapsed() < PATIENCE,
            "gave up waiting for {}",
            what()
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A child whose stderr is collected. It is killed when dropped.
pub struct Process {
    pub child: Child,
    log: Arc<Mutex<String>>,
    reader: Option<std::thread::JoinHandle<()>>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::<Mutex<String>>::default();
        let (stderr, lines) = (BufReader::new(child.stderr.take().unwrap()), log.clone());
        let reader = std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                lines.lock().unwrap().push_str(&(line + "\n"));
            }
        });
        Self {
            child,
            log,
            reader: Some(reader),
        }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Waits for a line of the log that holds `text`.
    pub fn log_line(&self, text: &str) -> String {
        wait_for(
            || format!("`{text}` in:\n{}", self.log()),
            || {
                self.log()
                    .lines()
                    .find(|line| line.contains(text))
                    .map(str::to_owned)
            },
        )
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        let status = wait_for(
            || "the process to exit".into(),
            || self.child.try_wait().unwrap(),
        );
        self.reader.take().map(std::thread::JoinHandle::join);
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn http_client() -> reqwest::Client {
    #[expect(deprecated, reason = "it is the provider that the product builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Tests speak plain HTTP, and loading the system's certificates is slow.
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(PATIENCE);
    client.build().unwrap()
}

/// A server on a free loopback port.
pub struct Server {
    pub process: Process,
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    client: reqwest::Client,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        if !command
            .get_envs()
            .any(|(name, value)| name == "MCP_HTTP_PORT" && value.is_some())
        {
            command.env("MCP_HTTP_PORT", "0");
        }
        let process = Process::spawn(command);
        let line = process.log_line("listening on ");
        let url = line
            .split("listening on ")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap()
            .to_owned();
        Self {
            process,
            url,
            client: http_client(),
        }
    }

    /// Such as `127.0.0.1:40123`.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.request(Method::POST, path)
    }

    /// The tools of `GET /mcp`.
    pub async fn menu(&self) -> Vec<Value> {
        serde_json::from_value(answer(self.get("/mcp")).await.1["tools"].take()).unwrap()
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.menu()
            .await
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    pub async fn invoke(&self, tool: &str, arguments: Value) -> (u16, Value) {
        answer(self.post(&format!("/invoke/{tool}")).json(&arguments)).await
    }

    /// A well-formed 2026-07-28 request.
    pub fn stateless(&self, method: &str, params: Value) -> RequestBuilder {
        let mut request = (self.post("/mcp"))
            .header("Accept", "application/json, text/event-stream")
            .header("MCP-Protocol-Version", "2026-07-28")
            .header("Mcp-Method", method);
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            request = request.header("Mcp-Name", name);
        }
        request.json(&rpc(1, method, with_meta(params)))
    }

    /// The result of a 2026-07-28 `tools/call`.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        let (_, mut response) = answer(self.stateless("tools/call", params)).await;
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }
}

pub fn rpc(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

/// Adds what 2026-07-28 wants in every request.
pub fn with_meta(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    let capabilities = &mut params["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    if capabilities.is_null() {
        *capabilities = json!({});
    }
    params
}

/// The status and the JSON body, which is null if there is none.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status().as_u16(), response.text().await.unwrap());
    let parse = || serde_json::from_str(&body).unwrap_or_else(|_| panic!("not JSON: {body}"));
    (
        status,
        if body.is_empty() {
            Value::Null
        } else {
            parse()
        },
    )
}

/// A response of server-sent events.
pub struct Events {
    response: reqwest::Response,
    unread: Vec<u8>,
    /// Every line so far, comments and ids included.
    pub transcript: String,
}

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self {
            response,
            unread: Vec::new(),
            transcript: String::new(),
        }
    }

    /// The next event's data, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
                self.transcript.push_str(&line);
                if let Some(data) = line.strip_prefix("data: ") {
                    return Some(serde_json::from_str(data).unwrap());
                }
            }
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
    }
}

/// What a command that must succeed prints.
pub fn success_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}
