//! The settings that hold on every transport.

use clap::{Args, ValueEnum};

use crate::budget;
use crate::error::StartError;

pub(crate) const DEFAULT_PAGE_CHARS: usize = 25_000;

/// What holds on every transport.
#[derive(Args, Clone)]
#[command(next_help_heading = "Server", about = None, long_about = None)]
#[non_exhaustive]
pub struct ServerSettings {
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

    /// What the model is told that this server is for [default: made from what is served]
    #[arg(long, env = "MCP_INSTRUCTIONS", value_name = "TEXT")]
    pub instructions: Option<String>,

    /// Cut long results into pages of this many characters
    #[arg(long, env = "MCP_PAGE_CHARS", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().page_chars)]
    pub page_chars: usize,

    /// Stop a call after this long, unless its tool sets a time of its own
    #[arg(long, env = "MCP_TOOL_TIMEOUT_MS", value_name = "MS")]
    #[arg(default_value_t = Self::default().tool_timeout_ms)]
    pub tool_timeout_ms: u64,

    /// Answer a long-running call with a job's id after this long
    #[arg(long, env = "MCP_JOB_WAIT_MS", value_name = "MS")]
    #[arg(default_value_t = Self::default().job_wait_ms)]
    pub job_wait_ms: u64,

    /// Refuse a long-running call while this many are running
    #[arg(long, env = "MCP_MAX_JOBS", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().max_jobs)]
    pub max_jobs: usize,

    /// Refuse a larger request
    #[arg(long, env = "MCP_MAX_REQUEST_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = Self::default().max_request_bytes)]
    pub max_request_bytes: usize,

    /// Hold about this much for all callers together [default: 16 requests of the largest size, at least 128 MiB]
    #[arg(long, env = "MCP_MEMORY_BUDGET_BYTES", value_name = "BYTES")]
    pub memory_budget_bytes: Option<usize>,

    /// Refuse a call while this many are running
    #[arg(long, env = "MCP_MAX_CALLS", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().max_calls)]
    pub max_calls: usize,

    /// Refuse a lasting stream while this many are open
    #[arg(long, env = "MCP_MAX_STREAMS", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().max_streams)]
    pub max_streams: usize,

    /// Refuse a JSON-RPC batch of more messages
    #[arg(long, env = "MCP_MAX_BATCH", value_name = "COUNT")]
    #[arg(default_value_t = Self::default().max_batch)]
    pub max_batch: usize,

    /// Signs the state of calls that ask questions; give replicas the same one [default: random]
    #[arg(
        long,
        env = "MCP_STATE_KEY",
        value_name = "SECRET",
        hide_env_values = true
    )]
    pub state_key: Option<String>,

    /// How log lines are written; RUST_LOG chooses which
    #[arg(long, env = "MCP_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,
}

/// How log lines are written.
#[derive(ValueEnum, Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    /// For people
    Text,
    /// One JSON object a line
    Json,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            tools: Vec::new(),
            exclude_tools: Vec::new(),
            instructions: None,
            page_chars: DEFAULT_PAGE_CHARS,
            tool_timeout_ms: 50_000,
            max_request_bytes: 8 << 20,
            memory_budget_bytes: None,
            job_wait_ms: 25_000,
            max_jobs: 32,
            max_calls: 4096,
            max_streams: 10_000,
            max_batch: 100,
            state_key: None,
            log_format: LogFormat::Text,
        }
    }
}

impl ServerSettings {
    pub(crate) fn check(&self) -> Result<(), StartError> {
        // A smaller page has no room beside its notes, and clients refuse a much larger one.
        if !(5_000..=200_000).contains(&self.page_chars) {
            return Err(StartError::new(
                "MCP_PAGE_CHARS must be from 5000 to 200000",
            ));
        }
        let limits = [
            ("MCP_TOOL_TIMEOUT_MS", self.tool_timeout_ms == 0),
            ("MCP_MAX_REQUEST_BYTES", self.max_request_bytes == 0),
            (
                "MCP_MEMORY_BUDGET_BYTES",
                self.memory_budget_bytes == Some(0),
            ),
            ("MCP_MAX_JOBS", self.max_jobs == 0),
            ("MCP_MAX_CALLS", self.max_calls == 0),
            ("MCP_MAX_STREAMS", self.max_streams == 0),
            ("MCP_MAX_BATCH", self.max_batch == 0),
        ];
        match limits.into_iter().find(|(_, is_zero)| *is_zero) {
            Some((name, _)) => Err(StartError::new(format!("{name} must be at least 1"))),
            None => Ok(()),
        }
    }

    pub(crate) fn memory_budget(&self) -> usize {
        let by_default = budget::DEFAULT_BYTES.max(self.max_request_bytes.saturating_mul(16));
        self.memory_budget_bytes.unwrap_or(by_default)
    }
}
