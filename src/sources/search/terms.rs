//! The vocabulary of operation search.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use crate::sources::Heading;
use crate::sources::words;

const STOP_WORDS: &str = "a about an and any are as at be by can do does for from has have how i if in into is it its of on or \
    our please s so some that the their them there these this to want was we what when where which who with";

/// Words that people and APIs use for the same thing, with a comma after each group.
const SYNONYMS: &str = "user person people account member identity someone, customer client, me my current self, \
    server instance cluster node host machine, config configuration setting preference, backup snapshot, restore recover, \
    image photo picture avatar, file attachment document, count many number total, log history audit event, \
    status health state running up, version build, login signin authenticate session, logout signout session, \
    password credential secret, token key, permission role access right, message comment note reply, label tag, \
    search query find filter, order buy purchase, invoice bill, price cost fee, group team, bulk batch several multiple, \
    available free unused, stop pause suspend disable deactivate, start resume enable activate, run execute exec trigger, \
    store save write put upsert, watch follow stream subscribe, repository repo, verify confirm validate, copy clone duplicate, \
    statistic stats metric usage, organization org company tenant, mail email";

/// The stems that mean much the same as `word`, which is a stem.
pub(super) fn synonyms(word: &str) -> Vec<&'static String> {
    static GROUPS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
        SYNONYMS
            .split(',')
            .map(|group| group.split_whitespace().map(stem).collect())
            .collect()
    });
    GROUPS
        .iter()
        .filter(|group| group.iter().any(|it| it == word))
        .flatten()
        .collect()
}

/// What a request does to its resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    List,
    Get,
    Create,
    Update,
    Delete,
    /// Some other verb, as in "pin a message": probably a write.
    Act,
}

impl Intent {
    pub fn of_word(word: &str) -> Option<Self> {
        Some(match &*word.to_ascii_lowercase() {
            "list" | "lists" | "all" | "find" | "search" | "browse" | "which" | "who" => Self::List,
            "get" | "gets" | "read" | "retrieve" | "retrieves" | "fetch" | "show" | "view"
            | "describe" | "download" | "check" | "see" | "look" | "inspect" | "what" | "how"
            | "is" | "are" | "does" | "when" | "where" | "why" => Self::Get,
            "create" | "creates" | "add" | "adds" | "new" | "make" | "post" | "send" | "upload"
            | "insert" | "register" | "start" | "open" => Self::Create,
            "update" | "updates" | "edit" | "change" | "modify" | "set" | "patch" | "put"
            | "replace" | "rename" | "mark" | "move" | "assign" | "close" | "enable"
            | "disable" | "turn" => Self::Update,
            "delete" | "deletes" | "remove" | "removes" | "destroy" | "drop" | "cancel"
            | "cancels" | "revoke" | "kick" | "wipe" | "purge" | "erase" | "clear" | "rid"
            | "kill" | "terminate" | "discard" | "unban" | "unpin" | "unassign" | "unblock"
            | "unfollow" | "unlink" | "unstar" | "unsubscribe" | "unregister" | "deregister" => {
                Self::Delete
            }
            _ => return None,
        })
    }

    /// What the method and the shape of the path say that an operation does.
    pub fn of_endpoint(heading: &Heading) -> Self {
        let names_one_item = heading.path.trim_end_matches('/').ends_with('}');
        match (&*heading.method, names_one_item) {
            (_, true) if heading.read_only => Self::Get,
            (_, false) if heading.read_only => Self::List,
            ("DELETE", _) => Self::Delete,
            ("POST", false) => Self::Create,
            _ => Self::Update,
        }
    }

    /// How well an operation that does `self` serves someone who asked for `wanted`.
    pub fn serves(self, wanted: Self) -> f32 {
        match (self, wanted) {
            _ if self == wanted => 1.0,
            (Self::List, Self::Get) => 0.75,
            (Self::Create | Self::Update, Self::Act) => 0.5,
            (Self::Delete, Self::Act) => 0.3,
            (Self::Get, Self::List) | (Self::Update, Self::Create) => 0.4,
            (Self::Create, Self::Update) => 0.3,
            _ => 0.0,
        }
    }
}

/// The words of `text` that carry meaning.
pub(super) fn meaningful(text: &str) -> impl Iterator<Item = &str> {
    static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    (words::split(text).into_iter()).filter(|word| !STOP.contains(&*word.to_lowercase()))
}

/// One spelling for `policy` and `policies`, or for `create`, `creates` and `creating`.
pub(super) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English)
        .stem(&word.to_lowercase())
        .into_owned()
}

/// The fixed segments of a path, without `api` and versions.
pub(super) fn resources(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_version = |segment: &str| {
        segment
            .trim_start_matches('v')
            .starts_with(|first: char| first.is_ascii_digit())
    };
    path.split('/').filter(move |segment| {
        !matches!(*segment, "" | "api" | "apis") && !segment.contains('{') && !is_version(segment)
    })
}
