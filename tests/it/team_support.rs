//! The team example, an OAuth issuer whose keys a test controls, and raw connections.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jsonwebtoken::get_current_timestamp;
use reqwest::RequestBuilder;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::support::{PATIENCE, Server, example};

/// Only a name: nothing is sent to it.
pub const PUBLIC_URL: &str = "https://mcp.example/mcp";
pub const ALL_SCOPES: &str = "drills expenses:approve expenses:read";

pub fn team(settings: &[(&str, &str)]) -> Server {
    Server::start(example("team").envs(settings.iter().copied()))
}

pub struct Key {
    pub id: Option<String>,
    pair: EcdsaKeyPair,
}

impl Key {
    pub fn new(id: &str) -> Self {
        let random = SystemRandom::new();
        let private = EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap();
        Self {
            id: Some(id.to_owned()),
            pair: EcdsaKeyPair::from_pkcs8(&ES256, private.as_ref(), &random).unwrap(),
        }
    }

    pub fn jwk(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        self.named(json!({ "kty": "EC", "crv": "P-256", "alg": "ES256", "x": BASE64.encode(x), "y": BASE64.encode(y) }))
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = self.named(json!({ "typ": "JWT", "alg": "ES256" }));
        jwt(&header, claims, |text| {
            self.pair.sign(&SystemRandom::new(), text).unwrap()
        })
    }

    fn named(&self, mut object: Value) -> Value {
        if let Some(id) = &self.id {
            object["kid"] = json!(id);
        }
        object
    }
}

pub fn jwt<S: AsRef<[u8]>>(
    header: &Value,
    claims: &Value,
    sign: impl FnOnce(&[u8]) -> S,
) -> String {
    let signed = [header, claims]
        .map(|part| BASE64.encode(part.to_string()))
        .join(".");
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

#[derive(Default)]
struct Site {
    pages: HashMap<String, Value>,
    requested: Vec<String>,
}

/// Its name has a path, and its metadata is in the last place that a server looks.
pub struct Issuer {
    pub name: String,
    pub key: Key,
    site: Arc<Mutex<Site>>,
}

impl Issuer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let issuer = Self {
            name: format!("http://{}/acme", listener.local_addr().unwrap()),
            key: Key::new("first"),
            site: Arc::default(),
        };
        issuer.call_itself(&issuer.name);
        issuer.publish(&[issuer.key.jwk()]);
        let site = issuer.site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = serve_page(&stream, &site);
            }
        });
        issuer
    }

    pub fn call_itself(&self, name: &str) {
        let metadata = json!({ "issuer": name, "jwks_uri": format!("{}/keys", self.name) });
        self.put("/acme/.well-known/openid-configuration", metadata);
    }

    pub fn publish(&self, keys: &[Value]) {
        self.put("/acme/keys", json!({ "keys": keys }));
    }

    fn put(&self, path: &str, page: Value) {
        self.site.lock().unwrap().pages.insert(path.into(), page);
    }

    pub fn key_fetches(&self) -> u64 {
        let site = self.site.lock().unwrap();
        site.requested
            .iter()
            .filter(|it| *it == "/acme/keys")
            .count() as u64
    }

    pub fn protect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs([
            ("MCP_OAUTH_ISSUER", &*self.name),
            ("MCP_PUBLIC_URL", PUBLIC_URL),
        ])
    }

    pub fn team(&self, settings: &[(&str, &str)]) -> Server {
        Server::start(
            self.protect(&mut example("team"))
                .envs(settings.iter().copied()),
        )
    }

    /// Good claims with `changes` made to them; null takes a claim out.
    pub fn claims(&self, changes: Value) -> Value {
        let expires = get_current_timestamp() + 600;
        let mut claims = json!({ "iss": self.name, "aud": PUBLIC_URL, "sub": "ada", "client_id": "app", "exp": expires, "scope": ALL_SCOPES });
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        self.key.sign(&self.claims(changes))
    }
}

fn serve_page(mut stream: &TcpStream, site: &Mutex<Site>) -> Option<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?;
    let mut site = site.lock().unwrap();
    site.requested.push(path.to_owned());
    let (status, body) =
        (site.pages.get(path)).map_or((404, String::new()), |it| (200, it.to_string()));
    write!(
        stream,
        "HTTP/1.1 {status} \r\nConnection: close\r\n\r\n{body}"
    )
    .ok()
}

/// The status and one header, which is empty if it is absent.
pub async fn status_and(header: &str, request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let value = response
        .headers()
        .get(header)
        .map(|it| it.to_str().unwrap());
    (
        response.status().as_u16(),
        value.unwrap_or_default().to_owned(),
    )
}

pub async fn text_of(request: RequestBuilder) -> String {
    request.send().await.unwrap().text().await.unwrap()
}

/// Repeats a request until its status is `expected`.
pub async fn wait_for_status(expected: u16, request: RequestBuilder) {
    let check = async || request.try_clone().unwrap().send().await.unwrap().status() == expected;
    eventually(&format!("status {expected}"), check).await;
}

/// Waits for a line of `/metrics`, given without its prefix.
pub async fn wait_for_metric(server: &Server, sample: &str) {
    let line = format!("\ntoolrack_{sample}\n");
    eventually(sample, async || {
        text_of(server.get("/metrics")).await.contains(&line)
    })
    .await;
}

async fn eventually(what: &str, check: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !check().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub fn post(tool: &str, framing: &str, body: &str) -> String {
    format!("POST /invoke/{tool} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n{body}")
}

pub fn whole_post(tool: &str, body: &str) -> String {
    post(tool, &format!("Content-Length: {}", body.len()), body)
}

/// A connection on which `bytes` have been sent.
pub fn raw(server: &Server, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

/// All that comes until the server closes the connection.
pub fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}
