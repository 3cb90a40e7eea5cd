//! `MCP_TOOLS` and `MCP_EXCLUDE_TOOLS`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use globset::{GlobBuilder, GlobMatcher};

use crate::tool::error::{Error, Result};
use crate::tool::{Entry, Kind};

pub(crate) struct ToolFilter {
    only: Vec<Pattern>,
    except: Vec<Pattern>,
}

struct Pattern {
    setting: &'static str,
    glob: GlobMatcher,
    has_matched: AtomicBool,
}

impl ToolFilter {
    pub(crate) fn new(only: &[String], except: &[String]) -> Result<Self> {
        Ok(Self {
            only: compile("MCP_TOOLS", only)?,
            except: compile("MCP_EXCLUDE_TOOLS", except)?,
        })
    }

    pub(crate) fn admits(&self, name: &str) -> bool {
        self.judge(name, false)
    }

    pub(super) fn admits_entry(&self, entry: &Entry) -> bool {
        entry.kind != Kind::Tool || self.judge(&entry.name, entry.is_gateway)
    }

    fn judge(&self, name: &str, is_implied: bool) -> bool {
        let matches = |patterns: &[Pattern]| {
            let matching = patterns
                .iter()
                .filter(|pattern| pattern.glob.is_match(name));
            matching
                .map(|pattern| pattern.has_matched.store(true, Relaxed))
                .count()
                > 0
        };
        let (is_chosen, is_excluded) = (matches(&self.only), matches(&self.except));
        (is_chosen || is_implied || self.only.is_empty()) && !is_excluded
    }

    /// A misspelt exclusion would leave a tool on, so it must not pass in silence.
    pub(crate) fn warn_of_unmatched(&self) {
        for pattern in self
            .only
            .iter()
            .chain(&self.except)
            .filter(|it| !it.has_matched.load(Relaxed))
        {
            tracing::warn!(
                "{}: `{}` matches no tool",
                pattern.setting,
                pattern.glob.glob()
            );
        }
    }
}

fn compile(setting: &'static str, globs: &[String]) -> Result<Vec<Pattern>> {
    (globs
        .iter()
        .map(|glob| glob.trim())
        .filter(|glob| !glob.is_empty()))
    .map(
        |glob| match GlobBuilder::new(glob).case_insensitive(true).build() {
            Ok(glob) => Ok(Pattern {
                setting,
                glob: glob.compile_matcher(),
                has_matched: false.into(),
            }),
            Err(error) => Err(Error::refuse(format!("{setting}: {error}"))),
        },
    )
    .collect()
}
