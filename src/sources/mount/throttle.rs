//! Keeping a server that babbles from using up a core.

use std::time::Duration;

use tokio::time::Instant;

/// Bytes a second that no caller asked for.
const ALLOWANCE: usize = 8 << 20;
/// A line costs about this many bytes' worth of work.
pub(super) const LINE_COST: usize = 256;

pub(super) struct Throttle {
    second_ends: Instant,
    spent: usize,
}

impl Throttle {
    pub fn new() -> Self {
        Self {
            second_ends: Instant::now(),
            spent: 0,
        }
    }

    /// Waits out the second once its allowance is used up. The server then blocks on its own output.
    pub async fn spend(&mut self, bytes: usize) {
        if bytes == 0 {
            return;
        }
        if Instant::now() >= self.second_ends {
            (self.second_ends, self.spent) = (Instant::now() + Duration::from_secs(1), 0);
        }
        self.spent += bytes;
        if self.spent > ALLOWANCE {
            tokio::time::sleep_until(self.second_ends).await;
        }
    }
}
