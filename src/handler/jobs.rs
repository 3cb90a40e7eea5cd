//! Calls that go on after their request has been answered, and the stock tool that waits for one.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::annotations::Annotations;
use super::caller::Caller;
use super::context::Context;
use super::entry::Entry;
use super::raw::RawTool;
use super::reply::Reply;
use crate::error::{Cause, Error, Result};
use crate::protocol::ids::random;

pub(crate) const WAIT_FOR_JOB: &str = "wait_for_job";
/// The time that a long-running tool gets, unless it sets its own.
pub(crate) const JOB_TIMEOUT: Duration = Duration::from_hours(1);
pub(crate) const RESULTS_KEPT_FOR: Duration = Duration::from_hours(1);
/// Past either of these, the oldest results give way.
const MAX_RESULTS: usize = 1000;
const MAX_RESULTS_BYTES: usize = 32 << 20;
const MAX_RESULT_BYTES: usize = 8 << 20;

pub(crate) struct Jobs {
    /// Starts each id, so that a job of another process can be told from one that has expired.
    process: String,
    max_running: usize,
    /// How long a request waits before it answers with a job's id.
    pub wait: Duration,
    all: Mutex<HashMap<String, Arc<Job>>>,
}

pub(crate) struct Job {
    pub id: String,
    owner: Option<String>,
    scopes: Vec<String>,
    pub created: SystemTime,
    pub timeout: Duration,
    pub state: watch::Sender<JobState>,
}

pub(crate) struct JobState {
    pub updated: SystemTime,
    /// The latest progress, in words.
    pub message: String,
    /// The questions that the job is waiting on, and the answers so far.
    pub open: BTreeMap<String, Value>,
    pub answers: BTreeMap<String, Value>,
    pub is_cancelled: bool,
    pub end: Option<Result<Reply>>,
}

impl Jobs {
    pub(crate) fn new(max_running: usize, wait: Duration) -> Self {
        Self {
            process: format!("{:08x}-", random() as u32),
            max_running,
            wait,
            all: Mutex::default(),
        }
    }

    /// The jobs that have not expired.
    fn current(&self) -> MutexGuard<'_, HashMap<String, Arc<Job>>> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let mut ended: Vec<_> = all
            .values()
            .filter_map(|job| Some((job.ended()?, job.id.clone())))
            .collect();
        ended.sort();
        let mut total = 0;
        for (newer, ((at, bytes), id)) in ended.into_iter().rev().enumerate() {
            total += bytes;
            if newer >= MAX_RESULTS
                || total > MAX_RESULTS_BYTES
                || at.elapsed().is_ok_and(|age| age > RESULTS_KEPT_FOR)
            {
                all.remove(&id);
            }
        }
        all
    }

    pub(crate) fn start(&self, tool: &Entry, caller: &Caller) -> Result<Arc<Job>> {
        let mut all = self.current();
        if all.values().filter(|job| job.ended().is_none()).count() >= self.max_running {
            return Err(Error(Cause::Overloaded("MCP_MAX_JOBS")));
        }
        let now = SystemTime::now();
        let state = JobState {
            updated: now,
            message: String::new(),
            open: BTreeMap::new(),
            answers: BTreeMap::new(),
            is_cancelled: false,
            end: None,
        };
        let job = Arc::new(Job {
            id: format!("{}{:032x}", self.process, random()),
            owner: caller.subject().map(str::to_owned),
            scopes: tool.scopes.clone(),
            created: now,
            timeout: tool.timeout.unwrap_or(JOB_TIMEOUT),
            state: watch::Sender::new(state),
        });
        all.insert(job.id.clone(), job.clone());
        Ok(job)
    }

    pub(crate) fn forget(&self, job: &Job) {
        self.all
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&job.id);
    }

    pub(crate) fn find(&self, id: &str, caller: &Caller) -> Result<Arc<Job>> {
        let is_theirs = |job: &Arc<Job>| {
            job.owner.as_deref() == caller.subject() && caller.has_scopes(&job.scopes)
        };
        let is_of_another_process =
            id.len() == self.process.len() + 32 && !id.starts_with(&self.process);
        self.current().get(id).cloned().filter(is_theirs).ok_or_else(|| {
            Error::not_found(if is_of_another_process {
                "This job is lost: the server has restarted since it began, or another replica has it. What it had begun may have taken effect, so check before you start it again."
            } else {
                "You have no job with that id. A result is kept for at most an hour."
            })
        })
    }
}

impl Job {
    /// When it ended, and the size of its result.
    fn ended(&self) -> Option<(SystemTime, usize)> {
        let state = self.state.borrow();
        Some((
            state.updated,
            state.end.as_ref()?.as_ref().map_or(0, Reply::bytes),
        ))
    }

    /// Nothing changes a job that has ended.
    pub(crate) fn update(&self, change: impl FnOnce(&mut JobState)) {
        self.state.send_if_modified(|state| {
            let is_running = state.end.is_none();
            if is_running {
                change(state);
                state.updated = SystemTime::now();
            }
            is_running
        });
    }

    pub(crate) fn note_progress(&self, done: f64, total: Option<f64>, message: &str) {
        let of = total
            .map(|total| format!(" of {total}"))
            .unwrap_or_default();
        let gap = if message.is_empty() { "" } else { ": " };
        self.update(|state| state.message = format!("{done}{of}{gap}{message:.200}"));
    }

    pub(crate) fn finish(&self, result: Result<Reply>) {
        let result = result.and_then(|reply| match reply.bytes() {
            ..=MAX_RESULT_BYTES => Ok(reply),
            bytes => Err(Error::refuse(format!("The job has finished, but its result of {bytes} bytes is over the {MAX_RESULT_BYTES} that can be kept."))),
        });
        self.update(|state| state.end = Some(result));
    }

    pub(crate) async fn until(&self, is_met: impl FnMut(&JobState) -> bool) {
        // The job holds the sender, so this cannot fail.
        let _ = self.state.subscribe().wait_for(is_met).await;
    }

    /// Returns once the job has stopped, which is at its next `.await`.
    pub(crate) async fn cancel(&self) {
        self.update(|state| state.is_cancelled = true);
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            self.until(|state| state.end.is_some()),
        )
        .await;
    }

    /// Its result, or an error that says how to wait for it.
    pub(crate) fn outcome(&self) -> Result<Reply> {
        let state = self.state.borrow();
        match &state.end {
            Some(Ok(reply)) => Ok(reply.clone()),
            Some(Err(error)) => Err(error.duplicate()),
            None => Err(Error(Cause::Running {
                job: self.id.as_str().into(),
                progress: state.message.as_str().into(),
            })),
        }
    }
}

pub(crate) fn wait_for_job() -> Entry {
    let schema = json!({
        "type": "object",
        "properties": {
            "job": { "type": "string", "maxLength": 100, "description": "The id that the tool gave." },
            "cancel": { "type": "boolean", "description": "Stop the job instead of waiting for it." },
        },
        "required": ["job"],
        "additionalProperties": false,
    });
    let description = "Waits for a job that a long-running tool began, and gives its result. If the job is still running after a while, call this again.";
    let tool = RawTool::new(
        WAIT_FOR_JOB,
        description,
        schema,
        async |arguments, context: &Context| {
            let jobs = context.state::<Jobs>()?;
            let job = jobs.find(
                arguments["job"].as_str().unwrap_or_default(),
                context.caller(),
            )?;
            if arguments.get("cancel") == Some(&true.into()) {
                job.cancel().await;
                if matches!(job.state.borrow().end, Some(Err(Error(Cause::Cancelled)))) {
                    return Ok(Reply::text(
                        "The job is cancelled. What it had begun may have taken effect.",
                    ));
                }
            }
            let _ = tokio::time::timeout(jobs.wait, job.until(|state| state.end.is_some())).await;
            job.outcome()
        },
    );
    // It has a limit of its own, which may be longer than that of other tools.
    tool.annotations(Annotations::ADDITIVE.idempotent(true))
        .timeout(Duration::MAX)
        .gateway()
        .into()
}
