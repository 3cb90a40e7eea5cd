//! The little that must stay in memory for handshake clients and stdio: what is waiting to hear
//! from them, and their log level and subscriptions.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::oneshot;

use crate::handler::Caller;
use crate::protocol::{LogLevel, RpcError};

pub(super) const DEFAULT_LOG_LEVEL: LogLevel = LogLevel::Info;
/// The most that the URIs which one client watches may add up to.
const MAX_SUBSCRIBED_BYTES: usize = 16 << 10;
/// Past this, the client that was heard from longest ago is forgotten.
const MAX_REMEMBERED_CLIENTS: usize = 4096;
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 3600);

/// A session in the hands of one caller. A stolen session id is no use to another subject.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Client(u128, Option<String>);

impl From<(u128, &Caller)> for Client {
    fn from((session, caller): (u128, &Caller)) -> Self {
        Self(session, caller.subject().map(str::to_owned))
    }
}

/// Something of a client's that is waiting.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    /// Its request with this id, for a cancellation.
    Request(Value),
    /// Our request with this id as JSON text, for the answer.
    Question(String),
    /// Its stream of changes, for a newer one to replace it.
    Stream,
}

struct Preferences {
    log_level: LogLevel,
    subscriptions: BTreeSet<String>,
    last_used: Instant,
}

type Waiters = HashMap<(Client, Slot), oneshot::Sender<Option<Value>>>;

#[derive(Default)]
pub(super) struct Sessions {
    /// Bounded by the limits on calls and streams: an entry goes when its waiter does.
    waiters: Mutex<Waiters>,
    preferences: Mutex<HashMap<Client, Preferences>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sessions {
    /// Takes the slot at once. Gives what is delivered, or `None` if another waiter takes its place.
    pub(super) fn expect(
        &self,
        client: Client,
        slot: Slot,
    ) -> impl Future<Output = Option<Option<Value>>> {
        let (sender, receiver) = oneshot::channel();
        let key = (client, slot);
        lock(&self.waiters).insert(key.clone(), sender);
        let mut waiter = Waiter {
            waiters: &self.waiters,
            key,
            receiver,
        };
        async move { waiter.receive().await }
    }

    pub(super) fn deliver(&self, client: Client, slot: Slot, value: Option<Value>) {
        if let Some(sender) = lock(&self.waiters).remove(&(client, slot)) {
            // The waiter may have just finished.
            let _ = sender.send(value);
        }
    }

    /// Ends when `client` cancels its request `id`.
    pub(super) async fn cancellation(&self, client: Option<Client>, id: &str) {
        if let (Some(client), Ok(id)) = (client, serde_json::from_str(id))
            && self.expect(client, Slot::Request(id)).await.is_some()
        {
            return;
        }
        std::future::pending().await
    }

    pub(super) fn log_level(&self, client: &Client) -> LogLevel {
        self.recall(client, |it| it.log_level)
            .unwrap_or(DEFAULT_LOG_LEVEL)
    }

    pub(super) fn set_log_level(&self, client: Client, level: LogLevel) {
        self.remember(client, |it| it.log_level = level);
    }

    pub(super) fn is_subscribed(&self, client: &Client, uri: &str) -> bool {
        self.recall(client, |it| it.subscriptions.contains(uri))
            .unwrap_or(false)
    }

    pub(super) fn subscriptions(&self, client: &Client) -> BTreeSet<String> {
        self.recall(client, |it| it.subscriptions.clone())
            .unwrap_or_default()
    }

    pub(super) fn set_subscribed(
        &self,
        client: Client,
        uri: &str,
        is_wanted: bool,
    ) -> Result<(), RpcError> {
        self.remember(client, |it| {
            it.subscriptions.remove(uri);
            if is_wanted {
                check_subscriptions(it.subscriptions.iter().map(String::as_str).chain([uri]))?;
                it.subscriptions.insert(uri.to_owned());
            }
            Ok(())
        })
    }

    fn recall<T>(&self, client: &Client, read: impl FnOnce(&Preferences) -> T) -> Option<T> {
        let mut all = lock(&self.preferences);
        let preferences = all.get_mut(client)?;
        preferences.last_used = Instant::now();
        Some(read(preferences))
    }

    fn remember<T>(&self, client: Client, change: impl FnOnce(&mut Preferences) -> T) -> T {
        let now = Instant::now();
        let mut all = lock(&self.preferences);
        if !all.contains_key(&client) {
            let is_full = all.len() >= MAX_REMEMBERED_CLIENTS;
            let oldest = all
                .values()
                .map(|it| it.last_used)
                .min()
                .filter(|_| is_full);
            all.retain(|_, it| now - it.last_used < REMEMBERED_FOR && Some(it.last_used) != oldest);
        }
        let fresh = Preferences {
            log_level: DEFAULT_LOG_LEVEL,
            subscriptions: BTreeSet::new(),
            last_used: now,
        };
        let preferences = all.entry(client).or_insert(fresh);
        preferences.last_used = now;
        change(preferences)
    }
}

pub(super) fn check_subscriptions<'a>(uris: impl Iterator<Item = &'a str>) -> Result<(), RpcError> {
    if uris
        .map(|uri| uri.len() + size_of::<String>())
        .sum::<usize>()
        > MAX_SUBSCRIBED_BYTES
    {
        let message =
            format!("Too many subscriptions: their URIs may take {MAX_SUBSCRIBED_BYTES} bytes");
        return Err(RpcError::invalid_params(message));
    }
    Ok(())
}

struct Waiter<'a> {
    waiters: &'a Mutex<Waiters>,
    key: (Client, Slot),
    receiver: oneshot::Receiver<Option<Value>>,
}

impl Waiter<'_> {
    async fn receive(&mut self) -> Option<Option<Value>> {
        (&mut self.receiver).await.ok()
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.receiver.close();
        let mut waiters = lock(self.waiters);
        // The slot may by now be another waiter's.
        if waiters
            .get(&self.key)
            .is_some_and(oneshot::Sender::is_closed)
        {
            waiters.remove(&self.key);
        }
    }
}
