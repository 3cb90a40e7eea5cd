//! The settings of the server and of its HTTP transport. Each is a flag and a variable.

use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use clap::error::{ContextKind, ContextValue};
use clap::{Args, Command, FromArgMatches, ValueEnum};
use url::{Host, Url};

use crate::tool::error::{Error, Result};

/// What holds on every transport.
#[derive(Args, Clone)]
#[command(next_help_heading = "Server", about = None, long_about = None)]
pub(crate) struct Settings {
    /// Serve only these tools: comma-separated names or globs
    #[arg(long, env = "MCP_TOOLS", value_name = "NAMES", value_delimiter = ',')]
    pub tools: Vec<String>,

    /// Turn these tools off: comma-separated names or globs
    #[arg(
        long,
        env = "MCP_EXCLUDE_TOOLS",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    pub exclude_tools: Vec<String>,

    /// Stop a call after this long, unless its tool sets a time of its own
    #[arg(
        long,
        env = "MCP_TOOL_TIMEOUT_MS",
        value_name = "MS",
        default_value = "50000"
    )]
    pub tool_timeout_ms: NonZeroU64,

    /// Refuse a larger request
    #[arg(
        long,
        env = "MCP_MAX_REQUEST_BYTES",
        value_name = "BYTES",
        default_value = "8388608"
    )]
    pub max_request_bytes: NonZeroUsize,

    /// Hold about this much for all callers together [default: 16 requests of the largest size, at least 128 MiB]
    #[arg(long, env = "MCP_MEMORY_BUDGET_BYTES", value_name = "BYTES")]
    memory_budget_bytes: Option<NonZeroUsize>,

    /// Refuse a call while this many are running
    #[arg(
        long,
        env = "MCP_MAX_CALLS",
        value_name = "COUNT",
        default_value = "4096"
    )]
    pub max_calls: NonZeroUsize,

    /// Refuse a lasting stream while this many are open
    #[arg(
        long,
        env = "MCP_MAX_STREAMS",
        value_name = "COUNT",
        default_value = "10000"
    )]
    pub max_streams: NonZeroUsize,

    /// Refuse a JSON-RPC batch of more messages
    #[arg(
        long,
        env = "MCP_MAX_BATCH",
        value_name = "COUNT",
        default_value = "100"
    )]
    pub max_batch: NonZeroUsize,

    /// Calls a minute for each OAuth subject, or else for each address [default: no limit]
    #[arg(long, env = "MCP_RATE_LIMIT", value_name = "COUNT")]
    pub rate_limit: Option<NonZeroU32>,

    /// Signs the state of calls that ask questions; give replicas the same one [default: random]
    #[arg(
        long,
        env = "MCP_STATE_KEY",
        value_name = "SECRET",
        hide_env_values = true
    )]
    pub state_key: Option<String>,

    /// How log lines are written; RUST_LOG chooses which
    #[arg(
        long,
        env = "MCP_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub log_format: LogFormat,
}

impl Settings {
    pub(crate) fn memory_budget(&self) -> usize {
        let by_default =
            crate::budget::DEFAULT_BYTES.max(self.max_request_bytes.get().saturating_mul(16));
        self.memory_budget_bytes
            .map_or(by_default, NonZeroUsize::get)
    }
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// What only HTTP needs.
#[derive(Args, Clone)]
#[command(next_help_heading = "HTTP", about = None, long_about = None)]
pub(crate) struct HttpSettings {
    /// The address to listen on; `localhost` is both loopbacks
    #[arg(long, env = "MCP_HTTP_HOST", value_name = "ADDRESS", default_value = "localhost", value_parser = parse_host)]
    pub host: ListenHost,

    /// The port to listen on; 0 picks a free one [default: PORT, or else 8080]
    #[arg(long, env = "MCP_HTTP_PORT", value_name = "PORT")]
    port: Option<u16>,

    /// The path of the MCP endpoint
    #[arg(long = "path", id = "mcp_path", env = "MCP_HTTP_PATH", value_name = "PATH", default_value = "/mcp", value_parser = parse_path)]
    pub path: String,

    /// Worker threads [default: one for each core]
    #[arg(long, env = "MCP_WORKERS", value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=512))]
    pub workers: Option<u16>,

    /// A bearer token that every caller must send; also read from SIMPLE_MCP_API_KEY
    #[arg(
        long,
        env = "MCP_API_KEY",
        value_name = "SECRET",
        hide_env_values = true
    )]
    api_key: Option<String>,

    /// The MCP endpoint's URL as clients know it, when they come through a proxy
    #[arg(long, env = "MCP_PUBLIC_URL", value_name = "URL", value_parser = parse_public_url)]
    pub public_url: Option<Box<Url>>,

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
    #[arg(
        long,
        env = "MCP_REQUEST_TIMEOUT_MS",
        value_name = "MS",
        default_value = "10000"
    )]
    pub request_timeout_ms: NonZeroU64,

    #[command(flatten)]
    pub oauth: Box<OAuthSettings>,
}

/// Whose tokens are taken. The other settings need the issuer, so that losing it opens nothing.
#[derive(Args, Clone)]
#[command(next_help_heading = "OAuth", about = None, long_about = None)]
pub(crate) struct OAuthSettings {
    /// Take the JWT access tokens of this authorization server; needs --public-url
    #[arg(long = "oauth-issuer", id = "oauth_issuer", env = "MCP_OAUTH_ISSUER", value_name = "URL", value_parser = parse_word)]
    pub issuer: Option<String>,

    /// Also take tokens with this `aud`, if the issuer cannot put the public URL there
    #[arg(long = "oauth-audience", id = "oauth_audience", env = "MCP_OAUTH_AUDIENCE", value_name = "NAME", value_parser = parse_word, requires = "oauth_issuer")]
    pub audience: Option<String>,

    /// Scopes that every token must hold, comma-separated
    #[arg(long = "oauth-required-scopes", id = "oauth_required_scopes", env = "MCP_OAUTH_REQUIRED_SCOPES", value_name = "SCOPES", value_parser = parse_scopes, requires = "oauth_issuer")]
    pub required_scopes: Option<Scopes>,

    /// Scopes that clients ask for at sign-in, comma-separated [default: all that are required anywhere]
    #[arg(long = "oauth-scopes", id = "oauth_scopes", env = "MCP_OAUTH_SCOPES", value_name = "SCOPES", value_parser = parse_scopes, requires = "oauth_issuer")]
    pub scopes: Option<Scopes>,
}

/// An alias, so that clap takes the list as one value.
type Scopes = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ListenHost {
    BothLoopbacks,
    Address(IpAddr),
}

impl HttpSettings {
    pub(crate) fn port(&self) -> Result<u16> {
        match (self.port, std::env::var("PORT")) {
            (Some(port), _) => Ok(port),
            (None, Ok(port)) => (port.trim().parse()).map_err(|_| {
                Error::refuse(format!("PORT must be a number up to 65535, not {port:?}"))
            }),
            (None, Err(_)) => Ok(8080),
        }
    }

    pub(crate) fn api_key(&self) -> Result<Option<String>> {
        let (setting, key) = match &self.api_key {
            Some(key) => ("MCP_API_KEY", Some(key.clone())),
            None => (
                "SIMPLE_MCP_API_KEY",
                std::env::var("SIMPLE_MCP_API_KEY").ok(),
            ),
        };
        match key.as_deref().map(str::trim) {
            // Most likely a variable that failed to expand, which must not open the server.
            Some("") => Err(Error::refuse(format!(
                "{setting} is empty; give it a value or unset it"
            ))),
            key => Ok(key.map(str::to_owned)),
        }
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

/// Whether only a program on this machine would call the server by this name.
pub(crate) fn is_this_machine(authority: &str) -> bool {
    let host = without_port(authority)
        .trim_end_matches('.')
        .to_ascii_lowercase();
    host.rsplit('.').next() == Some("localhost")
        || host == "host.docker.internal"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.to_canonical().is_loopback())
}

pub(crate) fn without_port(authority: &str) -> &str {
    // A bare IPv6 address ends in a colon and digits too.
    if authority.bytes().filter(|byte| *byte == b':').count() > 1 && !authority.starts_with('[') {
        return authority;
    }
    let before_digits = authority.trim_end_matches(|it: char| it.is_ascii_digit());
    let host = before_digits.strip_suffix(':').unwrap_or(authority);
    host.strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
        .unwrap_or(host)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Whether `url` is an http(s) origin and a path, and no more.
pub(crate) fn is_plain(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.as_str() == url.origin().ascii_serialization() + url.path()
}

fn parse_public_url(text: &str) -> Result<Box<Url>, &'static str> {
    (Url::parse(text).ok())
        .filter(|url| is_plain(url) && !url.as_str().contains('"'))
        .map(Box::new)
        .ok_or("give a URL such as https://mcp.example.com/mcp, with no user, query or fragment")
}

/// An empty value is most likely a variable that failed to expand, which must not open the server.
fn parse_word(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("it is empty; give it a value or unset it"),
        word => Ok(word.to_owned()),
    }
}

fn parse_scopes(text: &str) -> Result<Scopes, &'static str> {
    let text = parse_word(&text.replace(',', " "))?;
    if !text.is_ascii() || text.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
        return Err("a scope is printable ASCII with no quote or backslash");
    }
    Ok(text.split_whitespace().map(str::to_owned).collect())
}

fn parse_host(text: &str) -> Result<ListenHost, &'static str> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok(ListenHost::BothLoopbacks);
    }
    let address = text.trim_matches(['[', ']']).parse();
    address
        .map(ListenHost::Address)
        .map_err(|_| "use `localhost` or an IP address such as 0.0.0.0")
}

fn parse_path(text: &str) -> Result<String, &'static str> {
    let path = text.trim_end_matches('/');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.~".contains(c);
    if !text.starts_with('/') || !path.chars().all(is_plain) {
        return Err("start with `/`, and use only letters, digits and `/-_.~`");
    }
    if matches!(path, "/health" | "/ready" | "/metrics" | "/openapi.json")
        || path.starts_with("/invoke/")
    {
        return Err("another route has that path");
    }
    Ok(path.to_owned())
}

/// Reads settings from the environment alone, for a program with a command line of its own.
pub(crate) fn from_env<T: Args + FromArgMatches>() -> Result<T> {
    let mut command = T::augment_args(Command::new("toolrack").disable_help_flag(true));
    let matches = command.try_get_matches_from_mut(["toolrack"]);
    matches
        .and_then(|matches| T::from_arg_matches(&matches))
        .map_err(|error| {
            let message = name_variable(error, &command).to_string();
            Error::refuse(message.trim_start_matches("error: ").trim_end())
        })
}

/// clap blames a flag even when the bad value came from its variable, so this names both.
pub(crate) fn name_variable(mut error: clap::Error, command: &Command) -> clap::Error {
    let Some(ContextValue::String(shown)) = error.get(ContextKind::InvalidArg) else {
        return error;
    };
    let flag = shown.trim_start_matches('-').split([' ', '=', '[']).next();
    let mut arguments = command
        .get_subcommands()
        .chain([command])
        .flat_map(Command::get_arguments);
    if let Some(variable) = arguments
        .find(|it| it.get_long() == flag)
        .and_then(clap::Arg::get_env)
    {
        let both = format!("{shown}' or '{}", variable.display());
        error.insert(ContextKind::InvalidArg, ContextValue::String(both));
    }
    error
}
