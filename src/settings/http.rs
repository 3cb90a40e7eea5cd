//! The settings of the HTTP transport.

use std::net::IpAddr;
use std::str::FromStr;

use clap::Args;
use url::Url;

use super::address::{is_plain, is_this_machine};
use crate::error::StartError;

const MAX_WORKERS: usize = 512;

/// What only HTTP needs.
#[derive(Args, Clone)]
#[command(next_help_heading = "HTTP", about = None, long_about = None)]
#[non_exhaustive]
pub struct HttpSettings {
    /// The address to listen on; `localhost` is both loopbacks
    #[arg(
        long,
        env = "MCP_HTTP_HOST",
        value_name = "ADDRESS",
        default_value = "localhost"
    )]
    pub host: ListenHost,

    /// The port to listen on, also read from PORT; 0 picks a free one
    #[arg(long, env = "MCP_HTTP_PORT", value_name = "PORT")]
    #[arg(default_value_t = Self::default().port)]
    pub port: u16,

    /// The path of the MCP endpoint
    #[arg(
        long = "path",
        id = "mcp_path",
        env = "MCP_HTTP_PATH",
        value_name = "PATH"
    )]
    #[arg(default_value_t = Self::default().path)]
    pub path: String,

    /// Worker threads [default: one for each core]
    #[arg(long, env = "MCP_WORKERS", value_name = "COUNT")]
    pub workers: Option<usize>,

    /// A bearer token that every caller must send; also read from SIMPLE_MCP_API_KEY
    #[arg(
        long,
        env = "MCP_API_KEY",
        value_name = "SECRET",
        hide_env_values = true
    )]
    pub api_key: Option<String>,

    /// The MCP endpoint's URL as clients know it, when they come through a proxy
    #[arg(long, env = "MCP_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Url>,

    /// Host names to answer to besides localhost, comma-separated; another machine's name needs a key
    #[arg(
        long,
        env = "MCP_ALLOWED_HOSTS",
        value_name = "HOSTS",
        value_delimiter = ','
    )]
    pub allowed_hosts: Vec<String>,

    /// Web origins that may call the server from a browser, comma-separated
    #[arg(
        long,
        env = "MCP_ALLOWED_ORIGINS",
        value_name = "ORIGINS",
        value_delimiter = ','
    )]
    pub allowed_origins: Vec<String>,

    /// The time that a client has to send a request's head, then its body, and to read a reply
    #[arg(long, env = "MCP_REQUEST_TIMEOUT_MS", value_name = "MS")]
    #[arg(default_value_t = Self::default().request_timeout_ms)]
    pub request_timeout_ms: u64,
}

/// Where a server listens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListenHost {
    /// `127.0.0.1`, and `::1` if the machine has it.
    BothLoopbacks,
    /// One address. `0.0.0.0` stands for all of the machine's.
    Address(IpAddr),
}

impl FromStr for ListenHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("localhost") {
            return Ok(Self::BothLoopbacks);
        }
        let address = text.trim_matches(['[', ']']).parse();
        address
            .map(Self::Address)
            .map_err(|_| "use `localhost` or an IP address such as 0.0.0.0")
    }
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            host: ListenHost::BothLoopbacks,
            port: 8080,
            path: "/mcp".into(),
            workers: None,
            api_key: None,
            public_url: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            request_timeout_ms: 10_000,
        }
    }
}

impl HttpSettings {
    /// The path of the MCP endpoint without a slash at its end, so empty for the root.
    pub fn mcp_path(&self) -> &str {
        self.path.trim_end_matches('/')
    }

    pub(crate) fn check(&self) -> Result<(), StartError> {
        let path = self.mcp_path();
        let is_path_char = |c: char| c.is_ascii_alphanumeric() || "/-_.~".contains(c);
        let is_route = matches!(path, "/health" | "/ready" | "/metrics" | "/openapi.json")
            || path.starts_with("/invoke/");
        let is_bad_url = |url: &Url| !is_plain(url) || url.as_str().contains('"');
        let fault = if !self.path.starts_with('/') || !path.chars().all(is_path_char) {
            "MCP_HTTP_PATH must start with `/`, and use only letters, digits and `/-_.~`".into()
        } else if is_route {
            format!("MCP_HTTP_PATH: another route has the path {path}")
        } else if self
            .workers
            .is_some_and(|count| !(1..=MAX_WORKERS).contains(&count))
        {
            format!("MCP_WORKERS must be from 1 to {MAX_WORKERS}")
        } else if self
            .api_key
            .as_ref()
            .is_some_and(|key| key.trim().is_empty())
        {
            // This is most likely a variable that failed to expand, which must not open the server.
            "MCP_API_KEY or SIMPLE_MCP_API_KEY is empty; give it a value or unset it".into()
        } else if self.public_url.as_ref().is_some_and(is_bad_url) {
            "MCP_PUBLIC_URL must be a URL such as https://mcp.example.com/mcp, with no user, query or fragment".into()
        } else if self.request_timeout_ms == 0 {
            "MCP_REQUEST_TIMEOUT_MS must be at least 1".into()
        } else {
            return Ok(());
        };
        Err(StartError::new(fault))
    }

    /// Whether other machines can reach the server, directly or through a proxy or a tunnel.
    pub(crate) fn is_public(&self) -> bool {
        self.public_setting().is_some()
    }

    /// The setting that makes the server public, if one does.
    pub(crate) fn public_setting(&self) -> Option<&'static str> {
        let mut hosts = self
            .allowed_hosts
            .iter()
            .map(|host| host.trim())
            .filter(|host| !host.is_empty());
        if self.listens_publicly() {
            Some("MCP_HTTP_HOST")
        } else if (self.public_url.as_ref())
            .is_some_and(|url| !is_this_machine(url.host_str().unwrap_or_default()))
        {
            Some("MCP_PUBLIC_URL")
        } else {
            hosts
                .any(|host| !is_this_machine(host))
                .then_some("MCP_ALLOWED_HOSTS")
        }
    }

    pub(crate) fn listens_publicly(&self) -> bool {
        matches!(self.host, ListenHost::Address(address) if !address.to_canonical().is_loopback())
    }
}
