//! rmcp, tuned: no sessions, JSON replies, hyper with no router in front, `TCP_NODELAY`, one
//! thread, non-blocking pipes for stdio, mimalloc and LTO.

mod tools;

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rmcp::ServiceExt;
use rmcp::transport::io::stdio_pipes;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use std::{convert::Infallible, env, error::Error, sync::Arc};
use tokio::net::TcpListener;
use tools::Tools;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    if env::args().any(|argument| argument == "stdio") {
        Tools.serve(stdio_pipes()).await?.waiting().await?;
        return Ok(());
    }

    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let mcp = StreamableHttpService::new(|| Ok(Tools), sessions, config);
    let mcp = &*Box::leak(Box::new(mcp));
    let service =
        service_fn(move |request| async move { Ok::<_, Infallible>(mcp.handle(request).await) });

    let listener = TcpListener::bind(("127.0.0.1", env::var("PORT")?.parse::<u16>()?)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
