#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::Workspace;

/// Deletes one file or empty folder in the workspace, for good.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// What to delete, relative to the workspace root.
    #[garde(length(chars, min = 1))]
    path: String,
}

struct DeleteFile;
register!(DeleteFile);

impl Tool for DeleteFile {
    type Input = Input;
    type Output = String;

    const TITLE: Option<&str> = Some("Delete a file");
    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE.idempotent(true);

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_writable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<String> {
        Workspace::run(ctx, move |workspace, stop| {
            Ok(format!("Deleted {}.", workspace.delete(&input.path, stop)?))
        })
        .await
    }
}
