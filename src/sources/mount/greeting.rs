//! Finding out which era a server speaks, and what it offers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};

use super::config::Protocol;
use super::link::{CLIENT_INFO, Link, Request, STATELESS, Wire, failure, shared_capabilities};
use crate::Result;

/// Some older servers never answer a request that comes before the handshake.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
const NEWEST_HANDSHAKE: &str = "2025-11-25";

/// Gives the server's introduction of itself.
pub(super) async fn greet(link: &Arc<Link>, protocol: Option<Protocol>) -> Result<Value> {
    if protocol == Some(Protocol::Handshake) {
        return shake_hands(link).await;
    }
    link.is_stateless.store(true, Relaxed);
    let probe = link.send(Request {
        method: "server/discover",
        ..Request::default()
    });
    let is_stateless = |it: &Value| {
        it["supportedVersions"]
            .as_array()
            .is_some_and(|all| all.contains(&json!(STATELESS)))
    };
    let discovered = async || probe.result().await.ok().filter(is_stateless);
    // Over HTTP every request is answered, so silence only means that the server is slow.
    let waits = protocol.is_some() || matches!(link.wire, Wire::Http(_));
    let early = if waits {
        Ok(discovered().await)
    } else {
        tokio::time::timeout(PROBE_PATIENCE, discovered()).await
    };
    if let Ok(Some(introduction)) = early {
        return Ok(introduction);
    }
    if protocol.is_some() {
        return Err(failure(
            &link.name,
            "did not answer in the revision that `protocol` names",
        ));
    }
    link.is_stateless.store(false, Relaxed);
    let refusal = match shake_hands(link).await {
        Err(refusal) if early.is_err() => refusal,
        greeted => return greeted,
    };
    // A server that is slow to start answers the probe late, and may then refuse the handshake.
    let introduction = tokio::time::timeout(PROBE_PATIENCE, discovered())
        .await
        .ok()
        .flatten()
        .ok_or(refusal)?;
    link.is_stateless.store(true, Relaxed);
    Ok(introduction)
}

async fn shake_hands(link: &Arc<Link>) -> Result<Value> {
    let (revision, capabilities) = (
        json!(NEWEST_HANDSHAKE).to_string(),
        shared_capabilities().to_string(),
    );
    let params = [
        ("protocolVersion", &*revision),
        ("capabilities", &capabilities),
        ("clientInfo", CLIENT_INFO),
    ];
    let introduction = link.request("initialize", &params).await?;
    let revision = introduction["protocolVersion"]
        .as_str()
        .ok_or_else(|| failure(&link.name, "named no revision of MCP"))?;
    if let Wire::Http(remote) = &link.wire {
        remote.agree_on(revision);
    }
    link.deliver(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string())
        .await;
    // Each caller has a level of their own, so all messages are asked for and sorted here.
    if introduction["capabilities"]["logging"].is_object() {
        let _ = tokio::time::timeout(
            PROBE_PATIENCE,
            link.request("logging/setLevel", &[("level", r#""debug""#)]),
        )
        .await;
    }
    Ok(introduction)
}
