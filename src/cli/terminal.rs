//! Output for people and for pipes.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde_json::Value;

use crate::cli::Result;

/// Prints `text` as whole lines. A pipe gets it exactly, and may close early, as `head` does.
pub(super) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let text = text.strip_suffix('\n').unwrap_or(text);
    let written = match stdout.is_terminal() {
        true => writeln!(stdout, "{}", harmless(text)),
        false => writeln!(stdout, "{text}"),
    };
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Spells out the control characters that a terminal would obey.
pub(super) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text` on one line of at most `width` characters.
pub(super) fn one_line(text: &str, width: usize) -> String {
    let line = harmless(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width - 1).chain(['…']).collect()
}

/// Indents JSON, unless reading it would change it, as it would a number of 30 digits.
pub(super) fn indented(json: &str) -> String {
    match serde_json::from_str::<Value>(json) {
        Ok(value) if serde_json::to_string(&value).is_ok_and(|again| again == json) => {
            format!("{value:#}")
        }
        _ => json.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(
            harmless("a\x1b[2J\u{9b}\r\n\tb\r"),
            "a\\u{1b}[2J\\u{9b}\n\tb\\r"
        );
    }

    #[test]
    fn indenting_keeps_every_digit() {
        assert_eq!(indented(r#"{"n":1}"#), "{\n  \"n\": 1\n}");
        let long = r#"{"n":123456789012345678901234567890}"#;
        assert_eq!(indented(long), long);
    }
}
