use toolrack::page;
use toolrack::prelude::*;
use toolrack::workspace::Workspace;

/// Reads a text file in the workspace. A long file comes in pages of about 25000 characters, each
/// ending with a note on how to get the next. Files over the size limit (1 MiB by default), binary
/// files and credentials are refused.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The file: relative to the workspace root, or absolute and inside it.
    #[garde(length(chars, min = 1))]
    path: String,
    /// The number of the first line to return, counted from 1. Default: 1.
    #[garde(skip)]
    offset: Option<usize>,
    /// The most lines to return, at least 1. Default: as many as fit a page.
    #[garde(range(min = 1))]
    limit: Option<usize>,
    /// The character of the first line to start at, counted from 1. Default: 1. Needed only to go
    /// on with a line that is longer than a page.
    #[garde(skip)]
    column: Option<usize>,
}

struct ReadTextFile;
register!(ReadTextFile);

impl Tool for ReadTextFile {
    type Input = Input;
    type Output = String;

    const TITLE: Option<&str> = Some("Read a text file");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_readable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<String> {
        let workspace = ctx.state::<Workspace>()?.clone();
        ctx.blocking(move |_| {
            page::lines(
                &workspace.read_text(&input.path)?,
                input.offset.unwrap_or(1),
                input.column.unwrap_or(1),
                input.limit.unwrap_or(usize::MAX),
            )
        })
        .await
    }
}
