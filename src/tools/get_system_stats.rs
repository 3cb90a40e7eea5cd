#![cfg(feature = "toolbox")]

use std::path::Path;

use toolrack::prelude::*;
use toolrack::toolbox::system::{self, Stats};
use toolrack::workspace::Workspace;

/// Gives the CPU use, load, memory, disk space and uptime of the server's machine, and the limits
/// of its container if it has any.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

struct GetSystemStats;
register!(GetSystemStats);

impl Tool for GetSystemStats {
    type Input = Input;
    type Output = Stats;

    const TITLE: Option<&str> = Some("Get system figures");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(_: Input, ctx: &Context) -> Result<Stats> {
        let workspace = ctx.state::<Workspace>()?.clone();
        ctx.blocking(move |_| system::measure(workspace.root().unwrap_or(Path::new("."))))
            .await
    }
}
