//! Keeping only the fields of a response that the caller named.

use super::json::members;

const MAX_DEPTH: usize = 32;

/// `json` reduced to the dotted `paths`, and those of them that matched nothing. A path passes
/// through arrays, so `items.id` is the `id` of every item.
pub(super) fn select<'a>(json: &str, paths: &'a [String]) -> (String, Vec<&'a str>) {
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
    wanted.extend(paths.iter().map(String::as_str).enumerate());
    let mut found = vec![false; paths.len()];
    // Allocate the full size at once: unused memory pages cost nothing, while growing would copy.
    let mut selected = String::with_capacity(json.len());
    keep(json, &wanted, &mut found, 0, &mut selected);
    let missing = paths
        .iter()
        .zip(found)
        .filter(|(_, found)| !found)
        .map(|(path, _)| path.as_str());
    (selected, missing.collect())
}

fn keep(json: &str, wanted: &[(usize, &str)], found: &mut [bool], depth: usize, out: &mut String) {
    if depth >= MAX_DEPTH || !json.starts_with(['[', '{']) {
        return out.push_str(json);
    }
    if json == "[]" {
        wanted.iter().for_each(|(index, _)| found[*index] = true);
    }
    out.push_str(&json[..1]);
    let start = out.len();
    for member in members(json) {
        let (mut is_whole, mut below) = (false, Vec::new());
        let is_item = member.label.is_empty();
        if !is_item {
            let name = member.name();
            for &(index, path) in wanted {
                match path.strip_prefix(&*name) {
                    Some("") => (is_whole, found[index]) = (true, true),
                    rest => below.extend(
                        rest.and_then(|rest| rest.strip_prefix('.'))
                            .map(|rest| (index, rest)),
                    ),
                }
            }
            if !is_whole && below.is_empty() {
                continue;
            }
        }
        if out.len() > start {
            out.push(',');
        }
        out.push_str(member.label);
        let value_start = out.len();
        if is_item || !below.is_empty() {
            let wanted = if is_item { wanted } else { &below };
            keep(member.value, wanted, found, depth + 1, out);
        }
        if is_whole {
            out.truncate(value_start);
            out.push_str(member.value);
        }
    }
    out.push_str(&json[json.len() - 1..]);
}

/// The paths of the first two levels of `json`, for a caller whose guess was wrong.
pub(super) fn outline(json: &str) -> String {
    let top: Vec<_> = fields_of(json).take(60).collect();
    let nested = top.iter().flat_map(|(name, value)| {
        fields_of(value).map(move |(inner, _)| format!("{name}.{inner}"))
    });
    top.iter()
        .map(|(name, _)| name.clone())
        .chain(nested)
        .take(60)
        .collect::<Vec<_>>()
        .join(", ")
}

/// The fields of an object, or of the first item of a list.
fn fields_of(json: &str) -> impl Iterator<Item = (String, &str)> {
    let first = members(json).next().filter(|_| json.starts_with('['));
    members(first.map_or(json, |item| item.value))
        .take_while(|member| !member.label.is_empty())
        .map(|member| (format!("{:.100}", member.name()), member.value))
}
