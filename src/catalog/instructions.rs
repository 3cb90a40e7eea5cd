//! Telling the model what a server is for. Some clients hide its tools until the model searches.

use super::{Catalog, List};
use crate::handler::Caller;

/// The tools' names end after about this many characters.
const NAMES_CHARS: usize = 400;
/// Up to this many tools each get the start of their description too.
const FEW_TOOLS: usize = 5;

/// What the sources of tools add to a server's `instructions`.
#[derive(Debug, Clone, Default)]
pub struct Introduction {
    /// Takes the place of everything else, unless `MCP_INSTRUCTIONS` is set.
    pub replacement: Option<String>,
    /// Lines of text, each with the scopes that a caller needs to be shown it.
    pub lines: Vec<(String, Vec<String>)>,
    /// The tools that those lines speak for, sorted. The others are named.
    pub covered: Vec<String>,
}

impl Catalog {
    /// Sets what the sources of tools add to the server's `instructions`.
    pub fn introduce(&self, introduction: Introduction) {
        self.0.introduction.store(introduction.into());
    }

    /// `own` is the text that the program gave.
    pub(crate) fn instructions(&self, server: &str, own: Option<&str>, caller: &Caller) -> String {
        let introduction = self.0.introduction.load();
        if let Some(text) = introduction.replacement.as_deref().or(own) {
            return text.to_owned();
        }
        let shown = introduction
            .lines
            .iter()
            .filter(|(_, scopes)| caller.has_scopes(scopes));
        let mut lines: Vec<_> = shown.map(|(line, _)| line.clone()).collect();
        let snapshot = self.snapshot();
        let others: Vec<_> = (snapshot.listed(List::Tools, caller))
            .filter(|tool| introduction.covered.binary_search(&tool.name).is_err())
            .collect();
        let (mut names, mut chars) = (Vec::new(), 0);
        for tool in &others {
            if chars > NAMES_CHARS {
                names.push(format!("and {} more", others.len() - names.len()));
                break;
            }
            let sentence = tool
                .description
                .lines()
                .next()
                .and_then(|line| line.split(". ").next());
            let name = match sentence.filter(|_| others.len() <= FEW_TOOLS) {
                Some(sentence) => {
                    format!("{} ({:.100})", tool.name, sentence.trim_end_matches('.'))
                }
                None => tool.name.clone(),
            };
            chars += name.len();
            names.push(name);
        }
        if !names.is_empty() {
            let also = if lines.is_empty() { "" } else { " also" };
            lines.push(format!(
                "{server}{also} has these tools: {}.",
                names.join(", ")
            ));
        }
        lines.join("\n")
    }
}
