//! The first seconds, in which a source may still be getting its entries.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::Notify;

use super::Catalog;

#[derive(Default)]
pub(super) struct Filling {
    is_on: AtomicBool,
    ended: Notify,
}

impl Catalog {
    /// Says that more entries are about to come. Until this is turned off again, lists wait, and so do
    /// calls of tools that are not there yet.
    pub fn set_filling(&self, is_filling: bool) {
        self.0.filling.is_on.store(is_filling, SeqCst);
        self.0.filling.ended.notify_waiters();
    }

    pub(crate) fn is_filling(&self) -> bool {
        self.0.filling.is_on.load(SeqCst)
    }

    pub(crate) async fn filled(&self) {
        self.wait_until(|| false).await;
    }

    pub(crate) async fn wait_for_tool(&self, name: &str) {
        self.wait_until(|| self.tool(name).is_some()).await;
    }

    async fn wait_until(&self, is_enough: impl Fn() -> bool) {
        loop {
            let changed = self.0.filling.ended.notified();
            if !self.is_filling() || is_enough() {
                return;
            }
            changed.await;
        }
    }
}
