//! The ways in which a file operation can fail, and the error message for each.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::Metadata;

use crate::{Error, Stop};

#[derive(Debug)]
pub(super) enum Fault {
    Outside,
    Denied,
    ShortName,
    OwnConfig,
    LinkLoop,
    Folder,
    Special,
    ReadOnly,
    Binary,
    Encoding {
        line: usize,
    },
    TooLarge {
        limit: u64,
    },
    Changed,
    /// With the real path, in quotes.
    LookAlike(String),
    /// The rest of a sentence that starts with the path.
    Refused(String),
    /// Not about the path.
    Other(Error),
    Io(io::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// [`Stop::check`] for code that returns `io::Result`.
pub(super) fn unless_stopped(stop: &Stop) -> io::Result<()> {
    if stop.is_set() {
        return Err(io::Error::other("the call has ended"));
    }
    Ok(())
}

impl Fault {
    pub(super) fn unless_file(metadata: &Metadata) -> Result<(), Self> {
        match metadata.file_type() {
            kind if kind.is_file() => Ok(()),
            kind if kind.is_dir() => Err(Self::Folder),
            _ => Err(Self::Special),
        }
    }

    /// Refuses a read-only file, since a rename or an unlink would ignore that permission.
    pub(super) fn if_read_only(metadata: &Metadata) -> Result<(), Self> {
        if metadata.permissions().readonly() {
            return Err(Self::ReadOnly);
        }
        Ok(())
    }

    /// The error for a caller who asked for `path`.
    pub(super) fn explain(self, path: &Path, root: &Path) -> Error {
        let path = crate::page::excerpt(&path.to_string_lossy());
        let root = root.display();
        let reason = match self {
            Self::Outside => format!("is outside the workspace. Use a path inside {root}."),
            Self::Denied => "is out of reach, as it may hold credentials. \
                The server's MCP_DENY_PATHS setting changes that list."
                .into(),
            Self::ShortName => {
                "has a Windows short name in it. Use the long name, as list_directory shows it."
                    .into()
            }
            Self::OwnConfig => "is or holds this server's own config, which tools cannot change.".into(),
            Self::LinkLoop => "leads into a loop of links.".into(),
            Self::Folder => "is a folder, not a file. Use list_directory to see into it.".into(),
            Self::Special => "is a pipe, socket or device, not a regular file.".into(),
            Self::ReadOnly => "is read-only. Change its mode first, or write elsewhere.".into(),
            Self::Binary => {
                "is a binary file. Text must be UTF-8, or UTF-16 with a BOM; an image can be looked at if it is PNG, JPEG, GIF or WebP.".into()
            }
            Self::Encoding { line } => {
                format!("is not valid UTF-8 or UTF-16 (see line {line}). Save it as UTF-8.")
            }
            Self::TooLarge { limit } => format!(
                "is over the limit of {limit} bytes. \
                 The server's MCP_MAX_FILE_BYTES setting raises it."
            ),
            Self::Changed => "was changed by something else since it was last read, so nothing was \
                written. Read all of it again, or use edit_text_file to change only a part."
                .into(),
            Self::LookAlike(real) => {
                return Error::not_found(format!(
                    "{path} does not exist, but a name like it does. Use {real}."
                ));
            }
            Self::Refused(reason) => reason,
            Self::Other(error) => return error,
            Self::Io(error) => match error.kind() {
                ErrorKind::NotFound => {
                    return Error::not_found(format!(
                        "{path} does not exist. Paths start at {root}; \
                         list_directory shows what is there."
                    ));
                }
                ErrorKind::NotADirectory => "names a file where a folder is needed.".into(),
                _ => format!("cannot be used: {error}."),
            },
        };
        Error::refuse(format!("{path} {reason}"))
    }
}
