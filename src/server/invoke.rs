//! Calling a tool without MCP: `/invoke`, the command line and tests.

use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Server;
use crate::budget::UNCOUNTED_BYTES;
use crate::protocol::{Capabilities, Response, Status};
use crate::tool::error::{Error, Result};
use crate::tool::{Context, Kind, Listener, LogFilter, Origin, Outbox, Questions, Reply};

impl Server {
    /// Calls a tool in this process, exactly as `POST /invoke/<tool>` would.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self
            .call_by_name(tool, &arguments.to_string(), Origin::default(), None)
            .await?;
        Ok(serde_json::from_slice(&reply.into_json())?)
    }

    /// The status and body of `/invoke`. Progress goes to `outbox`, if there is one.
    pub(crate) async fn invoke(
        &self,
        tool: &str,
        arguments: &str,
        origin: Origin,
        outbox: Option<Rc<Outbox>>,
    ) -> Response {
        let listener = outbox.map(|outbox| {
            let progress_token = RawValue::from_string("0".into()).ok();
            Listener {
                outbox,
                progress_token,
                logs: LogFilter::Off,
            }
        });
        let mut response = match self.call_by_name(tool, arguments, origin, listener).await {
            Ok(reply) => Response::ok(reply.into_json()),
            Err(error) => failure_json(&error),
        };
        if let Err(message) = self.0.count_reply(&mut response, UNCOUNTED_BYTES) {
            let body = json!({ "error": "overloaded", "message": message });
            response = Response::ok(body.to_string().into_bytes());
            response.status = Status::OVERLOADED;
        }
        response
    }

    async fn call_by_name(
        &self,
        name: &str,
        arguments: &str,
        origin: Origin,
        listener: Option<Listener>,
    ) -> Result<Reply> {
        let tool = self.0.look_up(Kind::Tool, name, &origin.caller)?;
        let context = Context::new(self.0.clone(), origin, listener);
        self.0
            .call(
                &tool,
                arguments,
                &Questions::new(context, Capabilities::default()),
            )
            .await
    }
}

pub(crate) fn failure_json(error: &Error) -> Response {
    let mut body = json!({ "error": error.code(), "message": error.to_string() });
    if !error.issues().is_empty() {
        body["issues"] = json!(error.issues());
    }
    Response {
        status: error.status(),
        ..Response::ok(body.to_string().into_bytes())
    }
}
