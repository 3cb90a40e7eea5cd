//! A moment as RFC 3339 writes it, in UTC and to the millisecond.

use std::fmt;
use std::time::SystemTime;

use time::UtcDateTime;

pub(crate) struct Timestamp(pub SystemTime);

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = UtcDateTime::from(self.0);
        let (hour, minute, second, milli) = at.as_hms_milli();
        write!(
            f,
            "{}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z",
            at.date()
        )
    }
}
