#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::{Workspace, Written};

/// Creates a text file in the workspace, with any missing folders, or replaces all the text of one,
/// keeping its encoding and line ends. To change part of a file, use edit_text_file.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The file, relative to the workspace root.
    #[garde(length(chars, min = 1))]
    path: String,
    /// The file's whole new text.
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
        Workspace::run(ctx, move |workspace, stop| {
            workspace.write_text(&input.path, &input.content, stop)
        })
        .await
    }
}
