//! Runs a long-running tool. The call begins inside its request, as any other does, and becomes a
//! job only when the request has to be answered.

use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use futures_util::future::{LocalBoxFuture, poll_fn, ready};

use super::core::{Core, Server};
use super::question_rounds::{MAX_ROUNDS, TIME_TO_ANSWER, no_usable_answer};
use crate::error::{Cause, Error, Result};
use crate::handler::jobs::{Job, Jobs};
use crate::handler::{Entry, Kind, Questions, Reply, TaskUse};

/// Everything that a job needs after its request is gone.
struct Owned {
    core: Arc<Core>,
    tool: Arc<Entry>,
    arguments: String,
    questions: Questions,
    job: Arc<Job>,
}

/// Forgets a job whose id was never given out.
struct Unannounced<'a>(&'a Jobs, Option<&'a Job>);

impl Drop for Unannounced<'_> {
    fn drop(&mut self) {
        if let Some(job) = self.1 {
            self.0.forget(job);
        }
    }
}

impl Server {
    /// Gives the result, or [`Cause::Running`] once the call is a job. For a task that is as soon as the
    /// handler acts, and otherwise after the wait that the settings allow.
    pub(super) async fn call_long(
        &self,
        entry: &Entry,
        arguments: &str,
        questions: &Questions,
        is_task: bool,
    ) -> Result<Reply> {
        let (started, jobs) = (Instant::now(), self.0.state.get::<Jobs>()?);
        let tool = self
            .0
            .look_up(Kind::Tool, &entry.name, questions.caller())?;
        let hold = self
            .0
            .budget()
            .hold_reply(arguments.len())
            .map_err(Error::busy)?;
        let job = jobs.start(&tool, questions.caller())?;
        let mut unannounced = Unannounced(jobs, Some(&job));
        let (core, arguments) = (self.0.clone(), arguments.to_owned());
        let owned = Rc::new(Owned {
            core,
            tool,
            arguments,
            questions: questions.for_job(job.clone()),
            job: job.clone(),
        });
        let mut work: LocalBoxFuture<'_, _> = Box::pin(owned.clone().round());

        let has_acted = || owned.questions.has_acted.get();
        let finished = if is_task {
            poll_fn(|task| match work.as_mut().poll(task) {
                Poll::Pending if has_acted() => Poll::Ready(None),
                polled => polled.map(Some),
            })
            .await
        } else {
            match tokio::time::timeout(jobs.wait, &mut work).await {
                Ok(result) => Some(result),
                // Nobody could ask a server that is stopping for the result.
                Err(_) if self.0.is_closing() => Some((&mut work).await),
                Err(_) => None,
            }
        };
        if let Some(result) = finished {
            let asks_inside = entry.tasks == TaskUse::AsksInside
                && matches!(result, Err(Error(Cause::Unanswered)));
            if !(is_task && (has_acted() || asks_inside)) {
                questions.take_back(&owned.questions);
                return result;
            }
            work = Box::pin(ready(result));
        }
        unannounced.1 = None;
        tokio::task::spawn_local(async move {
            let _hold = hold;
            owned.finish(work, started).await;
        });
        job.outcome()
    }
}

impl Owned {
    async fn round(self: Rc<Self>) -> Result<Reply> {
        self.core
            .call(&self.tool, &self.arguments, &self.questions)
            .await
    }

    async fn finish(
        self: Rc<Self>,
        first_round: LocalBoxFuture<'_, Result<Reply>>,
        started: Instant,
    ) {
        let mut ending = self
            .core
            .ending(
                Kind::Tool,
                &self.tool.name,
                &self.arguments,
                &self.questions,
            )
            .since(started);
        let rounds = async {
            let mut result = first_round.await;
            for number in 0..MAX_ROUNDS {
                if !matches!(result, Err(Error(Cause::Unanswered))) {
                    return result;
                }
                self.wait_for_answers(number).await?;
                result = self.clone().round().await;
            }
            Err(no_usable_answer())
        };
        let result = tokio::select! {
            biased;
            result = rounds => result,
            () = self.job.until(|state| state.is_cancelled) => Err(Error(Cause::Cancelled)),
            () = self.core.closed() => Err(Error(Cause::Cancelled)),
        };
        ending.tell(result.as_ref());
        self.job.finish(result);
    }

    /// A key may name only one question in a task's life, so it has the number of its round in front.
    async fn wait_for_answers(&self, number: usize) -> Result<()> {
        let (prefix, open) = (
            format!("{number}:"),
            std::mem::take(&mut self.questions.round.borrow_mut().open),
        );
        self.job.update(|state| {
            state.open = open
                .into_iter()
                .map(|(key, question)| (format!("{prefix}{key}"), question))
                .collect()
        });
        let answered = tokio::time::timeout(
            TIME_TO_ANSWER,
            self.job.until(|state| state.open.is_empty()),
        );
        answered.await.map_err(|_| no_usable_answer())?;
        self.job.update(|state| {
            let answers = std::mem::take(&mut state.answers).into_iter();
            let answers = answers.map(|(key, answer)| (key[prefix.len()..].to_owned(), answer));
            self.questions.round.borrow_mut().answers.extend(answers);
        });
        Ok(())
    }
}
