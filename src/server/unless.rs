//! Interrupting work, at no cost to work that never waits.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::task::coop::{Unconstrained, unconstrained};

/// Gives the result of `work`, or `None` if the interruption comes first. Most work is done at its
/// first poll, so the interruption (a timer, a table entry) is set up only if `work` has to wait.
pub(crate) fn unless<W: Future, I: Future>(
    work: W,
    interruption: impl FnOnce() -> I,
) -> impl Future<Output = Option<W::Output>> {
    Unless {
        work,
        start: Some(interruption),
        interruption: None,
    }
}

pin_project_lite::pin_project! {
    /// Written by hand, since an `async fn` would hold `work` twice and copy it once more.
    struct Unless<W, S, I> {
        #[pin]
        work: W,
        start: Option<S>,
        interruption: Option<Pin<Box<Unconstrained<I>>>>,
    }
}

impl<W: Future, S: FnOnce() -> I, I: Future> Future for Unless<W, S, I> {
    type Output = Option<W::Output>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(result) = this.work.poll(task) {
            return Poll::Ready(Some(result));
        }
        if let Some(start) = this.start.take() {
            // Work that is always ready uses up the task's turn, and tokio would then never let a timer fire.
            *this.interruption = Some(Box::pin(unconstrained(start())));
        }
        this.interruption
            .as_mut()
            .map_or(Poll::Pending, |it| it.as_mut().poll(task).map(|_| None))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[tokio::test]
    async fn work_that_never_waits_for_anything_is_interrupted() {
        let busy = async {
            for _ in 0..1_000_000_000 {
                tokio::task::coop::consume_budget().await;
            }
        };
        assert_eq!(
            super::unless(busy, || tokio::time::sleep(Duration::from_millis(5))).await,
            None
        );
    }
}
