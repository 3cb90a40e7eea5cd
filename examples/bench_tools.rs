//! What the benchmark needs and the shipped binary lacks: an echo, a call that awaits, a call with
//! progress, and a long menu, which `BENCH_TOOLS` names as a JSON file.

use std::process::ExitCode;
use std::{env, error, fs};

use tokio::task::yield_now;
use toolrack::prelude::*;
use toolrack::{RawTool, Server};

/// Answers with the text that it was given.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct Text {
    /// Any text.
    #[garde(skip)]
    text: String,
}

struct Echo;
register!(Echo);

impl Tool for Echo {
    type Input = Text;
    type Output = Text;

    async fn call(input: Text, _: &Context) -> Result<Text> {
        Ok(input)
    }
}

/// Greets, after giving way to other calls.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// Who to greet.
    #[garde(length(chars, min = 1))]
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    message: String,
}

impl Input {
    fn greeting(self) -> Output {
        let message = format!("Hello, {}!", self.name);
        Output { message }
    }
}

struct GreetLater;
register!(GreetLater);

impl Tool for GreetLater {
    const NAME: Option<&'static str> = Some("greetLater");
    type Input = Input;
    type Output = Output;

    async fn call(input: Input, _: &Context) -> Result<Output> {
        yield_now().await;
        Ok(input.greeting())
    }
}

struct GreetInSteps;
register!(GreetInSteps);

impl Tool for GreetInSteps {
    const NAME: Option<&'static str> = Some("greetInSteps");
    type Input = Input;
    type Output = Output;

    async fn call(input: Input, context: &Context) -> Result<Output> {
        for step in 1..=3 {
            context.progress(step.into(), Some(3.0), "working");
            yield_now().await;
        }
        Ok(input.greeting())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    description: String,
    input_schema: serde_json::Value,
}

/// As in the shipped binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<ExitCode, Box<dyn error::Error>> {
    let mut server = Server::builder();
    if let Some(path) = env::var_os("BENCH_TOOLS") {
        for tool in serde_json::from_slice::<Vec<Listed>>(&fs::read(path)?)? {
            let done = async |_, _: &Context| Ok(Reply::text("done"));
            server = server.offer(RawTool::new(
                tool.name,
                tool.description,
                tool.input_schema,
                done,
            ));
        }
    }
    Ok(server.run())
}
