//! A server for a team: each person's agent acts with that person's rights.
//!
//! ```text
//! MCP_OAUTH_ISSUER=https://id.example.com MCP_PUBLIC_URL=https://mcp.example.com/mcp \
//!     cargo run --example team
//! ```
//!
//! `nginx.conf` and `Dockerfile` beside this file go with `docs/deploying.md`.

mod drills;
mod expenses;

use toolrack::prelude::*;

// As in the `toolrack` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Says who the server takes the caller for.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

#[derive(Serialize, JsonSchema)]
struct Identity {
    subject: Option<String>,
    email: Option<String>,
}

struct Whoami;
register!(Whoami);

impl Tool for Whoami {
    type Input = Input;
    type Output = Identity;
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(_: Input, context: &Context) -> Result<Identity> {
        let caller = context.caller();
        let email = caller.claims().and_then(|it| it.get("email")?.as_str());
        Ok(Identity {
            subject: caller.subject().map(str::to_owned),
            email: email.map(str::to_owned),
        })
    }
}

fn main() -> std::process::ExitCode {
    toolrack::Server::builder().name("team", "1.0.0").run()
}
