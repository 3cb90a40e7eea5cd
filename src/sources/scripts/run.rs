//! Running one child within the limits, and collecting what it writes.

use std::process::{ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::output::{Outputs, Page};
use crate::child::Tree;
use crate::extend::{Hold, Lane};
use crate::{Context, Error, Reply, Result};

const MAX_OUTPUT_BYTES: usize = 8 << 20;
/// Output is held as bytes, as text and as a reply.
const COPIES: usize = 3;
/// This much of the end of each stream goes into an error.
const TAIL_BYTES: usize = 3_000;
/// How long something that the child left running may keep its pipes open.
const LINGER: Duration = Duration::from_millis(250);
const HEAD_START: Duration = Duration::from_millis(5);

static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^progress: *([0-9.]+)(?: */ *([0-9.]+)|(%))?(?: +((?u:.*)))?$")
        .expect("the pattern is valid")
});

pub(super) struct Invocation {
    pub command: Command,
    /// What it reads from stdin.
    pub input: Option<String>,
}

impl Invocation {
    /// The argument list as JSON, and the input.
    pub(super) fn describe(&self) -> String {
        let command = self.command.as_std();
        let words: Vec<_> = [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|it| it.to_string_lossy())
            .collect();
        let input = self
            .input
            .as_ref()
            .map(|input| format!("\nstdin: {}", input.trim_end()));
        format!("{}{}", json!(words), input.unwrap_or_default())
    }
}

/// What all scripts and commands of a server share.
pub(super) struct Runner {
    children: Semaphore,
    outputs: Outputs,
}

impl Runner {
    pub(super) fn new(max_children: usize) -> Self {
        Self {
            children: Semaphore::new(max_children),
            outputs: Outputs::default(),
        }
    }

    pub(super) async fn call(
        &self,
        invocation: Invocation,
        exit_codes: &[i32],
        page: Page<'_>,
        context: &Context,
    ) -> Result<Reply> {
        if let Some(kept) = self.outputs.later_page(&page, context) {
            return kept;
        }
        let _turn = self.children.acquire().await?;
        let mut hold = context.budget().empty_hold();
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        // Just ahead of the server's own deadline, which would lose what the child has written.
        let limit = context.time_left();
        let running = run(invocation, (&mut stdout, &mut stderr), &mut hold, context);
        let Ok(status) = tokio::time::timeout(limit.saturating_sub(HEAD_START), running).await
        else {
            let lead = format!(
                "The call did not finish within {:.1} s and was stopped. What it had begun may have taken effect.",
                limit.as_secs_f64()
            );
            return Err(Error::stopped(with_tails(lead, &stdout, &stderr)));
        };
        let status = status?;
        if !status
            .code()
            .is_some_and(|code| code == 0 || exit_codes.contains(&code))
        {
            return Err(Error::refuse(with_tails(
                format!("It failed ({status})."),
                &stdout,
                &stderr,
            )));
        }
        if stdout.trim_ascii().is_empty() && !stderr.trim_ascii().is_empty() {
            return Ok(Reply::text(with_tails(
                "It succeeded.".into(),
                &stdout,
                &stderr,
            )));
        }
        self.outputs.reply(stdout, &page, context)
    }
}

fn with_tails(mut message: String, stdout: &[u8], stderr: &[u8]) -> String {
    for (name, bytes) in [("stderr", stderr), ("stdout", stdout)] {
        let (cut, end) = bytes.split_at(bytes.len().saturating_sub(TAIL_BYTES));
        if !end.trim_ascii().is_empty() {
            let label = if cut.is_empty() { "" } else { "the end of " };
            message += &format!(
                "\n\n[{label}{name}]\n{}",
                String::from_utf8_lossy(end).trim_end()
            );
        }
    }
    message
}

async fn run(
    invocation: Invocation,
    (stdout, stderr): (&mut Vec<u8>, &mut Vec<u8>),
    hold: &mut Hold,
    context: &Context,
) -> Result<ExitStatus> {
    let Invocation { mut command, input } = invocation;
    command
        .stdin(if input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut tree = Tree::spawn(command)?;
    let (stdin, out, err) = (
        tree.leader.stdin.take(),
        tree.leader.stdout.take(),
        tree.leader.stderr.take(),
    );
    let (out, err) = out
        .zip(err)
        .ok_or_else(|| Error::unexpected("the child has no pipes"))?;
    let status = {
        let feed = async {
            if let Some((mut stdin, input)) = stdin.zip(input) {
                // A script need not read its input.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            Ok(())
        };
        let pipes = async {
            tokio::try_join!(
                feed,
                read_output(out, stdout, hold, context),
                read_errors(err, stderr, context)
            )
        };
        let mut pipes = std::pin::pin!(pipes);
        tokio::select! {
            biased;
            read = &mut pipes => read.map(|_| None)?,
            status = tree.wait() => {
                match tokio::time::timeout(LINGER, &mut pipes).await {
                    Ok(read) => read?,
                    Err(_) => {
                        tree.end();
                        pipes.await?
                    }
                };
                Some(status?)
            }
        }
    };
    match status {
        Some(status) => Ok(status),
        None => Ok(tree.wait().await?),
    }
}

async fn read_output(
    mut pipe: impl AsyncRead + Unpin,
    output: &mut Vec<u8>,
    hold: &mut Hold,
    context: &Context,
) -> Result<()> {
    loop {
        output.reserve(4096);
        if pipe.read_buf(output).await? == 0 {
            return Ok(());
        }
        if output.len() > MAX_OUTPUT_BYTES {
            return Err(Error::refuse(format!(
                "It wrote more than {} MiB and was stopped. What it had begun may have taken effect. Ask for less.",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        let covered = hold
            .cover(output.len() * COPIES, Lane::Work, context.ends_at())
            .await;
        covered.map_err(|_| Error::refuse("The server has no room for its output, so it was stopped. What it had begun may have taken effect."))?;
    }
}

/// Passes on lines of progress, and keeps the end of the rest.
async fn read_errors(
    pipe: impl AsyncRead + Unpin,
    errors: &mut Vec<u8>,
    context: &Context,
) -> Result<()> {
    let (mut pipe, mut line) = (BufReader::with_capacity(2048, pipe), Vec::new());
    while (&mut pipe)
        .take(TAIL_BYTES as u64)
        .read_until(b'\n', &mut line)
        .await?
        > 0
    {
        let text = String::from_utf8_lossy(&line);
        if let Some(report) = PROGRESS.captures(text.trim_end())
            && let Ok(done) = report[1].parse()
        {
            let total = report
                .get(2)
                .and_then(|total| total.as_str().parse().ok())
                .or(report.get(3).and(Some(100.0)));
            context.progress(
                done,
                total,
                report.get(4).map_or("", |message| message.as_str()),
            );
        } else {
            errors.drain(..errors.len().saturating_sub(2 * TAIL_BYTES));
            errors.extend(&line);
        }
        line.clear();
    }
    Ok(())
}
