//! Ending a child's whole tree on Unix.
//!
//! A child leads a process group, which one signal ends. What leaves the group, as `setsid` does, is
//! found on Linux by a variable that it inherits. A process that is killed can do neither, so one small
//! shell is told of every group, and ends them when its input closes.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::UNIX_EPOCH;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

const MARK: &str = "TOOLRACK_CHILD";

/// `$1` is the start of the mark of this process's children.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change id; do
    case $change in
    +) groups="$groups$id " ;;
    -) case $groups in *" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;; esac ;;
    esac
done
[ "$groups" = ' ' ] && exit
for id in $groups; do kill -KILL "-$id"; done
for file in $(grep -lF "$1" /proc/[0-9]*/environ); do
    file=${file%/environ}
    kill -KILL "${file#/proc/}"
done
"#;

struct Watchdog {
    input: ChildStdin,
    /// Unlike that of any other process, also one in another container with the same id.
    prefix: String,
}

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);
static CHILDREN: AtomicU64 = AtomicU64::new(0);

pub(super) struct Guard {
    group: Pid,
    /// The child's variable, with its value.
    mark: String,
    has_exited: bool,
}

pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Guard)> {
    let mark = format!("{}{}.", prefix(), CHILDREN.fetch_add(1, Relaxed));
    let child = command.process_group(0).env(MARK, &mark).spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let group = group.ok_or_else(|| io::Error::other("the child has no id"))?;
    tell('+', group);
    Ok((
        child,
        Guard {
            group,
            mark: format!("{MARK}={mark}"),
            has_exited: false,
        },
    ))
}

/// Starts the watchdog, unless it is running.
fn prefix() -> String {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(watchdog) = &*watchdog {
        return watchdog.prefix.clone();
    }
    let prefix = format!(
        "{}.{:x}.",
        std::process::id(),
        UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
    );
    let mut shell = std::process::Command::new("/bin/sh");
    shell
        .args([
            "-c",
            SCRIPT,
            "toolrack-watchdog",
            &format!("{MARK}={prefix}"),
        ])
        .env_clear()
        .env("PATH", "/usr/bin:/bin");
    shell
        .process_group(0)
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // An image with no shell still runs children. There the server is the container's first process,
    // whose end is that of all the others.
    if let Some(input) = shell.spawn().ok().and_then(|mut shell| shell.stdin.take()) {
        *watchdog = Some(Watchdog {
            input,
            prefix: prefix.clone(),
        });
    }
    prefix
}

fn tell(change: char, group: Pid) {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let line = format!("{change} {}\n", group.as_raw_nonzero());
    // If somebody has killed it, the next child gets a new one.
    watchdog.take_if(|it| it.input.write_all(line.as_bytes()).is_err());
}

impl Guard {
    pub(super) fn leader_has_exited(&mut self) {
        self.has_exited = true;
    }

    pub(super) fn kill(&self, searches: bool) {
        // This fails only if all of the processes have already exited.
        let _ = kill_process_group(self.group, Signal::KILL);
        let processes = searches.then(|| std::fs::read_dir("/proc").ok()).flatten();
        for process in processes.into_iter().flatten().flatten() {
            if let Some(id) = process
                .file_name()
                .to_str()
                .and_then(|name| Pid::from_raw(name.parse().ok()?))
                && let Ok(variables) = std::fs::read(process.path().join("environ"))
                && memchr::memmem::find(&variables, self.mark.as_bytes()).is_some()
            {
                let _ = kill_process(id, Signal::KILL);
            }
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // The search takes milliseconds, so a child that ends by itself is spared it.
        self.kill(!self.has_exited);
        tell('-', self.group);
    }
}
