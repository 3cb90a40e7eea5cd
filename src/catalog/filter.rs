//! Choosing tools by name: `MCP_TOOLS` and `MCP_EXCLUDE_TOOLS`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::StartError;
use crate::handler::{Entry, Kind};

/// A pattern that matches a whole text, in any letter case.
#[derive(Debug, Clone)]
pub struct Pattern(glob::Pattern);

impl Pattern {
    /// A glob, with `*`, `?` and `[abc]`.
    fn glob(text: &str) -> Result<Self, glob::PatternError> {
        let mut letters: Vec<_> = text.to_lowercase().chars().collect();
        // In a glob `**` stands for folders, which a name does not have.
        letters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        glob::Pattern::new(&String::from_iter(letters)).map(Self)
    }

    /// A pattern in which `*` stands for any text, and every other character for itself.
    pub fn with_stars(text: &str) -> Self {
        let pieces: Vec<_> = text.split('*').map(glob::Pattern::escape).collect();
        Self::glob(&pieces.join("*")).expect("all but the stars is escaped")
    }

    /// Whether `text` fits the pattern.
    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(&text.to_lowercase())
    }
}

pub(crate) struct ToolFilter {
    only: Vec<Rule>,
    except: Vec<Rule>,
}

struct Rule {
    setting: &'static str,
    written: String,
    pattern: Pattern,
    has_matched: AtomicBool,
}

impl ToolFilter {
    pub(crate) fn new(only: &[String], except: &[String]) -> Result<Self, StartError> {
        Ok(Self {
            only: compile("MCP_TOOLS", only)?,
            except: compile("MCP_EXCLUDE_TOOLS", except)?,
        })
    }

    pub(super) fn admits_entry(&self, entry: &Entry) -> bool {
        entry.kind != Kind::Tool || self.admits(&entry.name, entry.is_gateway)
    }

    /// A gateway is admitted even if `MCP_TOOLS` does not name it.
    pub(super) fn admits(&self, name: &str, is_gateway: bool) -> bool {
        let any_matches = |rules: &[Rule]| {
            let mut has_match = false;
            for rule in rules.iter().filter(|rule| rule.pattern.matches(name)) {
                rule.has_matched.store(true, Relaxed);
                has_match = true;
            }
            has_match
        };
        let (is_chosen, is_excluded) = (any_matches(&self.only), any_matches(&self.except));
        (is_chosen || is_gateway || self.only.is_empty()) && !is_excluded
    }

    /// Warns of patterns that match no tool, since a misspelt exclusion would leave the tool
    /// enabled.
    pub(crate) fn warn_of_unmatched(&self) {
        for rule in self.only.iter().chain(&self.except) {
            if !rule.has_matched.load(Relaxed) {
                tracing::warn!("{}: `{}` matches no tool", rule.setting, rule.written);
            }
        }
    }
}

fn compile(setting: &'static str, globs: &[String]) -> Result<Vec<Rule>, StartError> {
    let rule = |written: &str| match Pattern::glob(written) {
        Ok(pattern) => Ok(Rule {
            setting,
            written: written.to_owned(),
            pattern,
            has_matched: false.into(),
        }),
        Err(error) => Err(StartError::new(format!(
            "{setting}: `{written}` is not a glob: {}",
            error.msg
        ))),
    };
    let globs = globs.iter().map(|glob| glob.trim());
    globs.filter(|glob| !glob.is_empty()).map(rule).collect()
}
