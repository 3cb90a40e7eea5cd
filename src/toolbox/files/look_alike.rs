//! Finding the name that a caller meant, when theirs only looks the same.
//!
//! macOS stores `é` as two characters and puts a narrow space in the names of screenshots. A model
//! that reads such a name tends to send back the usual characters.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;

use super::fault::Fault;
use super::resolve::{Root, display};
use super::spelling::fold;

/// For a path that does not exist: the error, with the real name if there is one.
pub(super) fn not_found(root: &Root, resolved: &Path) -> Option<Fault> {
    let loosely = |name: &str| {
        let name = fold(&appearance(name)).replace(['‘', '’'], "'");
        name.replace(|c| matches!(c, '\u{2010}'..='\u{2015}' | '−'), "-")
    };
    // Models also write Windows' separators, and a line number after the name.
    let text = display(resolved).replace('\\', "/");
    let bare = text.split_once(':').map_or(&*text, |(path, _)| path);
    [resolved, text.as_ref(), bare.as_ref()]
        .into_iter()
        .find_map(|meant| {
            let meant = root.resolve(meant).ok()?;
            let real = respell(root, &meant, &loosely, |_| true).unwrap_or(meant);
            root.dir
                .symlink_metadata(&real)
                .ok()
                .filter(|_| real != resolved && real.file_name().is_some())?;
            Some(Fault::LookAlike(quote(&real)))
        })
}

/// Fails if creating this path would add a name that looks the same as an existing file or folder.
pub(super) fn refuse_twin(root: &Root, resolved: &Path) -> Result<(), Fault> {
    let can_have_twin = |name: &str| !name.is_ascii() || name.contains(' ');
    match respell(
        root,
        resolved,
        &|name| appearance(name).into(),
        can_have_twin,
    ) {
        Some(real) => Err(Fault::LookAlike(quote(&real))),
        None => Ok(()),
    }
}

pub(super) fn are_twins(a: &Path, b: &Path) -> bool {
    appearance(&display(a)) == appearance(&display(b))
}

/// One spelling for all the names that look like this one.
pub(super) fn appearance(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(name);
    let spaced = composed.replace(char::is_whitespace, " ");
    spaced.replace(['\u{200b}', '\u{feff}'], "").into()
}

/// `resolved` with each missing name swapped for an entry that has the same `key`, if any has.
fn respell(
    root: &Root,
    resolved: &Path,
    key: &dyn Fn(&str) -> String,
    is_worth_a_look: fn(&str) -> bool,
) -> Option<PathBuf> {
    let twin = |folder: &Path, name: &OsStr| {
        let wanted = key(name.to_str().filter(|name| is_worth_a_look(name))?);
        root.dir.symlink_metadata(folder.join(name)).err()?;
        let entries = root.open_dir(folder).ok()?.entries().ok()?.flatten();
        let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.find(|name| key(name) == wanted)
    };
    let real = resolved
        .iter()
        .fold(PathBuf::new(), |folder, name| match twin(&folder, name) {
            Some(twin) => folder.join(twin),
            None => folder.join(name),
        });
    (real != resolved && root.resolve(&real).is_ok()).then_some(real)
}

/// The name as it is, and once more with escapes, which show the difference and survive copying.
fn quote(real: &Path) -> String {
    let quoted = serde_json::Value::from(display(real)).to_string();
    let mut escaped = String::new();
    for unit in quoted.encode_utf16() {
        let _ = match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => escaped.write_char(byte.into()),
            _ => write!(escaped, "\\u{unit:04x}"),
        };
    }
    if escaped == quoted {
        quoted
    } else {
        format!("{quoted} (in JSON, {escaped})")
    }
}
