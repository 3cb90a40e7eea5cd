//! The logic behind the built-in tools, kept out of the tool files so that those rebuild quickly.

pub mod calculator;
pub mod clock;
pub mod files;
pub mod net;
pub mod system;
pub mod web;
