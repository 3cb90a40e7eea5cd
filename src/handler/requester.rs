//! Who sent a request, and from where.

use std::net::IpAddr;
use std::rc::Rc;

use super::caller::Caller;

pub(crate) trait RequestHeaders {
    fn get(&self, name: &str) -> Option<&str>;
}

#[derive(Clone, Default)]
pub(crate) struct Requester {
    pub caller: Caller,
    pub address: Option<IpAddr>,
    pub request_id: Option<Box<str>>,
    pub traceparent: Option<Box<str>>,
    pub headers: Option<Rc<dyn RequestHeaders>>,
}

impl Requester {
    pub(crate) fn new(caller: Caller, address: Option<IpAddr>, request_id: Option<&str>) -> Self {
        Self {
            caller,
            address,
            request_id: request_id.map(Into::into),
            traceparent: None,
            headers: None,
        }
    }

    /// Keeps a well-formed W3C `traceparent`, and ignores anything else.
    pub(crate) fn trace(&mut self, traceparent: &str) {
        let is_hex = |part: &str| {
            part.bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        let lengths = traceparent
            .split('-')
            .map(|part| is_hex(part).then_some(part.len()));
        if lengths.eq([2, 32, 16, 2].map(Some)) {
            self.traceparent = Some(traceparent.into());
        }
    }

    pub(crate) fn trace_id(&self) -> Option<&str> {
        self.traceparent.as_deref()?.split('-').nth(1)
    }
}
