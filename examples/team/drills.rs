//! Tools that misbehave on request, for rehearsing deploys and overload.

use std::time::Duration;

use toolrack::prelude::*;

const SCOPES: &[&str] = &["drills"];

/// Reports that it has begun, and answers after a delay.
#[derive(Deserialize, JsonSchema, Validate)]
struct Delay {
    /// How long to wait, in milliseconds.
    #[garde(skip)]
    ms: u64,
}

struct Wait;
register!(Wait);

impl Tool for Wait {
    type Input = Delay;
    type Output = String;
    const SCOPES: &[&str] = SCOPES;

    async fn call(Delay { ms }: Delay, context: &Context) -> Result<String> {
        context.progress(0.0, None, "waiting");
        tokio::time::sleep(Duration::from_millis(ms)).await;
        Ok(format!("waited {ms} ms"))
    }
}

/// Repeats a text, to make a large request or a large reply.
#[derive(Deserialize, JsonSchema, Validate)]
struct Repetition {
    /// What to repeat.
    #[garde(skip)]
    text: String,
    /// How often.
    #[garde(skip)]
    times: usize,
}

struct Repeat;
register!(Repeat);

impl Tool for Repeat {
    type Input = Repetition;
    type Output = String;
    const SCOPES: &[&str] = SCOPES;

    async fn call(Repetition { text, times }: Repetition, _: &Context) -> Result<String> {
        match text.len().checked_mul(times) {
            Some(..=32_000_000) => Ok(text.repeat(times)),
            _ => Err(Error::invalid("times", "the reply may have 32 MB")),
        }
    }
}

/// Panics.
#[derive(Deserialize, JsonSchema, Validate)]
struct CrashInput {}

struct Crash;
register!(Crash);

impl Tool for Crash {
    type Input = CrashInput;
    type Output = String;
    const SCOPES: &[&str] = SCOPES;

    async fn call(_: CrashInput, _: &Context) -> Result<String> {
        panic!("this is a drill")
    }
}

/// Counts the tasks of the worker thread that takes the call.
#[derive(Deserialize, JsonSchema, Validate)]
struct CountInput {}

struct CountTasks;
register!(CountTasks);

impl Tool for CountTasks {
    type Input = CountInput;
    type Output = String;
    const SCOPES: &[&str] = SCOPES;

    async fn call(_: CountInput, _: &Context) -> Result<String> {
        let runtime = tokio::runtime::Handle::current();
        Ok(runtime.metrics().num_alive_tasks().to_string())
    }
}
