//! The guarded client's settings.

use std::fmt;

const DEFAULT_TIMEOUT_MS: u64 = 10_000;
const DEFAULT_MAX_RESPONSE_BYTES: u64 = 2 * 1024 * 1024;

/// What `fetch_url` may reach.
#[derive(clap::Args, Clone)]
#[group(id = "net-settings")]
#[command(next_help_heading = "Fetching", about = None, long_about = None)]
pub struct Settings {
    /// The time for a whole fetch, with its redirects and body
    #[arg(
        long,
        env = "MCP_FETCH_TIMEOUT_MS",
        value_name = "MS",
        default_value_t = DEFAULT_TIMEOUT_MS
    )]
    pub fetch_timeout_ms: u64,

    /// The largest response body, after decompression
    #[arg(
        long,
        env = "MCP_MAX_RESPONSE_BYTES",
        value_name = "BYTES",
        default_value_t = DEFAULT_MAX_RESPONSE_BYTES
    )]
    pub max_response_bytes: u64,

    /// Servers that may be fetched although they are not public, comma-separated
    #[arg(
        long,
        env = "MCP_FETCH_ALLOW",
        value_name = "HOST:PORT",
        value_delimiter = ','
    )]
    pub fetch_allow: Vec<String>,

    /// An egress proxy for every fetch; HTTP_PROXY and the like are ignored
    #[arg(
        long,
        env = "MCP_FETCH_PROXY",
        value_name = "URL",
        hide_env_values = true
    )]
    pub fetch_proxy: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fetch_timeout_ms: DEFAULT_TIMEOUT_MS,
            max_response_bytes: DEFAULT_MAX_RESPONSE_BYTES,
            fetch_allow: Vec::new(),
            fetch_proxy: None,
        }
    }
}

/// Leaves out the proxy, whose URL may hold a password.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("fetch_timeout_ms", &self.fetch_timeout_ms)
            .field("max_response_bytes", &self.max_response_bytes)
            .field("fetch_allow", &self.fetch_allow)
            .finish_non_exhaustive()
    }
}
