//! The names of tools and parameters: which are legal, and which one a caller meant.

use std::collections::HashSet;

use heck::ToSnakeCase;

/// Clients and model APIs refuse longer names.
const MAX_NAME_CHARS: usize = 64;
/// Cursor hides a tool when its name and the server's together reach 60 characters.
pub const MAX_PORTABLE_CHARS: usize = 48;
/// A name shorter than this is one letter away from too many other words.
const SHORTEST_MISTYPED: usize = 4;

/// Whether every client takes this character in a tool's name. Most also take a dot.
pub fn is_portable_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// Checks a tool's name against MCP's rule or, if `is_for_every_client`, against the stricter one
/// that names we make or take from a config follow.
///
/// # Errors
/// The rule, in words.
pub fn check(name: &str, is_for_every_client: bool) -> Result<(), String> {
    let (longest, others) = if is_for_every_client {
        (MAX_PORTABLE_CHARS, "`_` or `-`")
    } else {
        (MAX_NAME_CHARS, "`_`, `-` or `.`")
    };
    let is_legal = |c: char| is_portable_char(c) || (c == '.' && !is_for_every_client);
    if (1..=longest).contains(&name.len()) && name.chars().all(is_legal) {
        return Ok(());
    }
    Err(format!("use 1 to {longest} letters, digits, {others}"))
}

/// The declared name, or else the type's own in snake case.
pub(crate) fn name_of<T>(declared: Option<&str>) -> String {
    fn from_path(path: &str) -> String {
        path.rsplit("::").next().unwrap_or(path).to_snake_case()
    }
    declared.map_or_else(|| from_path(std::any::type_name::<T>()), str::to_owned)
}

/// A parameter's name in the characters that model APIs accept: `page[size]` is `page_size`.
pub fn portable_parameter(name: &str) -> String {
    let is_legal = |c: char| is_portable_char(c) || c == '.';
    let parts: Vec<_> = name
        .split(|c| !is_legal(c))
        .filter(|part| !part.is_empty())
        .collect();
    let mut name = if parts.is_empty() {
        "value".to_owned()
    } else {
        parts.join("_")
    };
    name.truncate(MAX_NAME_CHARS);
    name
}

/// Makes the names of parameters portable and unique, and gives the new name of each that needs one.
///
/// A parameter is its name and the place that it goes to, which may be empty. A name that is fine
/// stays with its first holder, so `id` stays the path's, and the body's becomes `body_id`.
pub fn rename_parameters(parameters: &[(&str, &str)]) -> Vec<Option<String>> {
    let mut taken = HashSet::new();
    let keeps: Vec<_> = (parameters.iter())
        .map(|(name, _)| portable_parameter(name) == *name && taken.insert((*name).to_owned()))
        .collect();
    let mut new_name = |name: &str, place: &str| {
        let plain = portable_parameter(name);
        let (placed, first_number) = match place {
            "" => (plain.clone(), 2),
            place => (portable_parameter(&format!("{place}_{plain}")), taken.len()),
        };
        let numbered = (first_number..).map(|number| format!("{placed:.56}_{number}"));
        let mut candidates = [plain, placed.clone()].into_iter().chain(numbered);
        candidates.find(|name| taken.insert(name.clone()))
    };
    std::iter::zip(parameters, keeps)
        .map(|((name, place), keeps)| if keeps { None } else { new_name(name, place) })
        .collect()
}

/// The candidate that `name` is most likely a slip for. It is only a suggestion, so it is generous.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = skeleton(name);
    candidates
        .map(|candidate| (strsim::jaro_winkler(&name, &skeleton(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The candidate that differs from `name` only in case, separators or one letter. A match refuses
/// the call, so it is strict: `line2` is another field than `line1`, and so is `_id` than `id`.
pub(crate) fn mistyped<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let has_sigil = |name: &str| !name.starts_with(char::is_alphanumeric);
    let plain = skeleton(name);
    candidates.iter().copied().find(|candidate| {
        let known = skeleton(candidate);
        let is_one_off = known.len().max(plain.len()) >= SHORTEST_MISTYPED
            && known.len().abs_diff(plain.len()) <= 1
            && strsim::osa_distance(&known, &plain) == 1;
        (known == plain || is_one_off)
            && digits(&known) == digits(&plain)
            && has_sigil(name) == has_sigil(candidate)
    })
}

/// A name without its letter case and separators, and of bounded length.
pub(crate) fn skeleton(name: &str) -> String {
    name.chars()
        .take(128)
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
