//! The writes that a worker delays until it has served every connection that is ready.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use tokio::task::coop::unconstrained;
use tokio::task::spawn_local;

pub trait Deferred {
    fn finish(&self);
}

/// One for each worker.
#[derive(Default)]
pub struct WriteQueue {
    jobs: RefCell<Vec<Rc<dyn Deferred>>>,
    sleepers: RefCell<Vec<Waker>>,
    is_open: Cell<bool>,
}

impl WriteQueue {
    pub fn defer(self: &Rc<Self>, job: Rc<dyn Deferred>) {
        self.jobs.borrow_mut().push(job);
        self.open();
    }

    /// Waits to be polled again. Unlike a yield, this wakes the task only if that has not happened
    /// by the time that the queue is emptied.
    pub fn next_poll(self: &Rc<Self>) -> impl Future<Output = ()> {
        let mut is_first = true;
        poll_fn(move |task| {
            let mut sleepers = self.sleepers.borrow_mut();
            if !std::mem::take(&mut is_first) {
                sleepers.pop_if(|last| last.will_wake(task.waker()));
                return Poll::Ready(());
            }
            sleepers.push(task.waker().clone());
            self.open();
            Poll::Pending
        })
    }

    fn open(self: &Rc<Self>) {
        if self.is_open.replace(true) {
            return;
        }
        let writes = self.clone();
        // A new task runs after the worker's other ready tasks. Without `unconstrained`, tokio
        // would make it yield after 128 writes.
        spawn_local(unconstrained(async move {
            writes.is_open.set(false);
            (writes.jobs.borrow_mut().drain(..)).for_each(|job| job.finish());
            writes.sleepers.borrow_mut().drain(..).for_each(Waker::wake);
        }));
    }
}
