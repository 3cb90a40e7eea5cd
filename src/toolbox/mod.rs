//! The logic behind the built-in tools.

pub mod calculator;
