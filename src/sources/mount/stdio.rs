//! A server that is a child process.

use std::process::Stdio;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use regex::bytes::Regex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::Notify;

use super::lines::{Line, Lines};
use super::link::{Link, MAX_MESSAGE_BYTES, Wire, too_long};
use super::lock;
use super::throttle::{LINE_COST, Throttle};
use crate::child::Tree;
use crate::child::program::Program;

const MAX_UNSENT_BYTES: usize = 16 << 20;
const CHUNK_BYTES: usize = 64 << 10;
const TIME_TO_EXIT: Duration = Duration::from_secs(2);
/// For what a child wrote just before it exited.
const TIME_TO_DRAIN: Duration = Duration::from_millis(100);
const LOGGED_LINES_A_SECOND: usize = 50;
const MAX_LOGGED_BYTES: usize = 2_000;

/// Messages for the child. All that have gathered go in one write.
#[derive(Default)]
pub(super) struct Pipe {
    unsent: Mutex<Vec<u8>>,
    filled: Notify,
}

impl Pipe {
    pub fn is_full(&self) -> bool {
        lock(&self.unsent).len() > MAX_UNSENT_BYTES
    }

    pub fn write(&self, message: &str) {
        let mut unsent = lock(&self.unsent);
        let was_empty = unsent.is_empty();
        unsent.extend_from_slice(message.as_bytes());
        unsent.push(b'\n');
        drop(unsent);
        if was_empty {
            self.filled.notify_one();
        }
    }

    async fn feed(&self, mut input: ChildStdin) {
        loop {
            self.filled.notified().await;
            let unsent = std::mem::take(&mut *lock(&self.unsent));
            if input.write_all(&unsent).await.is_err() {
                return;
            }
        }
    }
}

/// Runs the child until it or the link ends. Nothing of it is left when this returns.
pub(super) async fn run(link: Arc<Link>, program: Program, arguments: Vec<String>) {
    let mut command = program.command();
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut tree = match Tree::spawn(command) {
        Ok(tree) => tree,
        Err(error) => return link.end(format!("cannot be started: {error}")),
    };
    let child = &mut tree.leader;
    let (Wire::Pipe(pipe), Some(input), Some(output), Some(errors)) = (
        &link.wire,
        child.stdin.take(),
        child.stdout.take(),
        child.stderr.take(),
    ) else {
        return link.end("has no pipes".into());
    };
    let logging = tokio::spawn(log(link.name.clone(), errors));
    let mut reading = tokio::spawn(read(link.clone(), output));
    // Leaving this closes the child's input, which asks it to exit.
    tokio::select! {
        () = pipe.feed(input) => {}
        _ = &mut reading => {}
        _ = tree.wait() => {}
        _ = link.until_ended() => {}
    }
    let status = tokio::time::timeout(TIME_TO_EXIT, tree.wait()).await;
    tree.end();
    if !reading.is_finished() {
        let _ = tokio::time::timeout(TIME_TO_DRAIN, &mut reading).await;
    }
    reading.abort();
    let stop_logging = logging.abort_handle();
    let last_words = tokio::time::timeout(TIME_TO_DRAIN, logging)
        .await
        .ok()
        .and_then(Result::ok)
        .filter(|it| !it.is_empty());
    stop_logging.abort();
    let how = match status {
        Ok(Ok(status)) => format!("ended with {status}"),
        _ => "closed its input or output".to_owned(),
    };
    link.end(match last_words {
        Some(words) => format!("{how}, and last said {words:?}"),
        None => how,
    });
}

async fn read(link: Arc<Link>, mut output: ChildStdout) {
    let (mut chunk, mut lines, mut throttle) = (
        vec![0; CHUNK_BYTES],
        Lines::new(MAX_MESSAGE_BYTES),
        Throttle::new(),
    );
    while let Ok(length @ 1..) = output.read(&mut chunk).await {
        let mut cost = 0;
        lines.push(&chunk[..length], |line| match line {
            Line::Whole(message) => cost += link.receive(message, None),
            Line::TooLong(ends) => id_at_either_end(ends)
                .into_iter()
                .for_each(|id| link.fail(id, &too_long())),
        });
        throttle
            .spend(cost + if lines.is_skipping() { length / 8 } else { 0 })
            .await;
    }
}

/// SDKs write the id either before or after the result.
fn id_at_either_end(ends: &[u8]) -> Option<u64> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let (id, version) = (r#""id": ?([0-9]+)"#, r#""jsonrpc": ?"2.0""#);
        Regex::new(&format!(r#"^\{{(?:{version}, ?)?{id}, ?(?:{version}, ?)?"(?:result|error)|{id}(?:, ?{version})?\}}$"#)).expect("the pattern is valid")
    });
    let digits = ID.captures(ends)?.iter().skip(1).flatten().next()?;
    str::from_utf8(digits.as_bytes()).ok()?.parse().ok()
}

/// Puts the child's standard error into our log, and gives its last line.
async fn log(name: String, mut errors: ChildStderr) -> String {
    let (mut chunk, mut lines, mut throttle) = (
        vec![0; CHUNK_BYTES],
        Lines::new(MAX_LOGGED_BYTES),
        Throttle::new(),
    );
    let (mut last, mut since, mut count) = (String::new(), Instant::now(), 0);
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        if since.elapsed() > Duration::from_secs(1) {
            (since, count) = (Instant::now(), 0);
        }
        let mut cost = length;
        lines.push(
            &chunk[..length],
            |(Line::Whole(line) | Line::TooLong(line))| {
                cost += LINE_COST / 4;
                if line.is_empty() {
                    return;
                }
                (last, count) = (String::from_utf8_lossy(line).into_owned(), count + 1);
                if count < LOGGED_LINES_A_SECOND {
                    tracing::info!("mcp.{name} says: {last}");
                } else if count == LOGGED_LINES_A_SECOND {
                    tracing::info!("mcp.{name} says more this second than is logged");
                }
            },
        );
        throttle.spend(cost).await;
    }
    last
}
