use toolrack::prelude::*;
use toolrack::{About, Catalog};

/// This server's name, version, MCP revisions, uptime and number of tools.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

#[derive(Serialize, JsonSchema)]
struct Output {
    name: String,
    version: String,
    revisions: Vec<&'static str>,
    uptime_seconds: u64,
    tool_count: usize,
}

struct ServerInfo;
register!(resource ServerInfo);

impl Resource for ServerInfo {
    type Input = Input;
    type Output = Output;

    const URI: &str = "server://info";
    const MIME_TYPE: Option<&str> = Some("application/json");

    async fn read(_: Input, context: &Context) -> Result<Output> {
        let about = context.state::<About>()?;
        Ok(Output {
            name: about.name.clone(),
            version: about.version.clone(),
            revisions: about.revisions.clone(),
            uptime_seconds: about.uptime().as_secs(),
            tool_count: context.state::<Catalog>()?.tool_count(context.caller()),
        })
    }
}
