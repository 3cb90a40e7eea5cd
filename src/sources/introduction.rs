//! A line for the model about each table of the config file.

use super::search::{TOOL_NAMES, topics};
use super::source::{Group, shared_scopes};
use super::words::plain;
use crate::extend::Introduction;

const MAX_LINES: usize = 12;
/// The lines share about this many characters for their topics.
const TOPICS_CHARS: usize = 600;

pub(super) fn of(groups: &[Group]) -> Introduction {
    let room = (TOPICS_CHARS / groups.len().clamp(2, MAX_LINES)).max(40);
    let line = |group: &Group| {
        let scopes = shared_scopes(group.offers())?;
        // A tool that needs more scopes must not show in the line.
        let open = group.offers().filter(|offer| offer.needs_only(&scopes));
        let topics: Vec<_> = topics::commonest(open.map(|offer| &*offer.heading))
            .into_iter()
            .map(|(topic, _)| topic)
            .collect();
        Some((
            format!(
                "Use this server for {}: {}",
                plain(&group.title, 80),
                plain(&topics.join(", "), room)
            ),
            scopes,
        ))
    };
    let spoken_for = groups
        .iter()
        .filter(|group| !group.is_one_tool)
        .flat_map(Group::offers);
    let mut covered: Vec<_> = spoken_for
        .map(|offer| offer.heading.name.clone())
        .chain(TOOL_NAMES.map(Into::into))
        .collect();
    covered.sort();
    Introduction {
        lines: groups
            .iter()
            .filter(|group| !group.is_one_tool)
            .filter_map(line)
            .take(MAX_LINES)
            .chain(
                groups
                    .iter()
                    .filter(|it| !it.instructions.is_empty())
                    .filter_map(|group| {
                        Some((
                            format!("About the tools of {}: {}", group.title, group.instructions),
                            shared_scopes(group.offers())?,
                        ))
                    }),
            )
            .collect(),
        covered,
        replacement: None,
    }
}
