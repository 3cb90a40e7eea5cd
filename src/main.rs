//! The toolrack server.

fn main() {}
