//! The connections of the built-in HTTP server, which differ from actix's own in two ways.
//!
//! **Small writes wait for the worker's other replies.** A worker first answers every connection that
//! is ready, and then writes all the replies (`write_queue`, `socket`). Doing one job many times over
//! keeps its code in the CPU's cache, and a local client is woken less often. That halves the cost of
//! a call under load. An idle worker has nothing else to answer, so it writes at once.
//!
//! **actix is given one request at a time.** With several pipelined, it loses replies. So `framing`
//! finds where each request ends, and `gate` holds back the next until that one is answered.

mod framing;
mod gate;
mod service;
mod socket;
mod write_queue;

pub(super) use self::gate::Gate;
pub(super) use self::service::http_service;
pub(super) use self::write_queue::WriteQueue;
