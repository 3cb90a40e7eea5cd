//! The OAuth resource server.
