//! Choosing tools by tag, path, method or name.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use super::heading::Heading;
use super::words;
use crate::extend::Pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Facet {
    Tag,
    Path,
    Method,
    Name,
}

const FACETS: [(&str, Facet); 4] = [
    ("tag", Facet::Tag),
    ("path", Facet::Path),
    ("method", Facet::Method),
    ("name", Facet::Name),
];

/// `tag:pets`, `path:/admin`, `method:delete` or `name:Get*`; a bare word is a name or a path.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Filter {
    facet: Facet,
    pattern: Pattern,
    /// What follows the facet, in lower case.
    wanted: String,
    written: String,
}

impl Filter {
    /// Whether the tool is one that this filter means.
    pub fn matches(&self, heading: &Heading) -> bool {
        match self.facet {
            Facet::Tag => heading.tags.iter().any(|tag| self.pattern.matches(tag)),
            Facet::Method => self.pattern.matches(&heading.method),
            Facet::Name => self.pattern.matches(&heading.name),
            Facet::Path => self.pattern.matches(&format!("{}/", heading.path)),
        }
    }

    /// Whether a list of filters includes the tool. Filters of one facet are alternatives, and every
    /// facet that is named must be met, so an empty list includes all.
    pub fn includes(filters: &[Self], heading: &Heading) -> bool {
        let is_met = |facet| {
            filters
                .iter()
                .any(|it| it.facet == facet && it.matches(heading))
        };
        filters.iter().all(|filter| is_met(filter.facet))
    }

    /// What this filter, which matches none of `headings`, may have been meant to say.
    pub fn suggestion<'a>(&self, headings: impl Iterator<Item = &'a Heading>) -> String {
        let known = headings.flat_map(|heading| match self.facet {
            Facet::Tag => heading.tags.iter().map(String::as_str).collect(),
            Facet::Path => vec![&*heading.path],
            Facet::Method => vec![heading.method.as_str()],
            Facet::Name => vec![&*heading.name],
        });
        words::suggestion(&self.wanted, known)
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let lower = written.trim().to_lowercase();
        let (facet, pattern) = match lower.split_once(':') {
            _ if lower.starts_with('/') => (Facet::Path, &*lower),
            None => (Facet::Name, &*lower),
            Some((word, pattern)) => match FACETS.iter().find(|(name, _)| *name == word.trim()) {
                Some((_, facet)) => (*facet, pattern.trim()),
                None => {
                    return Err(format!(
                        "`{written}` must start with tag:, path:, method: or name:"
                    ));
                }
            },
        };
        Ok(Self {
            facet,
            pattern: match facet {
                // A path stands for itself and everything below it.
                Facet::Path => Pattern::with_stars(&format!("{}/*", pattern.trim_end_matches('/'))),
                _ => Pattern::with_stars(pattern),
            },
            wanted: pattern.to_owned(),
            written: written.to_owned(),
        })
    }
}

impl TryFrom<String> for Filter {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
