//! The floor for build times: one validated JSON route on toolrack's seven core packages alone.

use actix_web::web::{self, Json};
use actix_web::{App, HttpResponse, HttpServer};
use garde::Validate;
use schemars::{JsonSchema, Schema, schema_for};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::{env, error::Error};

struct Tool {
    name: &'static str,
    schema: fn() -> Schema,
}

inventory::collect!(Tool);
inventory::submit!(Tool {
    name: "greeter",
    schema: || schema_for!(Input),
});

/// Generates a friendly greeting for a given name.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// Who to greet.
    #[garde(length(chars, min = 1))]
    name: String,
}

#[derive(Serialize)]
struct Output {
    message: String,
}

async fn greet(Json(input): Json<Input>) -> HttpResponse {
    if let Err(report) = input.validate() {
        return HttpResponse::BadRequest().json(json!({ "error": report.to_string() }));
    }
    let message = format!("Hello, {}!", input.name);
    HttpResponse::Ok().json(Output { message })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let port: u16 = env::var("PORT")?.parse()?;
    // The schemas are used, so that their code is compiled and linked.
    for tool in inventory::iter::<Tool> {
        eprintln!("{}: {}", tool.name, (tool.schema)().as_value());
    }
    let server = HttpServer::new(|| App::new().route("/invoke/greeter", web::post().to(greet)));
    Ok(server.bind(("127.0.0.1", port))?.run().await?)
}
