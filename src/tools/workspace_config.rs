#![cfg(feature = "toolbox")]

use toolrack::Catalog;
use toolrack::net::Fetcher;
use toolrack::prelude::*;
use toolrack::workspace::Workspace;

const READING: &[&str] = &["list_directory", "read_text_file", "search_files"];
const WRITING: &[&str] = &[
    "write_text_file",
    "edit_text_file",
    "move_file",
    "delete_file",
];

/// The folder that the file tools work in, their limits, and whether writing is on.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

#[derive(Serialize, JsonSchema)]
struct Output {
    /// Null when no file tool is served.
    root: Option<String>,
    allow_write: bool,
    max_file_bytes: u64,
    max_write_bytes: u64,
    fetch_timeout_ms: u64,
    max_response_bytes: u64,
    page_chars: usize,
}

struct WorkspaceConfig;
register!(resource WorkspaceConfig);

impl Resource for WorkspaceConfig {
    type Input = Input;
    type Output = Output;

    const URI: &str = "workspace://config";

    async fn read(_: Input, ctx: &Context) -> Result<Output> {
        let (workspace, fetcher) = (ctx.state::<Workspace>()?, ctx.state::<Fetcher>()?);
        let catalog = ctx.state::<Catalog>()?;
        let may_use = |tools: &[&str]| tools.iter().any(|tool| catalog.allows(tool, ctx.caller()));
        let root = workspace
            .root()
            .ok()
            .filter(|_| may_use(READING) || may_use(WRITING));
        Ok(Output {
            root: root.map(|root| root.display().to_string()),
            allow_write: may_use(WRITING),
            max_file_bytes: workspace.max_file_bytes(),
            max_write_bytes: workspace.max_whole_bytes(),
            fetch_timeout_ms: fetcher.timeout().as_millis().try_into()?,
            max_response_bytes: fetcher.max_response_bytes(),
            page_chars: ctx.page_size().0,
        })
    }
}
