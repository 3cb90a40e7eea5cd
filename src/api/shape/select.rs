//! Keeping only the fields of a response that the caller named.

use super::json::{Level, split, unquote};

const MAX_DEPTH: usize = 32;

/// `json` reduced to the dotted `paths`, and those of them that matched nothing. A path passes
/// through arrays, so `items.id` is the `id` of every item.
pub(super) fn select<'a>(json: &str, paths: &[&'a str]) -> (String, Vec<&'a str>) {
    let plain: Vec<_> = paths
        .iter()
        .map(|path| path.replace("[]", "").replace("[*]", ""))
        .collect();
    let mut wanted: Vec<_> = plain
        .iter()
        .map(|path| path.trim_start_matches(['$', '.']))
        .enumerate()
        .collect();
    // The caller sees the response under `body`, and may well write that into the path.
    for (index, path) in wanted.clone() {
        wanted.extend(path.strip_prefix("body.").map(|rest| (index, rest)));
    }
    wanted.extend(paths.iter().copied().enumerate());
    let mut found = vec![false; paths.len()];
    let selected = keep(json, &wanted, &mut found, 0);
    let missing = paths
        .iter()
        .zip(found)
        .filter(|(_, found)| !found)
        .map(|(path, _)| *path);
    (selected, missing.collect())
}

fn keep(json: &str, wanted: &[(usize, &str)], found: &mut [bool], depth: usize) -> String {
    match split(json) {
        Level::Array(items) if depth < MAX_DEPTH => {
            if items.is_empty() {
                wanted.iter().for_each(|(index, _)| found[*index] = true);
            }
            let items: Vec<_> = items
                .iter()
                .map(|item| keep(item, wanted, found, depth + 1))
                .collect();
            format!("[{}]", items.join(","))
        }
        Level::Object(fields) if depth < MAX_DEPTH => {
            let mut members = Vec::new();
            for (key, value) in fields {
                let name = unquote(key);
                let (mut whole, mut below) = (false, Vec::new());
                for &(index, path) in wanted {
                    match path.strip_prefix(&name) {
                        Some("") => (whole, found[index]) = (true, true),
                        rest => below.extend(
                            rest.and_then(|rest| rest.strip_prefix('.'))
                                .map(|rest| (index, rest)),
                        ),
                    }
                }
                let part = (!below.is_empty()).then(|| keep(value, &below, found, depth + 1));
                let kept = if whole { Some(value) } else { part.as_deref() };
                members.extend(kept.map(|value| format!("{key}:{value}")));
            }
            format!("{{{}}}", members.join(","))
        }
        _ => json.to_owned(),
    }
}

/// The paths of the first two levels of `json`, for a caller whose guess was wrong.
pub(super) fn outline(json: &str) -> String {
    let top = fields_of(json);
    let nested = top.iter().flat_map(|(name, value)| {
        fields_of(value)
            .into_iter()
            .map(move |(inner, _)| format!("{name}.{inner}"))
    });
    top.iter()
        .map(|(name, _)| name.clone())
        .chain(nested)
        .take(60)
        .collect::<Vec<_>>()
        .join(", ")
}

/// The fields of an object, or of the first item of a list.
fn fields_of(json: &str) -> Vec<(String, &str)> {
    let level = match split(json) {
        Level::Array(items) => items.first().map_or(Level::Scalar, |first| split(first)),
        level => level,
    };
    match level {
        Level::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (unquote(key), value))
            .collect(),
        _ => Vec::new(),
    }
}
