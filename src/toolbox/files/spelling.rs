//! The other spellings by which some file system reaches the same file.

use std::path::{Path, PathBuf};

use icu_normalizer::DecomposingNormalizerBorrowed;

/// One spelling for all that macOS or Windows takes as the same text.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Down and up again, so that `ſ` becomes `s` and both `ẞ` and `ß` become `ss`.
    let folded = text.to_lowercase().to_uppercase().to_lowercase();
    let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    DecomposingNormalizerBorrowed::new_nfd()
        .normalize(&folded)
        .replace(is_invisible, "")
}

pub(super) fn fold_path(path: &Path) -> PathBuf {
    fold(&path.to_string_lossy()).into()
}

/// The path that Windows opens for `path`, if that is another: it drops a stream's name, and the
/// dots and spaces that end a name.
pub(super) fn as_windows_opens(path: &Path) -> Option<PathBuf> {
    fn plain(name: &str) -> &str {
        name.split(':')
            .next()
            .unwrap_or(name)
            .trim_end_matches(['.', ' '])
    }
    let names = || path.iter().filter_map(|name| name.to_str());
    names()
        .any(|name| plain(name) != name)
        .then(|| names().map(plain).collect())
}

/// The stem and the extension of a name that has the form of a Windows short name, like `ENV~1`.
pub(super) fn short_name(name: &str) -> Option<(&str, &str)> {
    let (stem, rest) = name.rsplit_once('~')?;
    let (number, extension) = rest.split_once('.').unwrap_or((rest, ""));
    let is_short = (1..=6).contains(&stem.len()) && !stem.contains('.') && extension.len() <= 3;
    (is_short && number.parse::<u32>().is_ok()).then_some((stem, extension))
}

/// Whether Windows could give a short name with these parts to a file that `pattern` matches. The
/// pattern is a name with a `*` at most at each end.
pub(super) fn could_shorten(pattern: &str, (stem, extension): (&str, &str)) -> bool {
    let name = pattern.trim_start_matches('.');
    let (long_stem, long_extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let long_stem = long_stem.replace('.', "");
    let has_extension = long_extension.get(..3).unwrap_or(long_extension) == extension;
    match long_stem.split_once('*') {
        Some((start, _)) => {
            stem.starts_with(start.get(..6).unwrap_or(start))
                && (has_extension || name.ends_with('*'))
                && !(start.is_empty() && extension.is_empty())
        }
        None => has_extension && long_stem.get(..6).unwrap_or(&long_stem) == stem,
    }
}
