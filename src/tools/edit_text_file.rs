#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::workspace::{Edit, Workspace};

/// Replaces parts of a text file in the workspace, and gives a diff. Either all edits are made or
/// none.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The file, relative to the workspace root.
    #[garde(length(chars, min = 1))]
    path: String,
    /// The replacements.
    #[garde(length(min = 1, max = 1000))]
    edits: Vec<Replacement>,
    /// Only show the diff. Default: false.
    #[garde(skip)]
    dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Replacement {
    /// Text that occurs exactly once in the file, as read_text_file shows it.
    old_text: String,
    /// What takes its place.
    new_text: String,
}

struct EditTextFile;
register!(EditTextFile);

impl Tool for EditTextFile {
    type Input = Input;
    type Output = String;

    const TITLE: Option<&str> = Some("Edit a text file");
    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_writable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<String> {
        Workspace::run(ctx, move |workspace, stop| {
            let edits = input.edits.iter().map(|edit| Edit {
                old_text: &edit.old_text,
                new_text: &edit.new_text,
            });
            let dry_run = input.dry_run.unwrap_or(false);
            workspace.edit_text(&input.path, &edits.collect::<Vec<_>>(), dry_run, stop)
        })
        .await
    }
}
