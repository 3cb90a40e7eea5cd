//! Every `.rs` file in this folder is compiled in. There is no list to edit.

automod::dir!("src/tools");
