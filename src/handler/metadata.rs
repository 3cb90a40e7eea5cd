//! What MCP lets a server attach to its entries and results.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The members of a `_meta` object. MCP asks that a key start with a domain of yours, such as
/// `com.example/cost`.
pub type Meta = Map<String, Value>;

/// A picture for a server, a tool, a prompt, a resource or a link.
///
/// ```
/// let icon = toolrack::Icon::new("https://example.com/logo.png").mime_type("image/png").size("48x48");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Icon {
    src: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    theme: Option<String>,
}

impl Icon {
    /// The picture at an `https:` URL, or inside a `data:` URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            src: url.into(),
            mime_type: None,
            sizes: Vec::new(),
            theme: None,
        }
    }

    /// Its type, such as `image/png`.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// Adds a size that it suits, such as `48x48` or `any`.
    pub fn size(mut self, size: impl Into<String>) -> Self {
        self.sizes.push(size.into());
        self
    }

    /// Marks it as drawn for a light background.
    pub fn for_light_theme(mut self) -> Self {
        self.theme = Some("light".into());
        self
    }

    /// Marks it as drawn for a dark background.
    pub fn for_dark_theme(mut self) -> Self {
        self.theme = Some("dark".into());
        self
    }
}
