//! Which tools are listed, and which are found by search.

use super::search;
use super::settings::MenuMode;
use super::source::{Group, Offer};
use crate::RawTool;

/// Models choose worse among more tools than this.
const MAX_LISTED: usize = 40;
const MAX_LISTED_BYTES: usize = 100_000;
/// The approximate size of the JSON keys and annotations of one listed tool.
const LISTING_OVERHEAD: usize = 150;

/// Takes the tools out of `groups`, and adds the search tools if any are not listed. Also says how
/// many those are.
///
/// A set of tools is listed whole or not at all, since a model takes a list to be complete. Written
/// tools go first and then the smallest sets, so a large API does not hide the others.
pub(super) fn arrange(groups: &mut [Group], mode: MenuMode) -> (Vec<RawTool>, usize) {
    let search_tools = search::tools(groups);
    let mut sets: Vec<_> = (groups.iter_mut())
        .flat_map(|group| [(false, &mut group.written), (true, &mut group.imported)])
        .collect();
    sets.sort_by_key(|(is_imported, set)| (*is_imported, set.len()));
    let (mut tools, mut listed, mut bytes) = (Vec::new(), 0, 0);
    for (_, set) in sets {
        let fits = match mode {
            MenuMode::Auto if listed + set.len() <= MAX_LISTED => {
                let total = set.iter().try_fold(bytes, |total, offer| {
                    Some(total + listing_bytes(offer)).filter(|total| *total <= MAX_LISTED_BYTES)
                });
                total.inspect(|total| bytes = *total).is_some()
            }
            mode => mode == MenuMode::All,
        };
        listed += if fits { set.len() } else { 0 };
        tools.extend(
            set.drain(..)
                .map(|it| if fits { it.tool } else { it.tool.unlisted() }),
        );
    }
    let unlisted = tools.len() - listed;
    if unlisted > 0 {
        tools.extend(search_tools.into_iter().map(RawTool::gateway));
    }
    (tools, unlisted)
}

fn listing_bytes(offer: &Offer) -> usize {
    let entry = offer.tool.entry();
    entry.name().len()
        + entry.description().len()
        + entry.input_schema().to_string().len()
        + LISTING_OVERHEAD
}
