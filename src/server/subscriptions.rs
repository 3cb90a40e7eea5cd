//! Lasting streams of change notifications, for both eras.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::broadcast::Receiver;

use super::core::{Core, Server};
use super::exchange::Exchange;
use super::failure::{failure_json, rpc_error};
use super::request::Request;
use super::sessions::{Slot, check_subscriptions};
use super::unless::unless;
use crate::catalog::Change;
use crate::handler::{Caller, Kind, Outbox};
use crate::protocol::{Response, RpcError, Session, default_if_null, notification, params_of};

#[derive(Deserialize, Serialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Filter {
    #[serde(
        deserialize_with = "default_if_null",
        skip_serializing_if = "std::ops::Not::not"
    )]
    tools_list_changed: bool,
    #[serde(
        deserialize_with = "default_if_null",
        skip_serializing_if = "std::ops::Not::not"
    )]
    prompts_list_changed: bool,
    #[serde(
        deserialize_with = "default_if_null",
        skip_serializing_if = "std::ops::Not::not"
    )]
    resources_list_changed: bool,
    #[serde(
        deserialize_with = "default_if_null",
        skip_serializing_if = "Vec::is_empty"
    )]
    resource_subscriptions: Vec<String>,
}

impl Filter {
    fn wants(&self, change: &Change) -> bool {
        match change {
            Change::List(Kind::Tool) => self.tools_list_changed,
            Change::List(Kind::Prompt) => self.prompts_list_changed,
            Change::List(Kind::Resource) => self.resources_list_changed,
            Change::Resource(uri) => self.resource_subscriptions.iter().any(|it| **it == **uri),
        }
    }
}

/// One client's stream.
struct Stream<'a> {
    outbox: &'a Outbox,
    caller: &'a Caller,
    /// The parameters that every notification starts from.
    params: Value,
    wants: &'a dyn Fn(&Change) -> bool,
    /// The resources that it watches.
    watched: &'a dyn Fn() -> Vec<String>,
}

impl Core {
    /// `subscriptions/listen`.
    pub(super) async fn listen(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        #[derive(Deserialize)]
        struct Listen {
            notifications: Filter,
        }
        let filter = params_of::<Listen>(request.text)?.notifications;
        check_subscriptions(filter.resource_subscriptions.iter().map(String::as_str))?;
        let _share = self
            .limits
            .streams
            .take()
            .map_err(|error| rpc_error(&error, request))?;
        let changes = self.catalog.changes();
        let told = filter
            .resource_subscriptions
            .iter()
            .map(|uri| self.tell_owner(uri, &request.peer.requester.caller));
        futures_util::future::join_all(told).await;

        let id: Value = serde_json::from_str(request.id).map_err(RpcError::invalid_request)?;
        let meta = json!({ "io.modelcontextprotocol/subscriptionId": id });
        let acknowledgement = json!({ "_meta": meta, "notifications": filter });
        request.peer.outbox.push(notification(
            "notifications/subscriptions/acknowledged",
            acknowledgement,
        ));
        let stream = Stream {
            outbox: request.peer.outbox,
            caller: &request.peer.requester.caller,
            params: json!({ "_meta": meta }),
            wants: &|change| filter.wants(change),
            watched: &|| filter.resource_subscriptions.clone(),
        };
        self.relay(&stream, changes, self.is_reloaded).await;
        let members = format!(r#""resultType":"complete","_meta":{meta}"#);
        Ok(Response::result(request.id, members.len(), |out| {
            out.extend(members.as_bytes())
        }))
    }

    /// Another server reports changes only to a resource that it knows to be watched.
    pub(super) async fn tell_owner(&self, uri: &str, caller: &Caller) {
        let resource = self.catalog.snapshot().resource_at(uri);
        if let Some((resource, _)) = resource
            && caller.has_scopes(&resource.scopes)
            && let Some(watch) = resource.foreign.as_ref().and_then(|it| it.watch.as_ref())
        {
            watch(uri.to_owned()).await;
        }
    }

    /// Passes changes on until the server closes.
    async fn relay(
        &self,
        stream: &Stream<'_>,
        mut changes: Receiver<Change>,
        mut has_missed_some: bool,
    ) {
        loop {
            if std::mem::take(&mut has_missed_some) {
                let resources = (stream.watched)()
                    .into_iter()
                    .map(|uri| Change::Resource(uri.into()));
                Kind::ALL
                    .map(Change::List)
                    .into_iter()
                    .chain(resources)
                    .for_each(|it| self.tell(stream, &it));
            }
            tokio::select! {
                biased;
                change = changes.recv() => match change {
                    Ok(change) => self.tell(stream, &change),
                    Err(_) => has_missed_some = true,
                },
                () = self.closed() => return,
            }
        }
    }

    fn tell(&self, stream: &Stream<'_>, change: &Change) {
        if !(stream.wants)(change) {
            return;
        }
        let mut params = stream.params.clone();
        let method = match change {
            Change::List(kind) => format!("notifications/{}s/list_changed", kind.name()),
            Change::Resource(uri) => {
                let resource = self.catalog.snapshot().resource_at(uri);
                if resource.is_some_and(|(resource, _)| !stream.caller.has_scopes(&resource.scopes))
                {
                    return;
                }
                params["uri"] = json!(uri);
                "notifications/resources/updated".to_owned()
            }
        };
        stream.outbox.push(notification(&method, params));
    }
}

impl Server {
    /// A handshake client's stream of changes. It starts with an empty message once it is admitted.
    /// `menus` is the hash of the menus that the client last saw, if that is known.
    pub(crate) fn watch(
        &self,
        session: Option<Session>,
        menus: Option<u64>,
        caller: Caller,
    ) -> Exchange {
        let core = self.0.clone();
        let changes = core.catalog.changes();
        Exchange::new(|outbox| async move {
            let _share = match core.limits.streams.take() {
                Ok(share) => share,
                Err(error) => return Some(failure_json(&error)),
            };
            outbox.push(Vec::new());
            let client = session.map(|session| (session.id, &caller).into());
            let stream = Stream {
                outbox: &outbox,
                caller: &caller,
                params: json!({}),
                wants: &|change| match (change, &client) {
                    (Change::List(_), _) => true,
                    (Change::Resource(uri), Some(client)) => {
                        core.sessions.is_subscribed(client, uri)
                    }
                    (Change::Resource(_), None) => false,
                },
                watched: &|| {
                    client
                        .iter()
                        .flat_map(|it| core.sessions.subscriptions(it))
                        .collect()
                },
            };
            let is_stale = menus.is_some_and(|seen| seen != core.catalog.snapshot().hash(&caller));
            let relay = core.relay(&stream, changes, is_stale || core.is_reloaded);
            match client.clone() {
                // A message may go to only one of a session's streams, so the newest has them all.
                Some(client) => unless(relay, || core.sessions.expect(client, Slot::Stream))
                    .await
                    .unwrap_or(()),
                None => relay.await,
            }
            None
        })
    }
}
