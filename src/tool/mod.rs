//! What authors use.

pub(crate) mod error;
