//! The vocabulary of operation search.

use crate::sources::Heading;
use crate::sources::words;

const STOP_WORDS: [&str; 30] = [
    "a", "an", "and", "are", "at", "by", "can", "do", "for", "from", "how", "i", "in", "into",
    "is", "it", "its", "my", "of", "on", "or", "please", "s", "that", "the", "their", "this", "to",
    "want", "with",
];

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
            "list" | "lists" | "all" | "find" | "search" | "browse" => Self::List,
            "get" | "gets" | "read" | "retrieve" | "retrieves" | "fetch" | "show" | "view"
            | "describe" | "download" => Self::Get,
            "create" | "creates" | "add" | "adds" | "new" | "make" | "post" | "send" | "upload"
            | "insert" => Self::Create,
            "update" | "updates" | "edit" | "change" | "modify" | "set" | "patch" | "put"
            | "replace" | "rename" => Self::Update,
            "delete" | "deletes" | "remove" | "removes" | "destroy" | "drop" | "cancel"
            | "cancels" | "revoke" | "kick" => Self::Delete,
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

/// Whether `query` opens with a verb, going by the article that follows it.
pub(super) fn is_command(query: &str) -> bool {
    matches!(query.split_whitespace().nth(1), Some("a" | "an" | "the"))
}

/// The words of `text` that carry meaning.
pub(super) fn meaningful(text: &str) -> impl Iterator<Item = &str> {
    words::split(text).into_iter().filter(|word| {
        !STOP_WORDS
            .iter()
            .any(|stop| stop.eq_ignore_ascii_case(word))
    })
}

/// One spelling for `policy` and `policies`, or for `create`, `creates` and `creating`.
pub(super) fn stem(word: &str) -> String {
    let mut stem = word.to_lowercase();
    if matches!(&*stem, "current" | "authenticated") {
        return "me".to_owned();
    }
    let mut strip = |suffix: &str, shortest: usize| {
        let is_inflected = stem.len() >= suffix.len() + shortest
            && stem.ends_with(suffix)
            && !stem.ends_with("ss")
            && !stem.ends_with("us");
        if is_inflected {
            stem.truncate(stem.len() - suffix.len());
        }
        is_inflected
    };
    let _ = strip("s", 2) || strip("ing", 4) || strip("ed", 4);
    let _ = strip("ie", 3) || strip("e", 3) || strip("y", 3) || strip("i", 3);
    stem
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
