//! MCP Apps: a tool names an HTML resource, and a client that supports them shows that page.

use std::sync::Arc;

use serde_json::json;

use super::entry::Entry;
use crate::error::StartError;

/// The media type of an app's page.
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";
pub(super) const SCHEME: &str = "ui://";

impl Entry {
    pub(super) fn shown_by(mut self, page: Option<&str>) -> Self {
        if let Some(uri) = page {
            let ui = self.meta.entry("ui").or_insert(json!({}));
            if let Some(ui) = ui.as_object_mut() {
                ui.insert("resourceUri".into(), uri.into());
            }
        }
        self
    }

    pub(crate) fn is_app(&self) -> bool {
        self.mime_type == Some(MIME_TYPE)
    }
}

/// Says whether any tool has a page, and fails if that page is not served.
pub(crate) fn check(entries: &[Arc<Entry>]) -> Result<bool, StartError> {
    let mut has_some = false;
    for tool in entries.iter().filter(|entry| entry.file.is_some()) {
        let Some(uri) = tool
            .meta
            .get("ui")
            .and_then(|ui| ui["resourceUri"].as_str())
        else {
            continue;
        };
        let is_the_page = |entry: &Arc<Entry>| {
            entry.is_app() && entry.template().is_some_and(|it| it.read(uri).is_some())
        };
        if !uri.starts_with(SCHEME) || !entries.iter().any(is_the_page) {
            return Err(StartError::new(format!(
                "the tool `{}` names the page {uri}, which is not served; register a resource at that URI, which must start with {SCHEME}, and leave its MIME_TYPE unset",
                tool.name
            )));
        }
        has_some = true;
    }
    Ok(has_some)
}
