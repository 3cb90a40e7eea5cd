//! The audit log: a line of JSON for every call.

mod file;
mod masking;

use std::path::PathBuf;

use self::file::LogFile;
use self::masking::Masker;
use crate::extend::Protected;
use crate::page::split_chars;
use crate::{Call, Ended, Error, Kind, Reply, Result, StartError};

/// Where calls are recorded.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "audit-settings")]
#[command(next_help_heading = "Server", about = None, long_about = None)]
#[non_exhaustive]
pub struct Settings {
    /// Append a line of JSON to this file for every call, with its caller and arguments
    #[arg(long = "audit-log", env = "MCP_AUDIT_LOG", value_name = "FILE")]
    pub audit_log: Option<PathBuf>,
}

/// A line without its arguments, which are JSON already.
#[derive(serde::Serialize)]
struct Head<'a> {
    time: String,
    caller: Option<&'a str>,
    address: Option<std::net::IpAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<&'a str>,
    upstream: Option<String>,
    outcome: &'a str,
    ms: f64,
}

pub(crate) struct Audit(LogFile);

impl Audit {
    pub(crate) fn open(path: &std::path::Path, protected: &Protected) -> Result<Self, StartError> {
        let file = LogFile::open(path).map_err(|error| {
            StartError::new(format!(
                "MCP_AUDIT_LOG: cannot write to {}: {error}",
                path.display()
            ))
        })?;
        protected.hide(path);
        Ok(Self(file))
    }

    /// Runs the call, unless it could change something and leave no line.
    pub(crate) async fn guard(&self, call: Call<'_>) -> Result<Reply> {
        if !call.is_read_only()
            && let Err(error) = self.0.make_room()
        {
            tracing::error!("The audit log cannot be written: {error}");
            return Err(Error::refuse(
                "The audit log cannot be written, so nothing was done. Tell whoever runs this server.",
            ));
        }
        call.run().await
    }

    pub(crate) fn record(&self, call: &Ended<'_>) {
        let (context, mut masker) = (call.context(), Masker::default());
        let arguments = masker.arguments(call.arguments());
        let name_if = |kind| (call.kind() == kind).then(|| split_chars(call.name(), 200).0);
        let head = Head {
            time: format!("{:.3}", jiff::Timestamp::now()),
            caller: context.caller().subject(),
            address: context.address(),
            tool: name_if(Kind::Tool),
            prompt: name_if(Kind::Prompt),
            resource: name_if(Kind::Resource),
            upstream: call.upstream_request().map(|it| masker.request_line(it)),
            outcome: call.outcome(),
            ms: call.elapsed().as_micros() as f64 / 1000.0,
        };
        let head = serde_json::to_string(&head).expect("its keys are strings");
        let line = [
            &head[..head.len() - 1],
            r#","arguments":"#,
            &arguments,
            "}\n",
        ]
        .concat();
        if let Err(error) = self.0.append(line.as_bytes()) {
            tracing::error!(
                line = line.trim_end(),
                "The audit log cannot be written: {error}"
            );
        }
    }
}
