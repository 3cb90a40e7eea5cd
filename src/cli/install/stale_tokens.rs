//! Removes an entry's token when its URL changes to another origin, which must not receive it.

use url::Url;

use super::edit::{Document, Edit};

const TOKEN_KEYS: [&str; 6] = [
    "bearer_token",
    "bearer_token_env_var",
    "env_http_headers",
    "headersHelper",
    "auth",
    "oauth",
];
const HEADER_TABLES: [&str; 2] = ["headers", "http_headers"];
const SECRET_WORDS: [&str; 9] = [
    "auth",
    "key",
    "token",
    "secret",
    "cookie",
    "password",
    "session",
    "jwt",
    "credential",
];

/// The edits that take the credentials out of `entry`, unless it already leads to `url`'s origin.
pub(super) fn removals(
    document: &dyn Document,
    [servers, name]: [&str; 2],
    url: &str,
) -> Vec<Edit> {
    let entry = document.members(&[servers, name]);
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let mut urls = entry
        .iter()
        .filter(|(key, _)| key == "url" || key == "httpUrl")
        .peekable();
    if urls.peek().is_some() && urls.all(|(_, old)| old.as_deref().and_then(origin) == origin(url))
    {
        return Vec::new();
    }
    let own = entry
        .iter()
        .filter(|(key, _)| TOKEN_KEYS.contains(&key.as_str()))
        // opencode's `"oauth": false` is a switch, and holds no credential.
        .filter(|(key, text)| {
            text.is_some() || !document.members(&[servers, name, key]).is_empty()
        });
    let mut edits: Vec<_> = own.map(|(key, _)| Edit::new(&[key], None)).collect();
    for table in HEADER_TABLES {
        let headers = document.members(&[servers, name, table]);
        let secret = headers
            .iter()
            .filter(|(header, value)| is_secret(header, value.as_deref().unwrap_or_default()));
        edits.extend(secret.map(|(header, _)| Edit::new(&[table, header], None)));
    }
    edits
}

/// A value that comes from an environment variable or a file is assumed to be a secret.
fn is_secret(header: &str, value: &str) -> bool {
    let header = header.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| header.contains(word))
        || ["$", "{env:", "{file:"]
            .iter()
            .any(|mark| value.contains(mark))
        || value.starts_with("Bearer ")
}
