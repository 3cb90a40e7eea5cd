//! Every `.rs` file in this folder is compiled in. There is no list to edit.

automod::dir!("src/tools"); // If this line fails, a file's name is no module name: rename it to something like my_tool.rs.

// This has cargo look at the folder again when a file comes or goes; build.rs explains how.
const _: &[u8] = include_bytes!(env!("TOOLS_FOLDER"));
