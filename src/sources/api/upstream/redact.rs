//! Taking a credential out of what an API answers, without damage to the data around it.
//!
//! A random key is hidden wherever it stands. A weak secret such as `admin` or `1234` also occurs
//! in ordinary data, so it is hidden only after a label such as `password`, and in a 401 or 403.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::Placement;
use super::style::Location;
use crate::extend::string_end;

pub(super) const REDACTED: &str = "[redacted]";

const PASSWORD_LABELS: &str = "pass|password|passwd|pwd|secret";
const KEY_LABELS: &str = "api[-_ ]?key|token|secret|bearer|authorization|credentials?";
/// Matches the separator between a label and its value in JSON, a URL, a header or a sentence.
const AFTER_LABEL: &str = r#"(?:[ :="'\\]|%3[adAD]|%2[02]){0,8}"#;
const WORD_START: &str = r"(?-u:\b{start-half})";
const WORD_END: &str = r"(?-u:\b{end-half})";

/// Patterns for the forms in which a response can repeat one credential. Each has a capture group,
/// which is the part to hide.
#[derive(Clone)]
pub(super) struct Echoes {
    in_data: Regex,
    in_denial: Regex,
}

impl Echoes {
    pub(super) fn of(placement: &Placement, secret: &str) -> Self {
        let (mut in_data, mut in_denial) = (Vec::new(), Vec::new());
        let mut hide = |secret: &str, labels: &str| {
            let spelt = spellings(secret);
            if is_distinctive(secret) {
                in_data.push(format!("({spelt})"));
            } else if !secret.is_empty() {
                in_data.push(format!("(?i-u:{labels}){AFTER_LABEL}({spelt}){WORD_END}"));
                in_denial.push(format!("{WORD_START}({spelt}){WORD_END}"));
            }
        };
        match (placement, secret.split_once(':')) {
            (Placement::Basic, Some((user, password))) => {
                hide(&BASE64_STANDARD.encode(secret), "basic");
                // Many APIs take the key as the user name, with a fixed word as the password.
                let is_key_first = (is_placeholder(password) && user.len() > password.len())
                    || (is_random(user) && password.len() < 16);
                if is_key_first {
                    hide(user, KEY_LABELS);
                }
                if !is_key_first || !is_placeholder(password) {
                    hide(
                        password,
                        &format!("{PASSWORD_LABELS}|{}", regex::escape(&ascii(user)) + ":"),
                    );
                }
            }
            _ => {
                // `key` is a common name in data, so a parameter's name counts only as in a URL.
                let (location, name) = placement.slot();
                let ends = if location == Location::Header {
                    r#"["']?:"#
                } else {
                    "="
                };
                // An API that is sent `Token abc` may echo `abc` alone.
                let key = secret.trim().split_once(' ').map_or(secret, |(_, key)| key);
                hide(
                    key,
                    &format!("{KEY_LABELS}|{}{ends}", regex::escape(&ascii(name))),
                );
            }
        }
        let compile = |patterns: &[String]| {
            Regex::new(&patterns.join("|")).expect("a bounded alternation of escaped literals")
        };
        let in_data_only = compile(&in_data);
        Self {
            in_denial: match in_denial.is_empty() {
                true => in_data_only.clone(),
                false => compile(&[in_data, in_denial].concat()),
            },
            in_data: in_data_only,
        }
    }

    pub(super) fn redact<'a>(&self, bytes: &'a [u8], is_denial: bool) -> Cow<'a, [u8]> {
        let pattern = if is_denial {
            &self.in_denial
        } else {
            &self.in_data
        };
        if !pattern.is_match(bytes) {
            return Cow::Borrowed(bytes);
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let is_json = serde_json::from_slice::<IgnoredAny>(text).is_ok();
        let (mut clean, mut copied, mut string) = (Vec::with_capacity(bytes.len()), 0, 0..0);
        for found in pattern.captures_iter(bytes) {
            let Some(mut echo) = found.iter().skip(1).flatten().next().map(|it| it.range()) else {
                continue;
            };
            let mut quote = "";
            if is_json {
                while string.end <= echo.start {
                    let next = memchr::memchr(b'"', &bytes[string.end..]);
                    let start = next.map_or(bytes.len(), |at| string.end + at);
                    string = start..string_end(bytes, start);
                }
                (echo, quote) = whole_tokens(bytes, echo, &string);
            }
            if echo.start >= copied {
                clean.extend([&bytes[copied..echo.start], quote.as_bytes()].concat());
                clean.extend([REDACTED, quote].concat().bytes());
                copied = echo.end;
            }
        }
        clean.extend_from_slice(&bytes[copied..]);
        Cow::Owned(clean)
    }
}

/// Widens `echo` so that the JSON stays valid when it is replaced, and returns the quote that the
/// replacement needs. `string` is the first string that does not end before it.
fn whole_tokens(
    json: &[u8],
    echo: Range<usize>,
    string: &Range<usize>,
) -> (Range<usize>, &'static str) {
    if echo.start < string.start {
        let is_in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let before = json[..echo.start]
            .iter()
            .rev()
            .take_while(is_in_token)
            .count();
        let after = json[echo.start..].iter().take_while(is_in_token).count();
        return (echo.start - before..echo.start + after, "\"");
    }
    // An echo that starts inside an escape such as `\u00e9` takes all of that escape with it.
    let first = string.start + 1;
    let nearby = echo.start.saturating_sub(5).max(first)..echo.start;
    let opens_escape = |at: &usize| {
        let run = json[first..=*at]
            .iter()
            .rev()
            .take_while(|byte| **byte == b'\\');
        run.count() % 2 == 1 && (at + 1 == echo.start || json[at + 1] == b'u')
    };
    let start = nearby.rev().find(opens_escape).unwrap_or(echo.start);
    (start.max(first)..echo.end.min(string.end - 1), "")
}

/// Whether `secret` is too unlike a word or a number to occur in data by chance.
fn is_distinctive(secret: &str) -> bool {
    let has = |kind: fn(char) -> bool| secret.contains(kind);
    let least = match (has(char::is_alphabetic), has(char::is_numeric)) {
        (true, true) => 8,
        (true, false) if secret.chars().skip(1).any(|it| !it.is_lowercase()) => 10,
        _ => 16,
    };
    secret.chars().count() >= least
}

/// Whether a user name is a generated key rather than a login or an address.
fn is_random(user: &str) -> bool {
    let is_digit: Vec<_> = user.chars().map(char::is_numeric).collect();
    let runs_of_digits = is_digit.chunk_by(bool::eq).filter(|run| run[0]).count();
    user.len() >= 16 && runs_of_digits >= 2 && !user.contains('@')
}

/// Whether a password is only a placeholder, such as `X`, `api_token` or `x-oauth-basic`.
fn is_placeholder(password: &str) -> bool {
    let mut words = password.split(['_', '-']).map(str::to_ascii_lowercase);
    password.len() < 4
        || words.all(|word| {
            [
                "x", "api", "apikey", "key", "token", "oauth", "basic", "bearer",
            ]
            .contains(&&*word)
        })
}

/// A label is matched by bytes, and an empty one would match everywhere.
fn ascii(label: &str) -> String {
    match label.is_ascii() && !label.is_empty() {
        true => label.to_owned(),
        false => "secret".to_owned(),
    }
}

/// A pattern for `secret` with any of its punctuation percent-encoded or JSON-escaped.
fn spellings(secret: &str) -> String {
    let mut pattern = String::new();
    for character in secret.chars() {
        if character.is_ascii_alphanumeric() {
            pattern.push(character);
            continue;
        }
        let text = character.to_string();
        let percent: String = text.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let json: String = text
            .encode_utf16()
            .map(|unit| format!(r"\\u{unit:04x}"))
            .collect();
        let _ = write!(
            pattern,
            r"(?:\\?{}|(?i:{percent}|{json}))",
            regex::escape(&text)
        );
    }
    pattern
}

/// Whether a header of this name carries a credential or a cookie. Paging tokens do not.
pub(in crate::sources::api) fn is_credential_header(name: &str) -> bool {
    const SECRET: [&str; 9] = [
        "cookie",
        "authorization",
        "secret",
        "password",
        "apikey",
        "session",
        "jwt",
        "csrf",
        "xsrf",
    ];
    const OF_SIGN_IN: [&str; 9] = [
        "auth", "access", "refresh", "api", "subject", "security", "private", "id", "bearer",
    ];
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    let kind = name.strip_suffix("token").or(name.strip_suffix("key"));
    SECRET.iter().any(|word| name.contains(word))
        || kind.is_some_and(|kind| {
            matches!(kind, "" | "x") || OF_SIGN_IN.iter().any(|word| kind.ends_with(word))
        })
}

#[cfg(test)]
mod tests {
    use super::super::Auth;

    fn redacted(auth: &Auth, text: &str) -> String {
        String::from_utf8(auth.redact(text.as_bytes(), false).into_owned()).unwrap()
    }

    #[test]
    fn every_spelling_of_a_key_is_redacted() {
        let auth = Auth::header("Authorization", "Token ab/cd+ef=é").unwrap();
        for echo in [
            "ab/cd+ef=é",
            r"ab\/cd\u002Bef=\u00e9",
            "ab%2Fcd%2bef%3D%C3%A9",
        ] {
            assert_eq!(redacted(&auth, &format!("<{echo}>")), "<[redacted]>");
        }
    }

    #[test]
    fn a_weak_secret_is_hidden_only_where_it_is_named_as_one() {
        let auth = Auth::query("appid", "1234").unwrap();
        assert_eq!(
            redacted(
                &auth,
                r#"{"appid":1234,"key":"1234","apiKey": 1234,"next":"/?appid=1234&p=1234"}"#
            ),
            r#"{"appid":1234,"key":"1234","apiKey": "[redacted]","next":"/?appid=[redacted]&p=1234"}"#
        );
        assert_eq!(
            &*auth.redact(b"1234 is wrong", true),
            b"[redacted] is wrong"
        );
    }

    #[test]
    fn json_stays_valid_wherever_the_key_stands() {
        for (key, text, clean) in [
            (
                "1234567890123456",
                "[-91234567890123456.5]",
                r#"["[redacted]"]"#,
            ),
            (
                "n0t-a-word",
                r#"["a\n0t-a-word","\\n0t-a-word"]"#,
                r#"["a[redacted]","\\[redacted]"]"#,
            ),
            (
                "0e9abcdef1",
                r#"{"\u00e9abcdef1":1}"#,
                r#"{"[redacted]":1}"#,
            ),
        ] {
            assert_eq!(redacted(&Auth::bearer(key).unwrap(), text), clean);
        }
    }

    #[test]
    fn basic_hides_the_half_that_is_secret() {
        for (user, password, clean) in [
            (
                "ada@example.com",
                "0pen-sesame",
                "ada@example.com, [redacted]",
            ),
            (
                "AC0123456789abcdef",
                "f00dfeed12345678",
                "AC0123456789abcdef, [redacted]",
            ),
            ("sk_123456", "", "[redacted], "),
            ("1971800d4d82861d", "api_token", "[redacted], api_token"),
            (
                "ghp_0123456789abcdef",
                "x-oauth-basic",
                "[redacted], x-oauth-basic",
            ),
            (
                "0123456789abcdef0123",
                "Xy7kLm92Qp",
                "[redacted], [redacted]",
            ),
            ("serviceaccount01", "changeme", "serviceaccount01, changeme"),
            ("admin", "administrator", "admin, administrator"),
        ] {
            let auth = Auth::basic(user, password).unwrap();
            assert_eq!(redacted(&auth, &format!("{user}, {password}")), clean);
            assert_eq!(redacted(&auth, &auth.value()), "Basic [redacted]");
        }
    }
}
