//! Long results come in pages.

/// The most characters that one result should hold; clients cut or refuse much more.
pub const PAGE_CHARS: usize = 25_000;
