//! Arguments as the audit log shows them: short, and without secrets.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::extend::relay::{Raw, Text, members, parse, push_member};
use crate::page::split_chars;

const MASK: &str = "[redacted]";
const MAX_TEXT_CHARS: usize = 256;
const MAX_ITEMS: usize = 20;
const MAX_BYTES: usize = 4 << 10;
const MAX_DEPTH: usize = 6;
const MAX_LINE_CHARS: usize = 1_000;

/// A plain `key` is more often an id than a secret.
const SECRET_NAMES: &str = r"pass(?:word|wd|phrase|code|\b)|pwd|secret|token\b|token_?value|(?:api|access|private|license|signing)[-_ ]?key|authorization|credential|cookie|\b(?:otp|pin|cvv|cvc)\b";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i-u){SECRET_NAMES}")));
/// Its groups are what stands around the secret.
static SECRET_IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"((?i-u:{SECRET_NAMES})["']? ?[=:] ?(?i-u:bearer |basic |token )?)(?:"[^"]*"?|'[^']*'?|[^\s&]+)|((?i-u:bearer) )\S+|(://[^/:@\s]*:)[^/@\s]+(@)|eyJ[\w-]{{8,}}\.[\w.-]+|(?-u:\b)(?:gh[pousr]_|github_pat_|sk[-_]|xox[a-z]-|glpat-|AKIA)[\w-]{{12,}}|-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*)"#
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Default)]
pub(super) struct Masker {
    spent: usize,
    /// The values that were masked for their names, since they may be in the request line too.
    hidden: Vec<String>,
}

impl Masker {
    /// JSON, from text that may not be.
    pub(super) fn arguments(&mut self, text: &str) -> String {
        match text.trim_ascii() {
            "" => "{}".to_owned(),
            text if text.starts_with('{') => self.value(text, 0),
            text => omitted(text),
        }
    }

    pub(super) fn request_line(&self, line: &str) -> String {
        let decoded =
            percent_encoding::percent_decode_str(split_chars(line, 16 * MAX_LINE_CHARS).0)
                .decode_utf8_lossy();
        let masked = self
            .hidden
            .iter()
            .fold(decoded.to_string(), |line, secret| {
                line.replace(secret, MASK)
            });
        let masked = shortened(&masked, MAX_LINE_CHARS);
        // With nothing to hide, the line stays as it was sent.
        if masked == decoded {
            line.to_owned()
        } else {
            masked
        }
    }

    fn value(&mut self, text: &str, depth: usize) -> String {
        let shown = match text.as_bytes().first() {
            _ if depth > MAX_DEPTH => None,
            Some(b'{') => return self.object(text, depth).unwrap_or_else(|| omitted(text)),
            Some(b'[') => return self.list(text, depth).unwrap_or_else(|| omitted(text)),
            // Short values are the ids that say what was touched, so they outlast the limit.
            _ if self.spent > MAX_BYTES && text.len() > 40 => None,
            Some(b'"') => parse::<Text>(text)
                .ok()
                .map(|it| json!(shortened(&it, MAX_TEXT_CHARS)).to_string()),
            _ => (text.len() <= MAX_TEXT_CHARS).then(|| text.to_owned()),
        };
        let shown = shown.unwrap_or_else(|| omitted(text));
        self.spent += shown.len();
        shown
    }

    fn object(&mut self, text: &str, depth: usize) -> Option<String> {
        let (mut shown, members) = ("{".to_owned(), members(text)?);
        for (position, (key, value)) in members.iter().enumerate() {
            if self.spent > 2 * MAX_BYTES {
                push_member(&mut shown, "...", &more(members.len() - position));
                break;
            }
            let name = split_chars(key, 64).0;
            self.spent += name.len() + 16;
            if SECRET_NAME.is_match(key) && !["true", "false", "null"].contains(&&**value) {
                let secret =
                    parse::<Text>(value).map_or_else(|_| value.to_string(), |it| it.to_string());
                self.hidden.extend((secret.len() >= 4).then_some(secret));
                push_member(&mut shown, name, &json!(MASK).to_string());
            } else {
                push_member(&mut shown, name, &self.value(value, depth + 1));
            }
        }
        Some(shown + "}")
    }

    fn list(&mut self, text: &str, depth: usize) -> Option<String> {
        let (items, mut shown) = (parse::<Vec<Raw>>(text).ok()?, Vec::new());
        for item in items.iter().take(MAX_ITEMS) {
            if self.spent <= MAX_BYTES {
                self.spent += 4;
                shown.push(self.value(item, depth + 1));
            }
        }
        shown.extend((shown.len() < items.len()).then(|| more(items.len() - shown.len())));
        Some(format!("[{}]", shown.join(",")))
    }
}

fn omitted(text: &str) -> String {
    format!(r#""[{} bytes]""#, text.len())
}

fn more(count: usize) -> String {
    format!(r#""[{count} more]""#)
}

/// More is searched than is shown, so that a secret that crosses the cut is still recognised.
fn shortened(text: &str, chars: usize) -> String {
    let (searched, unsearched) = split_chars(text, 2 * chars);
    let masked = SECRET_IN_TEXT.replace_all(searched, "${1}${2}${3}[redacted]${4}");
    match split_chars(&masked, chars) {
        (whole, "") if unsearched.is_empty() => whole.to_owned(),
        (start, _) => format!("{start}[... {} bytes in all]", text.len()),
    }
}
