//! For testing tools without a port or a client.

use serde_json::Value;

use crate::error::Result;
use crate::handler::{Entry, Tool};
use crate::server::Server;

/// Calls the tool `T` through the real call path, and gives what `/invoke` would.
///
/// A tool that needs shared state is tested with [`Server::call`] on a server that has it.
///
/// # Errors
/// Those of the call.
pub fn call<T: Tool>(arguments: Value) -> Result<Value> {
    let entry = Entry::tool::<T>();
    let name = entry.name.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let mut builder = Server::builder().offer(entry);
        builder.is_bare = true;
        let server = builder.build().await?;
        server.call(&name, arguments).await
    })
}
