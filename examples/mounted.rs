//! toolrack's routes inside an actix-web app of your own, under `/agent`.

use actix_web::{App, HttpServer, web};
use serde_json::json;
use toolrack::{RawTool, Reply, Result, Server};

fn main() -> Result<()> {
    actix_web::rt::System::new().block_on(serve())
}

async fn serve() -> Result<()> {
    let ping = RawTool::new(
        "ping",
        "Answers pong.",
        json!({ "type": "object" }),
        async |_, _| Ok(Reply::text("pong")),
    );
    let routes = Server::builder().offer(ping).build().await?.routes()?;

    let port = std::env::var("MCP_HTTP_PORT").map_or(Ok(8080), |port| port.parse())?;
    let app = HttpServer::new(move || {
        App::new()
            .route("/", web::get().to(async || "The shop's own front page"))
            .service(web::scope("/agent").configure(|scope| routes.mount(scope)))
    })
    // Without this, a client that hangs up cancels nothing.
    .h1_allow_half_closed(false)
    .bind(("127.0.0.1", port))?;
    eprintln!("listening on http://{}", app.addrs()[0]);
    Ok(app.run().await?)
}
