//! `toolrack call`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read};

use clap::Args;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::options::{BRIEF, Options, start};
use super::terminal;
use crate::Builder;
use crate::cli::{Failure, Result};
use crate::handler::{Entry, Requester};
use crate::protocol::Response;
use crate::server::{Event, Exchange, Server};
#[cfg(feature = "sources")]
use crate::sources::{DryRun, Running};

const BAR_WIDTH: usize = 20;
const CAPTION_WIDTH: usize = 50;
const ERASE_LINE: &str = "\r\x1b[2K";

#[derive(Args)]
pub(super) struct Call {
    /// The tool's name
    tool: String,
    /// One JSON object, or pairs: key=value, and key:=JSON [default: JSON piped to stdin]
    arguments: Vec<String>,
    /// Print the result or the failure exactly as `POST /invoke/<tool>` gives it
    #[arg(long)]
    json: bool,
    /// Print the request that a tool would send, with credentials masked, or the command that it would run
    #[cfg(feature = "sources")]
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options<false>,
}

impl Call {
    pub(super) async fn run(&self, builder: Builder) -> Result<()> {
        let mut settings = self.options.settings(&builder)?;
        // A job would end with this process, so the command waits for it.
        settings.server.job_wait_ms = u64::MAX;
        #[cfg(feature = "sources")]
        let builder = if self.dry_run {
            builder.state(DryRun)
        } else {
            builder
        };
        let server = start(builder, &settings, BRIEF).await?;
        let tool = server.catalog().tool(&self.tool);
        let arguments = self.arguments_for(tool.as_deref(), settings.server.max_request_bytes)?;
        #[cfg(feature = "sources")]
        if self.dry_run && tool.is_some() {
            let sources: &Option<Running> = server.state().get()?;
            if !sources
                .as_ref()
                .is_some_and(|it| it.status.has_dry_run(&self.tool, &arguments))
            {
                let name = &self.tool;
                return Err(format!(
                    "`{name}` was not run: it cannot show what it would do, as --dry-run needs"
                )
                .into());
            }
        }
        let response = invoke(server, self.tool.clone(), arguments).await?;

        let body = str::from_utf8(&response.body)?;
        if self.json {
            terminal::print(body)?;
        }
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        if response.status.code() != 200 {
            let message = answer["message"].as_str().unwrap_or(body);
            return Err(Failure::from(terminal::harmless(message)));
        }
        let is_structured = tool.is_some_and(|tool| tool.output_schema.is_some());
        match plain_text(&answer).filter(|_| !is_structured) {
            _ if self.json => Ok(()),
            Some(text) => terminal::print(&text),
            None => terminal::print(&terminal::indented(body)),
        }
    }

    fn arguments_for(&self, tool: Option<&Entry>, limit: usize) -> Result<String> {
        // A tool without parameters must not wait on a pipe that a script has left open.
        let takes_some = |tool: &Entry| {
            let schema = tool.contract.published();
            let fields = schema["properties"].as_object();
            fields.is_some_and(|fields| !fields.is_empty())
        };
        match &self.arguments[..] {
            [] if !io::stdin().is_terminal() && tool.is_some_and(takes_some) => read_stdin(limit),
            [dash] if dash == "-" => read_stdin(limit),
            [json] if json.trim_start().starts_with(['{', '[']) => Ok(json.clone()),
            pairs => from_pairs(pairs, tool),
        }
    }
}

fn read_stdin(limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin()
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Failure::from(format!(
            "the input is over {limit} bytes; raise MCP_MAX_REQUEST_BYTES"
        )));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|_| Failure::from("the input is not UTF-8; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Values go as text, and the call path converts them by the schema as it does for any client.
/// For a tool that wants no repairs, that is done here.
fn from_pairs(pairs: &[String], tool: Option<&Entry>) -> Result<String> {
    let exact = tool
        .filter(|tool| tool.contract.is_exact)
        .map(Entry::input_schema)
        .unwrap_or_default();
    let takes_no_text = |key: &str| {
        exact["properties"][key]["type"]
            .as_str()
            .is_some_and(|kind| kind != "string")
    };
    let mut arguments = BTreeMap::new();
    for pair in pairs {
        let Some((key, value)) = pair.split_once('=') else {
            return Err(Failure::from(format!(
                "{pair:?} is neither key=value nor a JSON object that stands alone"
            )));
        };
        let (key, value) = match key.strip_suffix(':') {
            Some(key) => (key, RawValue::from_string(value.to_owned())),
            None if takes_no_text(key)
                && let Ok(json) = RawValue::from_string(value.to_owned()) =>
            {
                (key, Ok(json))
            }
            None => (key, to_raw_value(value)),
        };
        let value = value.map_err(|error| {
            Failure::from(format!("what follows `{key}:=` is not JSON: {error}"))
        })?;
        if arguments.insert(key, value).is_some() {
            return Err(Failure::from(format!(
                "`{key}` is given twice; write a list as {key}='[\"a\",\"b\"]'"
            )));
        }
    }
    Ok(serde_json::to_string(&arguments)?)
}

async fn invoke(server: Server, tool: String, arguments: String) -> Result<Response> {
    let shows_progress = io::stderr().is_terminal();
    let mut exchange = Exchange::new(|outbox| async move {
        let progress = shows_progress.then_some(outbox);
        Some(
            server
                .invoke(&tool, &arguments, Requester::default(), progress)
                .await,
        )
    });
    loop {
        match exchange.next().await {
            Event::Message(message) => {
                let message: Value = serde_json::from_slice(&message)?;
                eprint!("{ERASE_LINE}{}", progress_line(&message["params"]));
            }
            Event::End(response) => {
                if shows_progress {
                    eprint!("{ERASE_LINE}");
                }
                return Ok(response.ok_or("the call gave no answer")?);
            }
        }
    }
}

fn progress_line(report: &Value) -> String {
    let done = report["progress"].as_f64().unwrap_or_default();
    let caption = terminal::one_line(
        report["message"].as_str().unwrap_or_default(),
        CAPTION_WIDTH,
    );
    match report["total"].as_f64().filter(|total| *total > 0.0) {
        Some(total) => {
            let share = (done / total).clamp(0.0, 1.0);
            let bar = "#".repeat((share * BAR_WIDTH as f64) as usize);
            format!("[{bar:-<BAR_WIDTH$}] {:3.0}% {caption}", share * 100.0)
        }
        None => format!("{done} {caption}"),
    }
}

/// The text of a result that is nothing but text.
fn plain_text(answer: &Value) -> Option<String> {
    let only = answer.as_object().filter(|members| members.len() == 1)?;
    let blocks = only.get("content")?.as_array()?.iter();
    let texts = blocks.map(|block| block["text"].as_str().filter(|_| block["type"] == "text"));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}
