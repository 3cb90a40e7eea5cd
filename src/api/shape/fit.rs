//! Cutting JSON down to a size, so that it stays JSON and says what is gone.

use super::json::{Level, split, unquote};

/// Deeper than this, an oversized value is dropped whole, which bounds time and stack.
const MAX_DEPTH: usize = 16;
/// The least room that is worth giving to a member that has to be cut.
const LEAST_SHARE: usize = 200;

/// `json` in at most `room` characters, and a line for each cut that was made.
pub(super) fn fit(json: String, room: usize) -> (String, Vec<String>) {
    let mut cuts = Vec::new();
    if json.len() <= room {
        return (json, cuts);
    }
    (cut(&json, room, "body", 0, &mut cuts), cuts)
}

fn size(json: &str) -> usize {
    json.chars().count()
}

fn cut(json: &str, room: usize, path: &str, depth: usize, cuts: &mut Vec<String>) -> String {
    if size(json) <= room {
        return json.to_owned();
    }
    let has_room = depth < MAX_DEPTH && room >= LEAST_SHARE / 4;
    match split(json) {
        Level::Array(items) if has_room => {
            let kept = count_fitting(items.iter().map(|item| size(item) + 1), room - 1);
            if kept.max(1) < items.len() {
                cuts.push(format!(
                    "{path} shows the first {} of {} items",
                    kept.max(1),
                    items.len()
                ));
            }
            match kept {
                0 => format!(
                    "[{}]",
                    cut(items[0], room - 2, &format!("{path}[0]"), depth + 1, cuts)
                ),
                _ => format!("[{}]", items[..kept].join(",")),
            }
        }
        Level::Object(fields) if has_room => cut_object(&fields, room, path, depth, cuts),
        Level::Scalar if has_room && json.starts_with('"') => {
            let text = unquote(json);
            let escaped_sizes = text.chars().map(|character| match character {
                '"' | '\\' | '\n' | '\r' | '\t' => 2,
                '\0'..' ' => 6,
                _ => 1,
            });
            let kept = count_fitting(escaped_sizes, room - 2);
            cuts.push(format!(
                "{path} shows the first {kept} of {} characters",
                size(&text)
            ));
            serde_json::Value::from(super::prefix(&text, kept)).to_string()
        }
        _ => {
            cuts.push(format!("{path} is left out"));
            "null".to_owned()
        }
    }
}

/// Small fields stay whole wherever they stand, since totals and cursors often follow the list.
/// The large ones share the rest equally.
fn cut_object(
    fields: &[(&str, &str)],
    room: usize,
    path: &str,
    depth: usize,
    cuts: &mut Vec<String>,
) -> String {
    let least = LEAST_SHARE.min(room / 2);
    let needs = fields
        .iter()
        .map(|(key, value)| size(key) + 2 + size(value).min(least));
    let kept = &fields[..count_fitting(needs, room - 2)];
    if kept.len() < fields.len() {
        cuts.push(format!(
            "{path} shows the first {} of {} fields",
            kept.len(),
            fields.len()
        ));
    }
    let mut free = room - 2 - kept.iter().map(|(key, _)| size(key) + 2).sum::<usize>();
    let mut smallest_first: Vec<_> = (0..kept.len()).collect();
    smallest_first.sort_by_key(|&index| size(kept[index].1));
    let mut members = vec![String::new(); kept.len()];
    for (done, &index) in smallest_first.iter().enumerate() {
        let (key, value) = kept[index];
        let share = (free / (kept.len() - done)).max(size(value).min(least));
        let value = cut(
            value,
            share,
            &format!("{path}.{}", unquote(key)),
            depth + 1,
            cuts,
        );
        free = free.saturating_sub(size(&value));
        members[index] = format!("{key}:{value}");
    }
    format!("{{{}}}", members.join(","))
}

/// How many of the leading `sizes` fit into `room` together.
fn count_fitting(sizes: impl Iterator<Item = usize>, room: usize) -> usize {
    let mut used = 0;
    sizes
        .take_while(|size| {
            used += size;
            used <= room
        })
        .count()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn arbitrary(rng: &mut fastrand::Rng, depth: usize) -> Value {
        let width = if rng.u8(..8) == 0 { 40 } else { 4 };
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => json!(rng.i64(..)),
            1 => json!("é\"\n\u{1}x".repeat(rng.usize(..width * 5))),
            2 => (0..rng.usize(..width))
                .map(|_| arbitrary(rng, depth - 1))
                .collect(),
            _ => (0..rng.usize(..width))
                .map(|key| (format!("k{key}"), arbitrary(rng, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn any_value_is_cut_to_valid_json_within_the_room() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..400 {
            let (whole, room) = (arbitrary(&mut rng, 4).to_string(), rng.usize(100..3000));
            let (fitted, cuts) = fit(whole.clone(), room);
            assert!(size(&fitted) <= room, "{} > {room}: {whole}", size(&fitted));
            serde_json::from_str::<Value>(&fitted).unwrap();
            assert_eq!(cuts.is_empty(), fitted == whole);
        }
    }

    #[test]
    fn nesting_without_end_is_dropped() {
        let (fitted, cuts) = fit(
            format!("{}{}", "[".repeat(50_000), "]".repeat(50_000)),
            1000,
        );
        assert!(fitted.contains("null") && cuts[0].ends_with("is left out"));
    }
}
