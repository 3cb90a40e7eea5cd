//! Tools without arguments: each kind of content, progress, logs and changes to the catalog.

use std::time::Duration;

use tokio::time::sleep;
use toolrack::prelude::*;
use toolrack::{Catalog, Entry, Kind, RawTool};

use crate::{media, prompts, resources};

/// Long enough for a client to see each notification before the next.
const PAUSE: Duration = Duration::from_millis(50);

pub fn all() -> Vec<RawTool> {
    let text = Content::text("This is a simple text response for testing.");
    let embedded = Content::document(
        "test://embedded-resource",
        "This is an embedded resource content.",
        "text/plain",
    );
    let mixed = vec![
        Content::text("Multiple content types test:"),
        media::image(),
        Content::document(
            "test://mixed-content-resource",
            r#"{"test":"data","value":123}"#,
            "application/json",
        ),
    ];
    let link = Content::link(resources::Watched::URI, "watched");
    vec![
        returning("test_simple_text", "Returns text.", text),
        returning("test_image_content", "Returns an image.", media::image()),
        returning("test_audio_content", "Returns audio.", media::audio()),
        returning("test_embedded_resource", "Returns a document.", embedded),
        returning("test_resource_link", "Returns a link.", link),
        returning("test_multiple_content_types", "Returns a mix.", mixed),
        running("test_error_handling", "Always fails.", fail),
        running(
            "test_tool_with_progress",
            "Reports progress.",
            report_progress,
        ),
        running("test_tool_with_logging", "Logs three messages.", log),
        running("test_logging_tool", "Logs three messages.", log),
        running(
            "test_trigger_tool_change",
            "Adds or removes a tool.",
            toggle_tool,
        ),
        running(
            "test_trigger_prompt_change",
            "Adds or removes a prompt.",
            toggle_prompt,
        ),
        running(
            "test_trigger_resource_update",
            "Announces an update.",
            touch_resource,
        ),
    ]
}

fn running(
    name: &str,
    description: &str,
    handler: impl AsyncFn(&Context) -> Result<Reply> + Send + Sync + 'static,
) -> RawTool {
    let schema = json!({ "type": "object", "properties": {} });
    RawTool::new(name, description, schema, async move |_, context| {
        handler(context).await
    })
}

fn returning(name: &str, description: &str, reply: impl Into<Reply>) -> RawTool {
    let reply = reply.into();
    running(name, description, async move |_| Ok(reply.clone()))
}

async fn fail(_: &Context) -> Result<Reply> {
    Err(Error::refuse(
        "This tool intentionally returns an error for testing",
    ))
}

async fn report_progress(context: &Context) -> Result<Reply> {
    for percent in [0.0, 50.0, 100.0] {
        context.progress(percent, Some(100.0), "");
        sleep(PAUSE).await;
    }
    Ok(Reply::text("Finished."))
}

async fn log(context: &Context) -> Result<Reply> {
    for message in [
        "Tool execution started",
        "Tool processing data",
        "Tool execution completed",
    ] {
        context.log(LogLevel::Info, message);
        sleep(PAUSE).await;
    }
    Ok(Reply::text("Finished."))
}

async fn toggle_tool(context: &Context) -> Result<Reply> {
    let catalog = context.state::<Catalog>()?;
    if !catalog.remove(Kind::Tool, "transient") {
        catalog.add(returning(
            "transient",
            "Comes and goes.",
            Content::text("Here."),
        ))?;
    }
    Ok(Reply::text("The tools have changed."))
}

async fn toggle_prompt(context: &Context) -> Result<Reply> {
    let catalog = context.state::<Catalog>()?;
    if !catalog.remove(Kind::Prompt, "transient") {
        catalog.add(Entry::prompt::<prompts::Transient>())?;
    }
    Ok(Reply::text("The prompts have changed."))
}

async fn touch_resource(context: &Context) -> Result<Reply> {
    context
        .state::<Catalog>()?
        .resource_changed(resources::Watched::URI);
    Ok(Reply::text("The watched resource has changed."))
}
