//! Runs a mock API on loopback, behind a bearer key.

use std::process::ExitCode;

use actix_web::http::StatusCode;
use actix_web::{App, HttpResponse, HttpServer, Scope, guard, web};
use serde_json::json;

/// Serves `routes` on `port`, or on a free one, to callers with the key in `key_variable`.
pub fn serve(
    key_variable: &str,
    port: Option<String>,
    routes: impl Fn() -> Scope + Clone + Send + 'static,
) -> ExitCode {
    let served = actix_web::rt::System::new().block_on(async {
        let expected = format!("Bearer {}", toolrack::api::env(key_variable)?);
        let app = move || {
            let expected = expected.clone();
            let lacks_key = guard::fn_guard(move |request| {
                request
                    .head()
                    .headers()
                    .get("authorization")
                    .is_none_or(|key| *key != *expected)
            });
            let unauthorized =
                web::to(async || refuse(StatusCode::UNAUTHORIZED, "The API key is wrong."));
            App::new()
                .service(
                    web::scope("")
                        .guard(lacks_key)
                        .default_service(unauthorized),
                )
                .service(routes())
        };
        let server = HttpServer::new(app).workers(1).shutdown_timeout(0);
        let server = server.bind(format!("127.0.0.1:{}", port.as_deref().unwrap_or("0")))?;
        eprintln!("mock API listening on http://{}", server.addrs()[0]);
        toolrack::Result::Ok(server.run().await?)
    });
    served
        .inspect_err(|error: &toolrack::Error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn refuse(status: StatusCode, message: &str) -> HttpResponse {
    HttpResponse::build(status).json(json!({ "error": message }))
}
