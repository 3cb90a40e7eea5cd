//! For testing tools without a port.

mod client;

use serde_json::Value;

pub use self::client::{Client, Progress};
use crate::error::Result;
use crate::handler::{Entry, Tool};
use crate::server::Server;

/// Calls the tool `T` through the real call path, and gives what `/invoke` would. It works in plain
/// and in async tests.
///
/// For a tool that needs shared state, a caller or answers, use a [`Client`].
///
/// # Errors
/// Those of the call.
pub fn call<T: Tool>(arguments: Value) -> Result<Value> {
    let entry = Entry::tool::<T>();
    // A thread of its own, since the test's may already be running a runtime.
    let thread = std::thread::spawn(move || {
        let name = entry.name.clone();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let mut builder = Server::builder().offer(entry);
            builder.is_bare = true;
            builder.build().await?.call(&name, arguments).await
        })
    });
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
