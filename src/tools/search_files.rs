#![cfg(feature = "toolbox")]

use toolrack::page;
use toolrack::prelude::*;
use toolrack::workspace::{Match, Query, Workspace};

const PAGE_MATCHES: usize = 200;
const MAX_OFFSET: usize = 10_000;

/// Searches the workspace: with a pattern, for matching lines; without one, for files by name.
/// Gives at most 200 a call. Passes over what .gitignore names, links and credentials.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// A regular expression in ripgrep's syntax, matched within one line. Letter case counts unless
    /// it starts with `(?i)`.
    #[garde(length(chars, max = 2000))]
    pattern: Option<String>,
    /// The folder or file to search, relative to the workspace root. Default: the root.
    #[garde(skip)]
    path: Option<String>,
    /// Only files that match, such as `*.rs`, `*config*`, `src/**/*.{ts,tsx}` or `!*.lock`.
    #[garde(length(chars, max = 500))]
    glob: Option<String>,
    /// How many results to skip, to get a later page. Default: 0.
    #[garde(range(max = 10_000))]
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<Vec<Match>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<String>>,
    /// Whether there are more results than these.
    stopped_early: bool,
    /// How to get more, and what was not searched.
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
            let glob = input.glob.as_deref().filter(|glob| !glob.is_empty());
            let pattern = input
                .pattern
                .as_deref()
                .filter(|pattern| !pattern.is_empty());
            let query = match pattern {
                Some(pattern) => Query::new(pattern, glob)?,
                None => Query::files(glob.unwrap_or("*"))?,
            };
            // One more than a page shows whether there is another.
            let found = workspace.search(path, &query, offset + PAGE_MATCHES + 1, stop)?;
            let total = found.count();
            let (matches, files) = (
                page_of(found.matches, offset, stop.page_size()),
                page_of(found.files, offset, stop.page_size()),
            );
            let next = Some(offset + matches.len() + files.len()).filter(|&next| next < total);
            let idle_glob = glob.filter(|_| !found.saw_a_file);
            Ok(Output {
                matches: pattern.is_some().then_some(matches),
                files: pattern.is_none().then_some(files),
                stopped_early: next.is_some(),
                note: note(next, idle_glob, &found.unsearched),
            })
        })
        .await
    }
}

fn page_of<T: Serialize>(results: Vec<T>, offset: usize, size: page::Size) -> Vec<T> {
    size.items(results.into_iter().skip(offset).take(PAGE_MATCHES))
        .0
}

fn note(next: Option<usize>, idle_glob: Option<&str>, unsearched: &[String]) -> Option<String> {
    let mut sentences = Vec::new();
    if let Some(glob) = idle_glob {
        let advice = if glob.contains([',', '|', ';', ' ']) && !glob.contains('{') {
            "For one of several, use braces: *.{py,js}."
        } else {
            "A glob must match a file's whole name or path: *part*, or folder/**."
        };
        sentences.push(format!(
            "The glob matched no file. {advice} What .gitignore names is searched only when it is given as the path."
        ));
    }
    if let Some(next) = next {
        sentences.push(match next {
            ..=MAX_OFFSET => format!("Stopped early. For more, call again with offset={next}."),
            _ => "Stopped early. For more, narrow the pattern, path or glob.".into(),
        });
    }
    if let count @ 1.. = unsearched.len() {
        sentences.push(format!(
            "Not searched in full, being unreadable, over the size limit or on a line of many megabytes: {} ({count} in all).",
            unsearched[..count.min(5)].join(", ")
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
