#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::Workspace;

/// Moves or renames a file or folder in the workspace. Makes missing folders, and never replaces
/// anything.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// What to move, relative to the workspace root.
    #[garde(length(chars, min = 1))]
    from: String,
    /// Its whole new path.
    #[garde(length(chars, min = 1))]
    to: String,
}

struct MoveFile;
register!(MoveFile);

impl Tool for MoveFile {
    type Input = Input;
    type Output = String;

    const TITLE: Option<&str> = Some("Move or rename a file");
    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_writable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<String> {
        Workspace::run(ctx, move |workspace, stop| {
            let moved = workspace.rename(&input.from, &input.to, stop)?;
            Ok(format!("Moved to {moved}."))
        })
        .await
    }
}
