//! The floor: bare actix-web, which reads each request and answers with the bytes of `BENCH_REPLY`.

use actix_web::http::header::ContentType;
use actix_web::web::{self, Bytes, PayloadConfig};
use actix_web::{App, HttpResponse, HttpServer, rt};
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let port: u16 = env::var("PORT")?.parse()?;
    let reply: &'static [u8] = fs::read(env::var("BENCH_REPLY")?)?.leak();
    let answer = move |_: Bytes| async move {
        HttpResponse::Ok()
            .insert_header(ContentType::json())
            .body(reply)
    };
    let server = HttpServer::new(move || {
        App::new()
            .app_data(PayloadConfig::new(8 << 20))
            .default_service(web::to(answer))
    });
    let server = server.workers(1).tcp_nodelay(true);
    rt::System::new().block_on(async { server.bind(("127.0.0.1", port))?.run().await })?;
    Ok(())
}
