//! Calling a tool without MCP: `/invoke`, the command line and tests.

use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::core::Server;
use super::failure::failure_json;
use crate::budget::UNCOUNTED_BYTES;
use crate::error::Result;
use crate::handler::{Context, Kind, Listener, LogFilter, Outbox, Questions, Reply, Requester};
use crate::protocol::{Capabilities, Response, Status};

impl Server {
    /// Calls a tool in this process, exactly as `POST /invoke/<tool>` would.
    ///
    /// # Errors
    /// Those of the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self
            .call_by_name(tool, &arguments.to_string(), Requester::default(), None)
            .await?;
        Ok(serde_json::from_slice(&reply.into_json())?)
    }

    /// The status and body of `/invoke`. Progress goes to `outbox`, if there is one.
    pub(crate) async fn invoke(
        &self,
        tool: &str,
        arguments: &str,
        requester: Requester,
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
        let mut response = match self
            .call_by_name(tool, arguments, requester, listener)
            .await
        {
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
        requester: Requester,
        listener: Option<Listener>,
    ) -> Result<Reply> {
        let tool = self.0.look_up(Kind::Tool, name, &requester.caller)?;
        let context = Context::new(self.0.clone(), requester, listener, Capabilities::default());
        self.0
            .call(&tool, arguments, &Questions::new(context))
            .await
    }
}
