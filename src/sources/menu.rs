//! Which tools are listed, and which are found by search.

use std::sync::Arc;

use serde_json::Value;

use super::search::{self, DESCRIBE};
use super::settings::MenuMode;
use super::shorten::{self, shorten};
use super::source::{Group, Offer};
use crate::{Entry, RawTool};

/// Models choose worse among more tools than this.
const MAX_LISTED: usize = 40;
const MAX_LISTED_BYTES: usize = 100_000;
/// The approximate size of the JSON keys and annotations of one listed tool.
const LISTING_OVERHEAD: usize = 150;

/// Takes the tools out of `groups`, and adds the search tools if any are not listed. Also says how
/// many those are. Search also finds the program's `built_in` tools.
///
/// A set of tools is listed whole or not at all, since a model takes a list to be complete. Written
/// tools go first and then the smallest sets, so a large API does not hide the others.
pub(super) fn arrange(
    groups: &mut [Group],
    built_in: &[Arc<Entry>],
    mode: MenuMode,
) -> (Vec<RawTool>, usize) {
    let search_tools = search::tools(groups, built_in);
    let mut sets: Vec<_> = (groups.iter_mut())
        .flat_map(|group| [(false, &mut group.written), (true, &mut group.imported)])
        .collect();
    sets.sort_by_key(|(is_imported, set)| (*is_imported, set.len()));
    let (mut tools, mut listed, mut bytes, mut has_shortened) = (Vec::new(), 0, 0, false);
    for (_, set) in sets {
        let may_fit =
            mode == MenuMode::All || (mode == MenuMode::Auto && listed + set.len() <= MAX_LISTED);
        let schemas: Vec<_> = set
            .iter()
            .filter(|_| may_fit)
            .map(|offer| offer.tool.entry().input_schema())
            .collect();
        let more: usize = set.iter().zip(&schemas).map(listing_bytes).sum();
        if !may_fit || (mode == MenuMode::Auto && bytes + more > MAX_LISTED_BYTES) {
            tools.extend(set.drain(..).map(|offer| offer.tool.unlisted()));
            continue;
        }
        (listed, bytes) = (listed + set.len(), bytes + more);
        for (Offer { tool, .. }, schema) in set.drain(..).zip(schemas) {
            let short = shorten(&schema);
            has_shortened |= short.is_some();
            tools.push(match short {
                Some(short) => tool.shortened(
                    short,
                    &format!("\nIts schema is shortened here; {DESCRIBE} gives all of it."),
                ),
                // A large API's schemas are slow to build, so this one is not built again.
                None => tool.shortened(schema, ""),
            });
        }
    }
    let unlisted = tools.len() - listed;
    let is_needed =
        |tool: &RawTool| unlisted > 0 || (has_shortened && tool.entry().name() == DESCRIBE);
    tools.extend(
        search_tools
            .into_iter()
            .filter(is_needed)
            .map(RawTool::gateway),
    );
    (tools, unlisted)
}

fn listing_bytes((offer, schema): (&Offer, &Value)) -> usize {
    let entry = offer.tool.entry();
    entry.name().len()
        + entry.description().len()
        + schema.to_string().len().min(shorten::MAX_BYTES)
        + LISTING_OVERHEAD
}
