#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::{Entry, Workspace};

/// Lists a folder in the workspace, sorted by name, with each entry's kind and size. A long listing
/// comes in pages. Credentials are left out.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The folder, relative to the workspace root. Default: the root.
    #[garde(skip)]
    path: Option<String>,
    /// How many entries to skip, to get a later page. Default: 0.
    #[garde(skip)]
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    entries: Vec<Entry>,
    /// How to get the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

struct ListDirectory;
register!(ListDirectory);

impl Tool for ListDirectory {
    type Input = Input;
    type Output = Output;

    const TITLE: Option<&str> = Some("List a folder");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_readable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<Output> {
        let (path, offset) = (input.path.unwrap_or_default(), input.offset.unwrap_or(0));
        Workspace::run(ctx, move |workspace, stop| {
            let (entries, more) = stop.page_size().items(workspace.list(path, offset, stop)?);
            let next = offset + entries.len();
            let note = more.then(|| format!("For more entries, call again with offset={next}."));
            Ok(Output { entries, note })
        })
        .await
    }
}
