use toolrack::prelude::*;
use toolrack::workspace::{Workspace, Written};

/// Creates a text file in the workspace, or replaces the whole of an existing one. Missing folders
/// are created. If the write fails, the old file stays as it was.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The file: relative to the workspace root, or absolute and inside it.
    #[garde(length(chars, min = 1))]
    path: String,
    /// The file's whole new text, written as given in UTF-8. The size limit is 1 MiB by default.
    #[garde(skip)]
    content: String,
}

struct WriteTextFile;
register!(WriteTextFile);

impl Tool for WriteTextFile {
    type Input = Input;
    type Output = Written;

    const TITLE: Option<&str> = Some("Write a text file");
    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE.idempotent(true);

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_writable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<Written> {
        let workspace = ctx.state::<Workspace>()?.clone();
        ctx.blocking(move |stop| workspace.write_text(&input.path, &input.content, stop))
            .await
    }
}
