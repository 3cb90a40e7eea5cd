//! The protocol revisions that we speak.

/// Ordered from oldest to newest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub(crate) const NEWEST_FIRST: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];
    pub(crate) const NEWEST_HANDSHAKE: Self = Self::V2025_11_25;
    /// What the specification says to assume of a client that names no revision.
    pub(crate) const ASSUMED: Self = Self::V2025_03_26;

    pub(crate) fn parse(name: impl AsRef<[u8]>) -> Option<Self> {
        Self::NEWEST_FIRST
            .into_iter()
            .find(|revision| revision.as_str().as_bytes() == name.as_ref())
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(crate) fn names() -> [&'static str; 5] {
        Self::NEWEST_FIRST.map(Self::as_str)
    }

    /// Whether each request stands alone, with no handshake before it.
    pub(crate) fn is_stateless(self) -> bool {
        self > Self::NEWEST_HANDSHAKE
    }

    pub(crate) fn has_batches(self) -> bool {
        self <= Self::V2025_03_26
    }
}
