//! The tasks extension: a job as clients that declare it see one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::core::Core;
use super::failure::{is_protocol_error, rpc_error};
use super::request::Request;
use super::respond::members_of;
use crate::error::{Cause, Error};
use crate::handler::Reply;
use crate::handler::jobs::{Job, Jobs, RESULTS_KEPT_FOR};
use crate::protocol::{Response, RpcError, Timestamp, check_header, default_if_null, params_of};

const POLL_EVERY_MS: u64 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskParams {
    task_id: String,
    #[serde(default, deserialize_with = "default_if_null")]
    input_responses: BTreeMap<String, Value>,
}

impl Core {
    /// `tasks/get`, `tasks/update` and `tasks/cancel`.
    pub(super) async fn serve_task(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        if !request.capabilities(&self.about).has_tasks() {
            return Err(RpcError::needs_tasks());
        }
        let TaskParams {
            task_id,
            input_responses,
        } = params_of(request.text)?;
        if let Some(mirror) = &request.peer.mirror {
            check_header("Mcp-Name", mirror.name, &task_id)?;
        }
        let job = self.job(&task_id, request)?;
        match request.method {
            "tasks/get" => return Ok(self.describe_task(&job, request)),
            "tasks/cancel" => job.cancel().await,
            _ => job.update(|state| {
                let asked_for = input_responses
                    .into_iter()
                    .filter(|(key, _)| state.open.remove(key).is_some());
                state.answers.extend(asked_for);
            }),
        }
        Ok(Response::result(request.id, 0, |out| {
            out.extend(br#""resultType":"complete""#)
        }))
    }

    fn job(&self, id: &str, request: &Request<'_>) -> Result<Arc<Job>, RpcError> {
        let job = self
            .state
            .get::<Jobs>()
            .and_then(|jobs| jobs.find(id, &request.peer.requester.caller));
        job.map_err(|error| rpc_error(&error, request))
    }

    /// The answer to a call that has become a task.
    pub(super) fn announce_task(
        &self,
        id: &str,
        request: &Request<'_>,
    ) -> Result<Response, RpcError> {
        let task = summary(&*self.job(id, request)?, "working").to_string();
        Ok(Response::result(request.id, task.len(), |out| {
            out.extend(members_of(task.as_bytes()));
            out.extend(format!(r#","resultType":"task","_meta":{{{}}}"#, self.server_info).bytes());
        }))
    }

    fn describe_task(&self, job: &Job, request: &Request<'_>) -> Response {
        let open = job.state.borrow().open.clone();
        let (mut task, mut result) = (summary(job, "completed"), None);
        match job.outcome() {
            Ok(reply) => result = Some((reply, false)),
            Err(Error(Cause::Running { .. })) if open.is_empty() => {
                task["status"] = "working".into()
            }
            Err(Error(Cause::Running { .. })) => {
                (task["status"], task["inputRequests"]) = ("input_required".into(), json!(open))
            }
            Err(Error(Cause::Cancelled)) => task["status"] = "cancelled".into(),
            Err(error)
                if is_protocol_error(&error, request) || matches!(error.0, Cause::Logged(..)) =>
            {
                (task["status"], task["error"]) =
                    ("failed".into(), rpc_error(&error, request).to_json());
            }
            Err(error) => result = Some((Reply::text(error.to_string()), true)),
        }
        self.respond(request, 0, None, |out| {
            out.extend(members_of(task.to_string().as_bytes()));
            if let Some((mut reply, is_error)) = result {
                out.extend(br#","result":{"resultType":"complete","#);
                reply.write_tool_result(out, request.revision);
                out.extend(format!(r#","isError":{is_error}"#).bytes());
                if let Some(meta) = reply.take_meta() {
                    out.extend(format!(r#","_meta":{}"#, Value::from(*meta)).bytes());
                }
                out.push(b'}');
            }
        })
    }
}

fn summary(job: &Job, status: &str) -> Value {
    let state = job.state.borrow();
    let mut task = json!({
        "taskId": job.id,
        "status": status,
        "createdAt": Timestamp(job.created).to_string(),
        "lastUpdatedAt": Timestamp(state.updated).to_string(),
        "ttlMs": job.timeout.saturating_add(RESULTS_KEPT_FOR).as_millis().min(1 << 52) as u64,
        "pollIntervalMs": POLL_EVERY_MS,
    });
    if !state.message.is_empty() {
        task["statusMessage"] = state.message.as_str().into();
    }
    task
}
