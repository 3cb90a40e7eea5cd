//! Hearing of changes from a server, in either era.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::link::{Link, Request, Wire};
use super::lock;

const MAX_WATCHED: usize = 1_000;
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_secs(1);

/// The resources that some client has subscribed to. They stay subscribed while the mount runs.
#[derive(Default)]
pub(super) struct Watching {
    uris: Mutex<BTreeSet<String>>,
    wanted: watch::Sender<usize>,
    /// How many of them the server knows of.
    told: watch::Sender<usize>,
}

impl Watching {
    /// Returns once the server knows, so that no change after the client's subscription is missed.
    pub async fn add(&self, uri: String) {
        let count = {
            let mut uris = lock(&self.uris);
            if uris.len() >= MAX_WATCHED && !uris.contains(&uri) {
                return tracing::warn!(
                    "a mount already watches {MAX_WATCHED} resources; changes to {uri:.200} will be missed"
                );
            }
            uris.insert(uri);
            uris.len()
        };
        self.wanted
            .send_if_modified(|wanted| std::mem::replace(wanted, count.max(*wanted)) < count);
        let _ = timeout(
            PATIENCE,
            self.told.subscribe().wait_for(|told| *told >= count),
        )
        .await;
    }

    /// Never returns.
    pub async fn follow(&self, link: &Arc<Link>, capabilities: &Value) {
        if link.is_stateless() {
            return self.listen(link).await;
        }
        let stream = async {
            if let Wire::Http(remote) = &link.wire {
                let mut had_one = false;
                while remote.follow(link).await {
                    had_one = true;
                    sleep(PAUSE).await;
                }
                // A server that has started again refuses the stream of our old session.
                if had_one {
                    link.end("has forgotten our session".into());
                }
            }
        };
        tokio::join!(
            stream,
            self.subscribe(link, capabilities["resources"]["subscribe"] == true)
        );
    }

    async fn subscribe(&self, link: &Arc<Link>, is_offered: bool) {
        let (mut wanted, mut sent) = (self.wanted.subscribe(), BTreeSet::new());
        loop {
            let uris = lock(&self.uris).clone();
            for uri in uris.difference(&sent).filter(|_| is_offered) {
                let _ = timeout(
                    PATIENCE,
                    link.request("resources/subscribe", &[("uri", &json!(uri).to_string())]),
                )
                .await;
            }
            self.told.send_replace(uris.len());
            sent = uris;
            let _ = wanted.changed().await;
        }
    }

    async fn listen(&self, link: &Arc<Link>) {
        let (mut wanted, mut previous, mut pause) = (self.wanted.subscribe(), None, PAUSE);
        let mut has_missed_some = false;
        loop {
            let uris = lock(&self.uris).clone();
            let filter = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": uris });
            let acknowledged = link.acknowledged.notified();
            let params = &[("notifications", &*filter.to_string())];
            let call = link.send(Request {
                method: "subscriptions/listen",
                params,
                ..Request::default()
            });
            if timeout(PATIENCE, acknowledged).await.is_ok() {
                pause = PAUSE;
                if std::mem::take(&mut has_missed_some) {
                    link.menu_changed.notify_one();
                }
            }
            // The old stream lasts until the new one is open, so that nothing falls between them.
            let call = previous.insert(call);
            self.told.send_replace(uris.len());
            tokio::select! {
                _ = wanted.changed() => {}
                _ = call.result() => {
                    has_missed_some = true;
                    let _ = timeout(pause, wanted.changed()).await;
                    pause = (pause * 2).min(Duration::from_secs(60));
                }
            }
        }
    }
}
