//! Keeping a server connected, and its menu current.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::config::{Address, Protocol};
use super::http::Remote;
use super::link::{Call, Link, TIME_TO_CATCH_UP, Wire, failure};
use super::menu::{self, Menu};
use super::watching::Watching;
use super::{greeting, lock, stdio};
use crate::Result;
use crate::sources::{Loader, Notifier};

/// `npx` and `uvx` may have to download the server first.
const TIME_TO_START: Duration = Duration::from_secs(120);
const TIME_TO_LIST: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that has run for this long is not in a loop of crashes.
const STEADY: Duration = Duration::from_secs(10);
/// Between two readings of the menu, however often the server says that it has changed.
const RELIST_PAUSE: Duration = Duration::from_millis(200);

/// One thread moves the bytes of all mounts, so that neither a reload nor a handler holds them up.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("mounts")
        .thread_stack_size(8 << 20)
        .enable_all()
        .build()
});

/// A mounted server. It is stopped when this is dropped.
pub(super) struct Mount {
    pub address: Address,
    pub protocol: Option<Protocol>,
    pub runtime: Handle,
    /// Calls that wait for a person's answer, by ticket.
    pub parked: Mutex<HashMap<u64, Call>>,
    /// Held by the one call that may ask a question that names no call.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    askers: Mutex<HashMap<String, Arc<AtomicBool>>>,
    shared: Arc<Shared>,
    _alive: oneshot::Sender<()>,
}

struct Shared {
    name: String,
    state: watch::Sender<State>,
    /// The last menu, which stays while the server is down. Before the first, why there is none.
    menu: Mutex<Option<Result<Arc<Menu>, String>>>,
    watching: Watching,
    notifier: Notifier,
    resource_changed: Arc<dyn Fn(&str) + Send + Sync>,
}

enum State {
    Starting,
    Up(Arc<Link>),
    Down,
}

/// Ends a link when the task that serves it is dropped.
struct Ending(Arc<Link>);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.end("is no longer mounted".into());
        if let Wire::Http(remote) = &self.0.wire {
            let remote = remote.clone();
            tokio::spawn(async move { remote.end_session().await });
        }
    }
}

impl Mount {
    pub fn start(
        name: &str,
        address: Address,
        protocol: Option<Protocol>,
        loader: &Loader,
    ) -> Result<Arc<Self>, String> {
        let runtime = RUNTIME
            .as_ref()
            .map_err(ToString::to_string)?
            .handle()
            .clone();
        let shared = Arc::new(Shared {
            name: name.to_owned(),
            state: watch::Sender::new(State::Starting),
            menu: Mutex::default(),
            watching: Watching::default(),
            notifier: loader.notifier(),
            resource_changed: loader.resource_announcer(),
        });
        let ((_alive, dropped), supervising) = (
            oneshot::channel(),
            shared.clone().supervise(address.clone(), protocol),
        );
        runtime.spawn(async {
            tokio::select! {
                () = supervising => {}
                _ = dropped => {}
            }
        });
        Ok(Arc::new(Self {
            address,
            protocol,
            runtime,
            parked: Mutex::default(),
            turn: Arc::default(),
            askers: Mutex::default(),
            shared,
            _alive,
        }))
    }

    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// `None` until the first attempt to start has ended.
    pub fn menu(&self) -> Option<Result<Arc<Menu>, String>> {
        lock(&self.shared.menu).clone()
    }

    /// Whether this entry has been seen to ask questions. That is remembered across reloads.
    pub fn asks(&self, name: &str) -> Arc<AtomicBool> {
        let mut askers = lock(&self.askers);
        if askers.len() > 50_000 {
            askers.retain(|_, asks| Arc::strong_count(asks) > 1);
        }
        askers.entry(name.to_owned()).or_default().clone()
    }

    pub async fn watch(&self, uri: String) {
        self.shared.watching.add(uri).await;
    }

    /// Waits while the server is starting.
    pub async fn link(&self) -> Result<Arc<Link>> {
        let verdict = |state: &State| match state {
            State::Up(link) if !link.has_ended() => Some(Ok(link.clone())),
            State::Down => Some(Err(failure(
                self.name(),
                "is down, so nothing was done. It will be tried again shortly, and the server's log says why",
            ))),
            _ => None,
        };
        if let Some(verdict) = verdict(&self.shared.state.borrow()) {
            return verdict;
        }
        let mut state = self.shared.state.subscribe();
        loop {
            if let Some(verdict) = verdict(&state.borrow_and_update()) {
                return verdict;
            }
            state.changed().await?;
        }
    }
}

impl Shared {
    async fn supervise(self: Arc<Self>, address: Address, protocol: Option<Protocol>) {
        let (mut pause, mut probes) = (FIRST_PAUSE, true);
        loop {
            self.state.send_replace(State::Starting);
            let wire = match &address {
                Address::Program(..) => Wire::Pipe(Default::default()),
                Address::Url(url) => Wire::Http(Remote::new(url.clone())),
            };
            let link = Link::new(&self.name, wire, self.resource_changed.clone());
            let child = match address.clone() {
                Address::Program(program, arguments) => {
                    Some(tokio::spawn(stdio::run(link.clone(), program, arguments)))
                }
                Address::Url(_) => None,
            };
            let (ending, began) = (Ending(link.clone()), Instant::now());
            let reason = tokio::select! {
                biased;
                reason = link.until_ended() => format!("it {reason}"),
                error = self.serve(&link, protocol.or((!probes).then_some(Protocol::Handshake))) => error,
            };
            drop(ending);
            let was_up = matches!(*self.state.borrow(), State::Up(_));
            if was_up && began.elapsed() > STEADY {
                pause = FIRST_PAUSE;
            }
            // Some older servers exit at a request that comes before the handshake.
            let gets_second_try = !was_up && probes && protocol.is_none() && child.is_some();
            probes = if was_up { probes } else { !gets_second_try };
            if !gets_second_try {
                self.report(reason, pause, was_up);
            }
            if let Some(child) = child {
                let _ = child.await;
            }
            if !gets_second_try {
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    fn report(&self, reason: String, pause: Duration, was_up: bool) {
        let is_back_soon = was_up && pause < Duration::from_secs(1);
        self.state.send_replace(if is_back_soon {
            State::Starting
        } else {
            State::Down
        });
        let mut menu = lock(&self.menu);
        if menu.is_none() {
            *menu = Some(Err(reason));
            return self.notifier.changed();
        }
        tracing::warn!(
            "mcp.{} is down, and will be tried again in {pause:?}: {reason}",
            self.name
        );
    }

    /// Gives the reason why it cannot go on.
    async fn serve(&self, link: &Arc<Link>, protocol: Option<Protocol>) -> String {
        let introduction = match timeout(TIME_TO_START, greeting::greet(link, protocol)).await {
            Ok(Ok(introduction)) => introduction,
            Ok(Err(error)) => return error.to_string(),
            Err(_) => return format!("it did not answer within {TIME_TO_START:?}"),
        };
        let listing = async {
            loop {
                let is_up = matches!(*self.state.borrow(), State::Up(_));
                let changes = link.menu_changes();
                let read = timeout(TIME_TO_LIST, menu::read(link, &introduction)).await;
                match read
                    .unwrap_or_else(|_| Err(failure(&self.name, "did not list its tools in time")))
                {
                    Ok(menu) => {
                        self.state.send_replace(State::Up(link.clone()));
                        self.show(menu).await;
                    }
                    Err(error) if is_up => {
                        tracing::warn!("Keeping the previous tools of mcp.{}: {error}", self.name)
                    }
                    Err(error) => return error.to_string(),
                }
                link.menu_served.send_replace(changes);
                sleep(RELIST_PAUSE).await;
                link.menu_changed.notified().await;
            }
        };
        tokio::select! {
            biased;
            () = self.watching.follow(link, &introduction["capabilities"]) => String::new(),
            reason = listing => reason,
        }
    }

    async fn show(&self, menu: Menu) {
        if !matches!(&*lock(&self.menu), Some(Ok(old)) if **old == menu) {
            *lock(&self.menu) = Some(Ok(menu.into()));
            let _ = timeout(TIME_TO_CATCH_UP, self.notifier.reload()).await;
        }
    }
}
