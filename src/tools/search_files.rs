use toolrack::page;
use toolrack::prelude::*;
use toolrack::workspace::{Match, Query, Workspace};

const PAGE_MATCHES: usize = 200;
const MAX_OFFSET: usize = 10_000;

/// Searches the contents of files in the workspace with a regular expression, and gives each
/// matching line with its path and line number, at most 200 a call. Passes over what .gitignore
/// names, binary files, links and credentials.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// A regular expression in ripgrep's syntax, matched within one line; at most 2000 characters.
    /// Letter case counts unless it starts with `(?i)`.
    #[garde(length(chars, min = 1, max = 2000))]
    pattern: String,
    /// The folder or file to search: relative to the workspace root, or absolute and inside it.
    /// Default: the root.
    #[garde(skip)]
    path: Option<String>,
    /// Search only files that match, such as `*.rs`, `src/**/*.{ts,tsx}` or `!*.lock`; at most 500
    /// characters. Default: all files.
    #[garde(length(chars, max = 500))]
    glob: Option<String>,
    /// How many matches to skip, to get a later page; at most 10000. Default: 0.
    #[garde(range(max = 10_000))]
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    matches: Vec<Match>,
    /// Whether there are more matches than these.
    stopped_early: bool,
    /// How to get more matches, and what could not be searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

struct SearchFiles;
register!(SearchFiles);

impl Tool for SearchFiles {
    type Input = Input;
    type Output = Output;

    const TITLE: Option<&str> = Some("Search files");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    fn available(state: &State) -> Result<()> {
        state.get::<Workspace>()?.check_readable()
    }

    async fn call(input: Input, ctx: &Context) -> Result<Output> {
        let workspace = ctx.state::<Workspace>()?.clone();
        let (path, offset) = (input.path.unwrap_or_default(), input.offset.unwrap_or(0));
        ctx.compute(move |stop| {
            let query = Query::new(&input.pattern, input.glob.as_deref())?;
            // One more than a page shows whether there is another.
            let found = workspace.search(path, &query, offset + PAGE_MATCHES + 1, stop)?;
            let total = found.matches.len();
            let (matches, _) =
                page::items(found.matches.into_iter().skip(offset).take(PAGE_MATCHES));
            let next = Some(offset + matches.len()).filter(|&next| next < total);
            Ok(Output {
                matches,
                stopped_early: next.is_some(),
                note: note(next, &found.unsearched),
            })
        })
        .await
    }
}

fn note(next: Option<usize>, unsearched: &[String]) -> Option<String> {
    let mut sentences = Vec::new();
    if let Some(next) = next {
        sentences.push(match next {
            ..=MAX_OFFSET => format!("Stopped early. For more, call again with offset={next}."),
            _ => "Stopped early. For more, narrow the pattern, path or glob.".into(),
        });
    }
    if let count @ 1.. = unsearched.len() {
        sentences.push(format!(
            "Not searched, being unreadable or over the size limit: {} ({count} in all).",
            unsearched[..count.min(5)].join(", ")
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
