//! The MCP methods that run a handler, and how each reports a failure.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::core::Server;
use super::failure::{is_protocol_error, rpc_error};
use super::question_rounds::Halt;
use super::request::{Request, required};
use super::respond::write_cache_hints;
use crate::error::{Cause, Error};
use crate::handler::{Completion, Entry, Kind, Reply, relay};
use crate::protocol::{Response, RpcError, default_if_null, params_of, parse_value};

impl Server {
    pub(super) async fn call_tool(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let tool = self.named(Kind::Tool, request)?;
        let arguments = arguments_of(request);
        if !tool.mirrored.is_empty() {
            check_mirrored_params(&tool, arguments, request).inspect_err(|_| {
                let error = Error::invalid("", "a header disagrees with its argument");
                self.refuse(Kind::Tool, &tool.name, &error, request);
            })?;
        }
        let (mut reply, flag) = match self.run(&tool, arguments, request).await {
            Ok(reply) => (reply, ""),
            Err(Halt::Failed(running @ Error(Cause::Running { .. }))) => {
                (Reply::text(running.to_string()), "")
            }
            Err(Halt::Failed(Error(Cause::RelayedResult(failed)))) => {
                (relay::failed_result(&failed.1), "")
            }
            // The model can mend what it is shown, so a failure is a result wherever it can be.
            Err(Halt::Failed(error)) if !is_protocol_error(&error, request) => {
                (Reply::text(error.to_string()), r#","isError":true"#)
            }
            Err(halt) => return halt.into_response(&self.0, request),
        };
        Ok(self
            .0
            .respond(request, reply.size_hint(), reply.take_meta(), |out| {
                reply.write_tool_result(out, request.revision);
                out.extend_from_slice(flag.as_bytes());
            }))
    }

    pub(super) async fn get_prompt(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let prompt = self.named(Kind::Prompt, request)?;
        match self.run(&prompt, arguments_of(request), request).await {
            Ok(mut reply) => {
                Ok(self
                    .0
                    .respond(request, reply.size_hint(), reply.take_meta(), |out| {
                        reply.write_prompt_result(out, request.revision);
                    }))
            }
            Err(halt) => halt.into_response(&self.0, request),
        }
    }

    pub(super) async fn read_resource(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let uri = required(request.params.uri.as_deref(), "uri")?;
        let not_found = |message| RpcError::resource_not_found(message, uri, request.revision);
        let found = self.0.catalog.snapshot().resource_at(uri);
        let (resource, variables) = found.ok_or_else(|| {
            let error = Error::not_found("Resource not found");
            self.refuse(Kind::Resource, uri, &error, request);
            not_found(error.to_string())
        })?;
        let arguments = if resource.foreign.is_some() {
            json!({ "uri": uri })
        } else {
            Value::from(variables)
        };
        match self.run(&resource, &arguments.to_string(), request).await {
            Ok(mut reply) => {
                // Hosts read a page's security policy from its contents.
                if resource.is_app() {
                    reply.share_meta(&resource.meta);
                }
                Ok(self
                    .0
                    .respond(request, reply.size_hint(), reply.take_meta(), |out| {
                        reply.write_resource_result(out, uri, resource.mime_type);
                        write_cache_hints(out, request);
                    }))
            }
            Err(Halt::Failed(Error(Cause::NotFound(message)))) => Err(not_found(message)),
            Err(halt) => halt.into_response(&self.0, request),
        }
    }

    pub(super) async fn complete(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let asked: CompleteParams = params_of(request.text)?;
        let caller = &request.peer.requester.caller;
        let is_meant = |entry: &Entry| match &asked.reference {
            Reference::Prompt { name } => entry.kind == Kind::Prompt && entry.name == *name,
            Reference::Resource { uri } => entry.template().is_some_and(|it| it.as_str() == uri),
        };
        let snapshot = self.0.catalog.snapshot().clone();
        let entry = snapshot
            .entries()
            .find(|entry| is_meant(entry) && caller.has_scopes(&entry.scopes));
        let completer = (entry.and_then(|entry| entry.completer.as_deref())).ok_or_else(|| {
            RpcError::invalid_params("`ref` names no prompt or resource template")
        })?;
        let completion = Completion {
            argument: asked.argument.name,
            typed: asked.argument.value,
            others: asked.context.arguments,
        };
        match self
            .run(completer, &json!(completion).to_string(), request)
            .await
        {
            Ok(mut reply) => {
                Ok(self
                    .0
                    .respond(request, reply.size_hint(), reply.take_meta(), |out| {
                        out.extend_from_slice(br#""completion":"#);
                        out.extend(reply.into_json());
                    }))
            }
            Err(halt) => halt.into_response(&self.0, request),
        }
    }

    fn named(&self, kind: Kind, request: &Request<'_>) -> Result<std::sync::Arc<Entry>, RpcError> {
        let name = required(request.params.name.as_deref(), "name")?;
        let entry = self.0.look_up(kind, name, &request.peer.requester.caller);
        entry.map_err(|error| {
            self.refuse(kind, name, &error, request);
            rpc_error(&error, request)
        })
    }

    /// Ends a call that never reached the call path.
    fn refuse(&self, kind: Kind, name: &str, error: &Error, request: &Request<'_>) {
        let context = self.context_of(request);
        self.0
            .ending(kind, name, arguments_of(request), &context)
            .tell(Err(error));
    }
}

#[derive(Deserialize)]
struct CompleteParams {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: Argument,
    #[serde(default, deserialize_with = "default_if_null")]
    context: FilledIn,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Resource { uri: String },
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    value: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct FilledIn {
    arguments: BTreeMap<String, String>,
}

fn arguments_of<'a>(request: &Request<'a>) -> &'a str {
    request.params.arguments.as_deref().unwrap_or_default()
}

fn check_mirrored_params(
    tool: &Entry,
    arguments: &str,
    request: &Request<'_>,
) -> Result<(), RpcError> {
    let Some(mirror) = request
        .peer
        .mirror
        .as_ref()
        .filter(|_| request.revision.is_stateless())
    else {
        return Ok(());
    };
    let arguments = parse_value(arguments).unwrap_or_default();
    tool.mirrored
        .iter()
        .try_for_each(|param| param.check(mirror, &arguments))
}
