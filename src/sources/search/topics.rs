//! The topics that a model can browse.

use std::collections::HashMap;

use super::terms::resources;
use crate::sources::Heading;

/// Its first tag, or else the start of its path, or else its name.
pub(super) fn topic_of(heading: &Heading) -> &str {
    let tag = heading.tags.first().map(String::as_str);
    tag.or_else(|| resources(&heading.path).next())
        .unwrap_or(&heading.name)
}

pub(super) fn is_about(heading: &Heading, topic: &str) -> bool {
    let mut own = heading
        .tags
        .iter()
        .map(String::as_str)
        .chain([topic_of(heading)]);
    own.any(|it| it.eq_ignore_ascii_case(topic))
}

/// Each topic with the number of its operations, most first.
pub(in crate::sources) fn commonest<'a>(
    headings: impl Iterator<Item = &'a Heading>,
) -> Vec<(&'a str, usize)> {
    let mut counts = HashMap::new();
    headings.for_each(|heading| *counts.entry(topic_of(heading)).or_insert(0) += 1);
    let mut topics: Vec<_> = counts.into_iter().collect();
    topics.sort_by_key(|&(topic, count)| (std::cmp::Reverse(count), topic));
    topics
}
