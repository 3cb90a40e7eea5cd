//! How much of a file callers have seen, which decides whether it is safe to replace.

use std::collections::HashSet;

use super::fault::Fault;
use crate::page::{Place, split_chars};

/// A write that removes fewer bytes than this is assumed to be intended.
const SLACK_BYTES: usize = 500;
const START: Place = (1, 1);

#[derive(Clone, Copy, Debug)]
pub(super) struct Sight {
    /// The checksum of the file's text when it was last read or written.
    checksum: u32,
    /// Where the pages that were read in a row from the start have reached. `None` at the end.
    unread_from: Option<Place>,
    /// The text changed between two reads, perhaps in a part that was not shown again.
    may_miss_a_change: bool,
}

fn checksum(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

impl Sight {
    pub(super) fn of_whole(text: &str) -> Self {
        Self::after_page(None, checksum(text), START, None)
    }

    /// The state after reading the page from `start` to `next` of a text with this checksum.
    pub(super) fn after_page(
        before: Option<Self>,
        checksum: u32,
        start: Place,
        next: Option<Place>,
    ) -> Self {
        let mut sight = before.filter(|it| it.checksum == checksum).unwrap_or(Self {
            checksum,
            unread_from: Some(START),
            may_miss_a_change: before.is_some(),
        });
        if let Some(reached) = sight.unread_from.filter(|reached| start <= *reached) {
            sight.unread_from = next.map(|next| next.max(reached));
        }
        sight
    }

    /// An edit shows only its own lines, so an earlier change from outside stays unseen.
    pub(super) fn after_edit(before: Option<Self>, old: &str, new: &str) -> Self {
        let sight = Self::after_page(before, checksum(old), START, Some(START));
        Self {
            checksum: checksum(new),
            // Lines have moved, so it is no longer known which were read.
            unread_from: sight.unread_from.map(|_| START),
            ..sight
        }
    }

    /// Fails if putting `new` in the place of `old` would lose something that was never shown.
    pub(super) fn check_write(self, old: &str, new: &str) -> Result<(), Fault> {
        let is_partial = self.unread_from.is_some();
        if self.checksum != checksum(old) || (is_partial && self.may_miss_a_change) {
            return Err(Fault::Changed);
        }
        if is_partial && new.len() + SLACK_BYTES < old.len() && is_mostly_from(old, new) {
            return Err(Fault::Refused(
                "was not written: only part of it has been read, and this text would drop the rest. \
                 Use edit_text_file to change a part. To cut the file down, read its pages in order or \
                 use delete_file first."
                    .into(),
            ));
        }
        Ok(())
    }
}

fn is_mostly_from(old: &str, new: &str) -> bool {
    let old_lines: HashSet<_> = old.lines().collect();
    let copied = new.lines().filter(|line| old_lines.contains(line));
    // A page from a very long line matches no whole line, so also look for it as a substring.
    let (start, rest) = split_chars(new, 1000);
    2 * copied.map(|line| line.len() + 1).sum::<usize>() > new.len()
        || (!rest.is_empty() && old.contains(start))
}
