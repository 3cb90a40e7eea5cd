#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::Workspace;

/// Reads a text file of any size in the workspace, or shows a PNG, JPEG, GIF or WebP image. Long text
/// comes in pages, each ending with a note on how to get the next.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The file, relative to the workspace root.
    #[garde(length(chars, min = 1))]
    path: String,
    /// The first line to return, counted from 1. Default: 1.
    #[garde(skip)]
    offset: Option<usize>,
    /// The most lines to return. Default: as many as fit a page.
    #[garde(range(min = 1))]
    limit: Option<usize>,
    /// The character to start at, in a line that is longer than a page. Default: 1.
    #[garde(skip)]
    column: Option<usize>,
}

struct ReadTextFile;
register!(ReadTextFile);

impl Tool for ReadTextFile {
    type Input = Input;
    type Output = Reply;

    const TITLE: Option<&str> = Some("Read a text file");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_readable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<Reply> {
        let (offset, column) = (input.offset.unwrap_or(1), input.column.unwrap_or(1));
        let limit = input.limit.unwrap_or(usize::MAX);
        Workspace::run(ctx, move |workspace, stop| {
            workspace.read_page(&input.path, offset, column, limit, stop)
        })
        .await
    }
}
