//! The audit log: a line of JSON for every call.

mod file;
mod masking;

use std::path::PathBuf;

use serde_json::json;

use self::file::LogFile;
use self::masking::Masker;
use crate::extend::Protected;
use crate::extend::relay::push_member;
use crate::{Call, Ended, Error, Reply, Result, StartError};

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
        let mut line = String::with_capacity(512);
        line.push('{');
        let mut add =
            |key, value: serde_json::Value| push_member(&mut line, key, &value.to_string());
        add("time", json!(format!("{:.3}", jiff::Timestamp::now())));
        add("caller", json!(context.caller().subject()));
        add("address", json!(context.address()));
        add(
            call.kind().name(),
            json!(crate::page::split_chars(call.name(), 200).0),
        );
        let arguments = masker.arguments(call.arguments());
        add(
            "upstream",
            json!(call.upstream_request().map(|it| masker.request_line(it))),
        );
        add("outcome", json!(call.outcome()));
        add("ms", json!(call.elapsed().as_micros() as f64 / 1000.0));
        push_member(&mut line, "arguments", &arguments);
        line.push_str("}\n");
        if let Err(error) = self.0.append(line.as_bytes()) {
            tracing::error!(
                line = line.trim_end(),
                "The audit log cannot be written: {error}"
            );
        }
    }
}
