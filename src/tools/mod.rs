//! Every `.rs` file in this folder is compiled in. There is no list to edit.

automod::dir!("src/tools");

// `toolrack dev` changes this variable when a file comes or goes, which has cargo look again.
const _: Option<&str> = option_env!("TOOLRACK_DEV_FILES");
