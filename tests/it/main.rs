//! Tests that drive the built binary. Every file in this folder is part of them.

automod::dir!("tests/it");
