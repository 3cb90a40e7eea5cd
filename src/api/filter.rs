//! Choosing operations by tag, path, method or name.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use super::operation::Heading;
use super::words;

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
pub(super) struct Filter {
    facet: Facet,
    /// In lower case; `*` stands for any text.
    pattern: String,
    written: String,
}

impl Filter {
    pub fn matches(&self, heading: &Heading) -> bool {
        let fits = |pattern: &str, text: &str| wildcard(pattern, &text.to_lowercase());
        match self.facet {
            Facet::Tag => heading.tags.iter().any(|tag| fits(&self.pattern, tag)),
            Facet::Method => fits(&self.pattern, heading.method.as_str()),
            Facet::Name => fits(&self.pattern, &heading.name),
            // A path stands for itself and everything below it.
            Facet::Path => fits(
                &format!("{}/*", self.pattern.trim_end_matches('/')),
                &format!("{}/", heading.path),
            ),
        }
    }

    /// What this filter, which matches none of `headings`, may have been meant to say.
    pub fn suggestion<'a>(&self, headings: impl Iterator<Item = &'a Heading>) -> String {
        let known = headings.flat_map(|heading| match self.facet {
            Facet::Tag => heading.tags.iter().map(String::as_str).collect(),
            Facet::Path => vec![&*heading.path],
            Facet::Method => vec![heading.method.as_str()],
            Facet::Name => vec![&*heading.name],
        });
        words::suggestion(&self.pattern, known)
    }
}

/// Filters of one facet are alternatives, and every facet that is named must be met.
pub(super) fn admits(include: &[Filter], heading: &Heading) -> bool {
    include.iter().all(|filter| {
        include
            .iter()
            .any(|other| other.facet == filter.facet && other.matches(heading))
    })
}

fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.rsplit_once('*') else {
        return pattern == text;
    };
    let mut pieces = head.split('*');
    let middle = text
        .strip_suffix(tail)
        .and_then(|text| text.strip_prefix(pieces.next()?));
    middle
        .and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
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
            pattern: pattern.to_owned(),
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
