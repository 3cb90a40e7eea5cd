//! What a page's attributes and style sheets say about how a piece of text appears.

use std::collections::HashSet;
use std::sync::LazyLock;

use html5ever::tokenizer::Tag;
use regex::Regex;

/// Class names that the common frameworks give to text that is not shown.
const HIDING_CLASSES: [&str; 7] = [
    "hidden",
    "hide",
    "d-none",
    "is-hidden",
    "invisible",
    "sortkey",
    "sort-key",
];
/// Parts of the class names for text that only screen readers get.
const OFF_SCREEN: [&str; 6] = [
    "sr-only",
    "hidden",
    "offscreen",
    "off-screen",
    "screen-reader",
    "assistive",
];

static HIDES: LazyLock<Regex> = LazyLock::new(|| {
    let hiding = r"display\s*:\s*none|visibility\s*:\s*(hidden|collapse)|(opacity|font-size)\s*:\s*0(\.0+)?(px|pt|r?em|%)?";
    Regex::new(&format!(r"(?i-u)(^|[;\s])({hiding})\s*(;|!|$)")).expect("the pattern is valid")
});

/// How the text of an inline element must be treated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
    /// Certainly not shown.
    Hidden,
    /// Hidden by a rule that may not hold on every screen.
    LikelyHidden,
    /// A second drawing of a formula that the page also has as MathML.
    Copy,
    /// Not part of the word or number next to it.
    Apart,
    /// Styled as a `sup` or a `sub`.
    Script(&'static str),
}

/// The `.class` and `#id` selectors that the page's own style sheets hide.
#[derive(Default)]
pub(super) struct Styles(HashSet<String>);

impl Styles {
    pub(super) fn read(&mut self, sheet: &str) {
        for rule in sheet.split('}') {
            let Some((before, _)) = rule
                .rsplit_once('{')
                .filter(|(_, body)| HIDES.is_match(body))
            else {
                continue;
            };
            let selectors = before
                .rsplit(['{', '/', ';'])
                .next()
                .unwrap_or_default()
                .split(',');
            let names = selectors.map(|it| {
                it.trim()
                    .trim_start_matches(|c: char| c.is_ascii_alphabetic())
            });
            self.0.extend(
                names
                    .filter(|it| it.starts_with(['.', '#']))
                    .map(str::to_owned),
            );
        }
    }

    pub(super) fn look_of(&self, tag: &Tag) -> Option<Look> {
        let style = attribute(tag, "style").unwrap_or_default();
        let class = attribute(tag, "class").unwrap_or_default();
        let is_in_sheet = |mark: char, name: &str| {
            !self.0.is_empty() && self.0.contains(&format!("{mark}{name}"))
        };
        let is_hiding = |name: &str| HIDING_CLASSES.contains(&name) || is_in_sheet('.', name);
        let alignment = style
            .split_once("vertical-align:")
            .map_or("", |(_, rest)| rest.trim_start());
        Some(
            if attribute(tag, "hidden").is_some() || (!style.is_empty() && HIDES.is_match(style)) {
                Look::Hidden
            } else if class == "katex-html" {
                Look::Copy
            } else if class.split_whitespace().any(is_hiding)
                || attribute(tag, "id").is_some_and(|id| is_in_sheet('#', id))
            {
                Look::LikelyHidden
            } else if alignment.starts_with("super") {
                Look::Script("sup")
            } else if alignment.starts_with("sub") {
                Look::Script("sub")
            } else if attribute(tag, "aria-hidden") == Some("true")
                || OFF_SCREEN.iter().any(|part| class.contains(part))
                || style.contains("absolute")
                || matches!(&*tag.name, "button" | "label" | "noscript" | "rt")
            {
                Look::Apart
            } else {
                return None;
            },
        )
    }
}

pub(super) fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    let found = tag
        .attrs
        .iter()
        .find(|attribute| &*attribute.name.local == name);
    found.map(|attribute| &*attribute.value)
}
