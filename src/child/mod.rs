//! Child processes that cannot outlive their owner.

#[cfg(any(feature = "scripts", feature = "mount"))]
pub(crate) mod program;
#[cfg(unix)]
mod watchdog;

use std::io;
use std::process::ExitStatus;

use tokio::process::{Child, Command};

/// A child and all that it starts. Dropping this kills whatever is left of them, and on Unix so does
/// the end of this process, however that comes. On Windows only the child itself is killed.
pub(crate) struct Tree {
    pub leader: Child,
    #[cfg(unix)]
    guard: watchdog::Guard,
}

impl Tree {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        cfg_select! {
            unix => {
                let (leader, guard) = watchdog::spawn(&mut command)?;
                Ok(Self { leader, guard })
            }
            _ => Ok(Self { leader: command.kill_on_drop(true).spawn()? }),
        }
    }

    /// Kills all that is left, also what has moved out of the child's group.
    #[cfg(any(feature = "scripts", feature = "mount"))]
    pub(crate) fn end(&mut self) {
        cfg_select! {
            unix => self.guard.kill(true),
            _ => _ = self.leader.start_kill(),
        }
    }

    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.leader.wait().await?;
        #[cfg(unix)]
        self.guard.leader_has_exited();
        Ok(status)
    }
}
