//! Finding the name that a caller meant.

/// A name shorter than this is one letter away from too many other words.
const SHORTEST_MISTYPED: usize = 4;

/// The candidate that `name` is most likely a slip for. It is only a suggestion, so it is generous.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = skeleton(name);
    candidates
        .map(|candidate| (strsim::jaro_winkler(&name, &skeleton(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The candidate that differs from `name` only in case, separators or one letter. A match refuses
/// the call, so it is strict: `line2` is another field than `line1`, and so is `_id` than `id`.
pub(super) fn mistyped<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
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
pub(super) fn skeleton(name: &str) -> String {
    name.chars()
        .take(128)
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
