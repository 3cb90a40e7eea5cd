//! What a server lists.

use std::sync::Arc;

use serde_json::Value;

use super::link::{Link, failure};
use crate::Result;

const MAX_ENTRIES: usize = 10_000;
const MAX_LIST_BYTES: usize = 16 << 20;
const MAX_PAGES: usize = 1_000;

#[derive(PartialEq)]
pub(super) struct Menu {
    pub introduction: Value,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    /// The templates too.
    pub resources: Vec<Value>,
    /// Why a list other than that of the tools is missing.
    pub gaps: Vec<String>,
}

pub(super) async fn read(link: &Arc<Link>, introduction: &Value) -> Result<Menu> {
    let offered = async |capability: &str, path: &str, key: &str| match introduction["capabilities"]
        .get(capability)
    {
        Some(Value::Null) | None => Ok(Vec::new()),
        Some(_) => list(link, &format!("{path}/list"), key).await,
    };
    let (tools, prompts, resources, templates) = tokio::join!(
        offered("tools", "tools", "tools"),
        offered("prompts", "prompts", "prompts"),
        offered("resources", "resources", "resources"),
        offered("resources", "resources/templates", "resourceTemplates"),
    );
    let mut gaps = Vec::new();
    let [prompts, resources, templates] = [
        ("prompts", prompts),
        ("resources", resources),
        ("templates", templates),
    ]
    .map(|(kind, list)| {
        list.unwrap_or_else(|error| {
            // Many servers that have resources do not know of templates.
            if kind != "templates" || !error.to_string().to_lowercase().contains("not found") {
                gaps.push(format!(
                    "mcp.{}: its {kind} cannot be listed: {error}",
                    link.name
                ));
            }
            Vec::new()
        })
    });
    Ok(Menu {
        introduction: introduction.clone(),
        tools: tools?,
        prompts,
        resources: [resources, templates].concat(),
        gaps,
    })
}

async fn list(link: &Arc<Link>, method: &str, key: &str) -> Result<Vec<Value>> {
    let (mut entries, mut bytes, mut cursor) = (Vec::new(), 0, None::<String>);
    for _ in 0..MAX_PAGES {
        let params = cursor.as_deref().map(|cursor| ("cursor", cursor));
        let mut page = link.request(method, params.as_slice()).await?;
        bytes += page.to_string().len();
        let Some(Value::Array(more)) = page.get_mut(key).map(Value::take) else {
            return Err(failure(
                &link.name,
                &format!("answered {method} without a list"),
            ));
        };
        entries.extend(more);
        if entries.len() > MAX_ENTRIES || bytes > MAX_LIST_BYTES {
            break;
        }
        cursor = page
            .get("nextCursor")
            .filter(|it| it.as_str().is_some_and(|it| !it.is_empty()))
            .map(Value::to_string);
        if cursor.is_none() {
            return Ok(entries);
        }
    }
    Err(failure(
        &link.name,
        &format!(
            "lists over {MAX_ENTRIES} {key}, {} MB or {MAX_PAGES} pages",
            MAX_LIST_BYTES >> 20
        ),
    ))
}
