//! What a server says of itself.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::handler::Icon;
use crate::protocol::Revision;

/// What a server says of itself. Handlers find it in the shared state.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct About {
    /// The server's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The MCP revisions that it speaks, newest first.
    pub revisions: Vec<&'static str>,
    pub(crate) instructions: Option<String>,
    pub(crate) icons: Vec<Icon>,
    /// The settings of each extension that it offers, by the extension's id.
    pub(crate) extensions: Map<String, Value>,
    started: Instant,
}

impl About {
    /// The time since the server started.
    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn implementation(&self) -> Value {
        let mut implementation = json!({ "name": self.name, "version": self.version });
        if !self.icons.is_empty() {
            implementation["icons"] = json!(self.icons);
        }
        implementation
    }
}

impl Default for About {
    fn default() -> Self {
        Self {
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            revisions: Revision::names().into(),
            instructions: None,
            icons: Vec::new(),
            extensions: Map::new(),
            started: Instant::now(),
        }
    }
}
