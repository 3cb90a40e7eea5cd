//! Keeps an issuer's keys up to date, with a rate limit so that callers cannot force more fetches.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::JoinHandle;
use url::Url;

use super::keys::KeySet;
use super::token::{Fault, Rules};
use super::{Denial, discovery};
use crate::Caller;
use crate::{Result, StartError};

/// The least time between two fetches, whatever tokens arrive.
const PAUSE: Duration = Duration::from_secs(5);
/// Older keys are fetched again, which is how a withdrawn key stops working.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// While the issuer cannot be reached, keys serve up to this age. After that nobody is let in.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);

type Turn = OwnedMutexGuard<Option<Instant>>;

pub(super) struct Issuer {
    /// The issuer exactly as it was configured, since issuers are compared as text.
    name: String,
    url: Url,
    keys: ArcSwapOption<KeySet>,
    /// When the last fetch ended. It is locked for the length of one.
    last_fetch: Arc<Mutex<Option<Instant>>>,
}

impl Issuer {
    pub(super) fn new(name: &str) -> Result<Self, StartError> {
        let url = Url::parse(name).ok().filter(crate::extend::is_secure);
        let url = url.filter(crate::extend::is_plain).ok_or_else(|| {
            StartError::new(
                "MCP_OAUTH_ISSUER must be the https:// URL that tokens have as `iss`, such as https://id.example.com",
            )
        })?;
        Ok(Self {
            name: name.to_owned(),
            url,
            keys: ArcSwapOption::empty(),
            last_fetch: Arc::default(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_ready(self: &Arc<Self>) -> bool {
        self.renew_if_due();
        self.keys_younger_than(USABLE_FOR).is_some()
    }

    pub(super) async fn check(
        self: &Arc<Self>,
        token: &[u8],
        rules: &Rules,
    ) -> Result<Caller, Denial> {
        // One request waits for the renewal, and the others go on with the keys at hand.
        if let Some(fetch) = self.renew_if_due() {
            let _ = fetch.await;
        }
        let check = || Some(self.keys_younger_than(USABLE_FOR)?.check(token, rules));
        let mut outcome = check();
        if matches!(outcome, None | Some(Err(Fault::Signature))) {
            if let Some(fetch) = self.fetch(self.last_fetch.clone().lock_owned().await) {
                let _ = fetch.await;
            }
            outcome = check();
        }
        outcome
            .ok_or(Denial::NoKeys(PAUSE.as_secs()))?
            .map_err(|fault| Denial::BadToken(fault.reason()))
    }

    fn keys_younger_than(&self, age: Duration) -> Option<Arc<KeySet>> {
        (self.keys.load_full()).filter(|keys| keys.fetched.elapsed() < age)
    }

    fn renew_if_due(self: &Arc<Self>) -> Option<JoinHandle<()>> {
        if self.keys_younger_than(FRESH_FOR).is_some() {
            return None;
        }
        self.fetch(self.last_fetch.clone().try_lock_owned().ok()?)
    }

    /// Fetches in a separate task, so that a caller who disconnects does not cancel the fetch.
    fn fetch(self: &Arc<Self>, mut turn: Turn) -> Option<JoinHandle<()>> {
        if turn.is_some_and(|last| last.elapsed() < PAUSE) {
            return None;
        }
        let issuer = self.clone();
        Some(tokio::spawn(async move {
            match discovery::fetch_keys(&issuer.name, &issuer.url).await {
                Ok(keys) => issuer.keys.store(Some(Arc::new(keys))),
                Err(error) => tracing::error!("cannot get the keys of MCP_OAUTH_ISSUER: {error}"),
            }
            *turn = Some(Instant::now());
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oauth::keys::Published;

    /// Returns the denial that a malformed token gets when the keys are `age` old and the issuer
    /// drops every connection, and whether the issuer was contacted.
    async fn during_an_outage(age: Duration) -> Option<(Denial, bool)> {
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let name = format!("http://{}", socket.local_addr().unwrap());
        tokio::spawn(async move { while socket.accept().await.is_ok() {} });

        let issuer = Arc::new(Issuer::new(&name).unwrap());
        let mut keys = KeySet::new(Published { keys: Vec::new() });
        keys.fetched = Instant::now().checked_sub(age)?;
        issuer.keys.store(Some(Arc::new(keys)));
        let rules = Rules::new(&name, std::iter::empty());
        let denial = issuer.check(b"token", &rules).await.unwrap_err();
        Some((denial, issuer.last_fetch.lock().await.is_some()))
    }

    #[tokio::test]
    async fn old_keys_are_renewed_and_outlast_a_short_outage_but_not_a_long_one() {
        let judged = || Denial::BadToken(Fault::NOT_A_JWT.reason());
        for (age, expected) in [
            (Duration::ZERO, (judged(), false)),
            (FRESH_FOR, (judged(), true)),
            (USABLE_FOR, (Denial::NoKeys(5), true)),
        ] {
            // Some systems cannot represent an `Instant` from before they booted.
            if let Some(outcome) = during_an_outage(age).await {
                assert_eq!(outcome, expected);
            }
        }
    }
}
