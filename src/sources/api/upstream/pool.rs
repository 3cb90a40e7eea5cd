//! Pooled connections.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use reqwest::{Client, redirect, retry};
use url::Url;

use crate::extend::is_loopback;
use crate::http_client::client_builder;

/// Under the minute after which most proxies drop an idle connection: a write that meets a dead
/// connection cannot be retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Route {
    tls: bool,
    loopback: bool,
}

thread_local! {
    // A connection is driven by the runtime that opened it, and each worker thread is a runtime
    // of its own. With a pool for each thread, no call waits on another worker.
    static CLIENTS: RefCell<HashMap<Route, Client>> = RefCell::default();
}

/// This thread's client for `url`, built on first use.
pub(in crate::sources::api) fn client_for(url: &Url) -> reqwest::Result<Client> {
    let route = Route {
        tls: url.scheme() == "https",
        loopback: is_loopback(url),
    };
    CLIENTS.with_borrow_mut(|clients| {
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let client = build(route)?;
        clients.insert(route, client.clone());
        Ok(client)
    })
}

fn build(route: Route) -> reqwest::Result<Client> {
    let mut builder = client_builder()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    // reqwest's own 30 s would cut a slow upload short, whatever the API's timeout.
    #[cfg(target_os = "linux")]
    {
        builder = builder.tcp_user_timeout(None);
    }
    if !route.tls {
        // Loading the system's certificates is slow, and fails on a machine that has none.
        builder = builder.tls_certs_only([]);
    }
    if route.loopback {
        builder = builder.no_proxy();
    }
    builder.build()
}
