use toolrack::net::Fetcher;
use toolrack::page::PAGE_CHARS;
use toolrack::prelude::*;
use toolrack::workspace::Workspace;

/// The folder that the file tools work in, their limits, and whether writing is on.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

#[derive(Serialize, JsonSchema)]
struct Output {
    /// Null when the file tools are off.
    root: Option<String>,
    allow_write: bool,
    max_file_bytes: u64,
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
        Ok(Output {
            root: workspace.root().ok().map(|root| root.display().to_string()),
            allow_write: workspace.check_writable().is_ok(),
            max_file_bytes: workspace.max_file_bytes(),
            fetch_timeout_ms: fetcher.timeout().as_millis().try_into()?,
            max_response_bytes: fetcher.max_response_bytes(),
            page_chars: PAGE_CHARS,
        })
    }
}
