//! The TOML in a script's first comment.

use std::path::Path;

use crate::StartError;
use crate::sources::config_file::ConfigFile;

const COMMENT_MARKS: [&str; 3] = ["#", "//", "--"];

/// The header of the script `text`, if it has one. Its lines keep their numbers, for error messages.
pub(super) fn read(path: &Path, text: &str) -> Option<Result<ConfigFile, StartError>> {
    let after =
        |line: &str, mark: &str| Some(line.trim().strip_prefix(mark)?.trim().to_ascii_lowercase());
    let is_start = |line: &str, mark: &str| {
        after(line, mark).is_some_and(|rest| {
            rest.strip_prefix("---")
                .is_some_and(|it| it.trim() == "toolrack")
        })
    };
    let mut lines = text.lines().enumerate();
    let (start, mark) = lines.find_map(|(number, line)| {
        Some((
            number,
            COMMENT_MARKS
                .into_iter()
                .find(|mark| is_start(line, mark))?,
        ))
    })?;
    let mut toml = "\n".repeat(start + 1);
    for (_, line) in lines {
        match line.trim_start().strip_prefix(mark) {
            Some(rest) if rest.trim() == "---" => return Some(ConfigFile::parse(path, &toml)),
            Some(rest) => toml += rest.strip_prefix(' ').unwrap_or(rest),
            None if line.trim().is_empty() => {}
            None => break,
        }
        toml.push('\n');
    }
    Some(Err(StartError::new(format!(
        "{}:{}: this header has no end; close it with a line `{mark} ---`",
        path.display(),
        start + 1
    ))))
}
