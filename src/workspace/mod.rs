//! The file sandbox.
