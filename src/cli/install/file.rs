//! Reading and replacing a config file.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A file that is not there yet reads as empty.
pub(super) fn read(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(io::Error::other("it is not saved as UTF-8"))
        }
        other => other,
    }
}

/// Replaces the file in one step, so that a crash or a full disk leaves the old one whole.
pub(super) fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A config that links into someone's dotfiles stays a link.
    let path = if path.is_symlink() {
        fs::canonicalize(path)?
    } else {
        std::path::absolute(path)?
    };
    let permissions = fs::metadata(&path).ok().map(|old| old.permissions());
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::Error::other("it is read-only"));
    }
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}
