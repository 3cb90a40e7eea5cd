//! The logic behind the built-in tools.
