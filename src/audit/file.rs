//! A private file that is appended to, and opened again once it has been rotated.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The disk space that is kept free for the lines of running calls.
#[cfg(target_os = "linux")]
const ROOM: u64 = 1 << 20;
const MAX_UNWRITTEN_BYTES: usize = 8 << 20;

pub(super) struct LogFile {
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    file: File,
    opened: Metadata,
    /// What the file would not take. It goes first when the file works again.
    unwritten: Vec<u8>,
}

impl LogFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let (path, (file, opened)) = (std::path::absolute(path)?, open_private(path)?);
        Ok(Self {
            path,
            state: Mutex::new(State {
                file,
                opened,
                unwritten: Vec::new(),
            }),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut state = self.state();
        let is_kept = state.unwritten.len() < MAX_UNWRITTEN_BYTES;
        if is_kept {
            state.unwritten.extend_from_slice(line);
        }
        state.flush(&self.path)?;
        if is_kept {
            Ok(())
        } else {
            state.file.write_all(line)
        }
    }

    /// Fails if a line could not be written now.
    pub(super) fn make_room(&self) -> io::Result<()> {
        let mut state = self.state();
        state.flush(&self.path)?;
        let now = state.file.metadata()?;
        if !now.is_file() {
            // A device or a pipe that takes nothing says so even of an empty write.
            return state.file.write(&[]).map(drop);
        }
        reserve(&state.file, now.len())
    }
}

impl State {
    fn flush(&mut self, path: &Path) -> io::Result<()> {
        if !path
            .metadata()
            .is_ok_and(|now| is_same_file(&now, &self.opened))
        {
            (self.file, self.opened) = open_private(path)?;
        }
        while !self.unwritten.is_empty() {
            match self.file.write(&self.unwritten)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(self.unwritten.drain(..written)),
            }
        }
        Ok(())
    }
}

fn open_private(path: &Path) -> io::Result<(File, Metadata)> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path)?;
    let metadata = file.metadata()?;
    #[cfg(unix)]
    if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        tracing::warn!(
            "{} was open to other users, and is now private",
            path.display()
        );
    }
    Ok((file, metadata))
}

fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (a.dev(), a.ino()) == (b.dev(), b.ino())
        }
        _ => a.created().ok() == b.created().ok(),
    }
}

#[cfg(target_os = "linux")]
fn reserve(file: &File, length: u64) -> io::Result<()> {
    use rustix::process::{Resource, getrlimit};

    if getrlimit(Resource::Fsize)
        .current
        .is_some_and(|limit| limit < length + ROOM)
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, length, ROOM) {
        Err(rustix::io::Errno::OPNOTSUPP) => Ok(()),
        reserved => Ok(reserved?),
    }
}

#[cfg(not(target_os = "linux"))]
fn reserve(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}
