//! The prompts and resources of the sources.

use std::collections::HashSet;

use super::source::Group;
use crate::{Catalog, Entry, Kind};

/// Those that the last load put into the catalog.
#[derive(Default)]
pub(super) struct Others(HashSet<(Kind, String)>);

fn key_of(entry: &Entry) -> (Kind, String) {
    (entry.kind(), entry.uri().unwrap_or(entry.name()).to_owned())
}

impl Others {
    /// Takes them out of `groups`. A clash is a fault of the later group.
    pub(super) fn gather(&self, groups: &mut [Group], catalog: &Catalog) -> (Self, Vec<Entry>) {
        let entries = catalog.entries();
        let own = entries
            .iter()
            .filter(|it| it.kind() != Kind::Tool && !self.has(it));
        let mut taken: HashSet<_> = own.map(|it| key_of(it)).collect();
        let mut gathered = Vec::new();
        for group in groups {
            for entry in std::mem::take(&mut group.others) {
                let (kind, key) = key_of(&entry);
                if taken.insert((kind, key.clone())) {
                    gathered.push(entry);
                } else {
                    group.faults.push(format!(
                        "the {} {key:.200?} of {}, since there is one already",
                        kind.name(),
                        group.title
                    ));
                }
            }
        }
        (Self(gathered.iter().map(key_of).collect()), gathered)
    }

    pub(super) fn has(&self, entry: &Entry) -> bool {
        entry.kind() != Kind::Tool && self.0.contains(&key_of(entry))
    }
}
