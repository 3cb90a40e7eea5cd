//! The tools, prompts and resources that the official MCP conformance suite expects, behind the
//! stock command line: `cargo run --example conformance`.

mod media;
mod prompts;
mod questions;
mod resources;
mod schemas;
mod tasks;
mod tools;

use std::process::ExitCode;

use toolrack::{Builder, Server};

fn main() -> ExitCode {
    let tools = tools::all().into_iter().chain(schemas::all());
    tools.fold(Server::builder(), Builder::offer).run()
}
