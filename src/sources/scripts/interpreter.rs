//! Which program runs a script, and with which arguments.

use std::ffi::OsString;
use std::path::Path;

use crate::child::program::Program;

const BY_EXTENSION: [(&str, &str); 10] = [
    ("sh", "sh"),
    ("bash", "bash"),
    ("zsh", "zsh"),
    ("py", if cfg!(windows) { "python" } else { "python3" }),
    ("js mjs cjs ts mts", "node"),
    ("rb", "ruby"),
    ("pl", "perl"),
    ("php", "php"),
    ("lua", "lua"),
    ("ps1", "pwsh -NoProfile -File"),
];

/// Node refuses a `#!` line after a byte order mark, so this drops the mark as Node reads the file.
const NODE_WITHOUT_BOM: &str = r"const m=require('module'),c=m.prototype._compile;m.prototype._compile=function(s,...r){return c.call(this,s.replace(/^\uFEFF/,''),...r)};m.runMain()";

/// The program and its own arguments, from the `#!` line or else the extension.
pub(super) fn choose<'a>(path: &Path, text: &'a str) -> Option<(&'a str, Vec<&'a str>)> {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let by_extension = BY_EXTENSION
        .iter()
        .find(|(known, _)| known.split(' ').any(|it| it == extension));
    let line = text
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"))
        .or(by_extension.map(|it| it.1))?;
    let mut words = line.split_whitespace().peekable();
    let mut program = words.next()?;
    // The program that `env` would find is looked up now, so that a missing one is reported now.
    if program.ends_with("/env") {
        words.next_if_eq(&"-S");
        program = words
            .next_if(|word| !word.starts_with('-') && !word.contains('='))
            .unwrap_or(program);
    }
    if cfg!(windows) {
        program = program.rsplit('/').next()?;
    }
    Some((program, words.collect()))
}

/// The arguments that make `program` run the script, whichever way an editor saved it.
pub(super) fn arguments(
    program: &Program,
    own: &[&str],
    path: &Path,
    text: &str,
    has_bom: bool,
) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = own.iter().map(Into::into).collect();
    match program.kind() {
        // A shell takes a carriage return for part of a word. It gets the clean text, and the path as `$0`.
        "sh" | "bash" | "dash" | "zsh" | "ksh" if has_bom || text.contains("\r\n") => {
            let mut text = text.replace("\r\n", "\n");
            // Bash leaves this empty for a text, and ignores an assignment to it.
            for spelling in ["${BASH_SOURCE[0]}", "${BASH_SOURCE}", "$BASH_SOURCE"] {
                text = text.replace(spelling, "${0}");
            }
            arguments.extend(["-c".into(), text.replace("${BASH_SOURCE%", "${0%").into()]);
        }
        "node" if has_bom && text.starts_with("#!") => {
            arguments.extend(["-e".into(), NODE_WITHOUT_BOM.into()])
        }
        _ => {}
    }
    arguments.push(path.into());
    arguments
}
