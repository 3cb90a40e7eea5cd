//! What a page's attributes and style sheets say about how a piece of text appears.

use std::collections::HashSet;

use html5ever::tokenizer::Tag;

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

/// How the text of an inline element must be treated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
    /// Certainly not shown.
    Hidden,
    /// Hidden by a rule that a wider screen, a child element or an animation may undo.
    LikelyHidden,
    /// A second rendering of a formula that the page also has in a better form.
    Copy,
    /// Not part of the word or number next to it.
    Apart,
    /// With a bar above it, as the repeating digits of a decimal have.
    Overline,
    /// Styled as a `sup` or a `sub`.
    Script(&'static str),
}

/// The `.class` and `#id` selectors that the page's own style sheets hide.
#[derive(Default)]
pub(super) struct Styles(HashSet<String>);

impl Styles {
    pub(super) fn read(&mut self, sheet: &str) {
        for (before, body) in sheet.split('}').filter_map(|rule| rule.rsplit_once('{')) {
            if matches!(look_by_style(body), Some(Look::Hidden | Look::LikelyHidden)) {
                let selectors = before.rsplit(['{', '/', ';']).next().unwrap_or_default();
                let names = (selectors.split(',')).map(|it| {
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
    }

    pub(super) fn look_of(&self, tag: &Tag) -> Option<Look> {
        let by_style = attribute(tag, "style").and_then(look_by_style);
        let class = attribute(tag, "class").unwrap_or_default();
        let is_in_sheet = |mark: char, name: &str| {
            !self.0.is_empty() && self.0.contains(&format!("{mark}{name}"))
        };
        let is_hiding = |name: &str| HIDING_CLASSES.contains(&name) || is_in_sheet('.', name);
        let is_unspoken = attribute(tag, "aria-hidden") == Some("true");
        let has_display = attribute(tag, "style").is_some_and(|style| style.contains("display"));
        if (attribute(tag, "hidden").is_some() && !has_display) || by_style == Some(Look::Hidden) {
            return Some(Look::Hidden);
        }
        // MathJax marks its drawing like this when it adds MathML for screen readers.
        let is_mathjax = is_unspoken && (&tag.name == "nobr" || has_class(tag, "mjx-math"));
        if is_mathjax || has_class(tag, "katex-html") || has_class(tag, "MathJax_Preview") {
            return Some(Look::Copy);
        }
        if class.split_whitespace().any(is_hiding)
            || attribute(tag, "id").is_some_and(|id| is_in_sheet('#', id))
        {
            return Some(Look::LikelyHidden);
        }
        let is_apart = is_unspoken
            || OFF_SCREEN.iter().any(|part| class.contains(part))
            || matches!(&*tag.name, "button" | "label" | "noscript" | "rt");
        by_style.or(is_apart.then_some(Look::Apart))
    }
}

fn look_by_style(declarations: &str) -> Option<Look> {
    let declarations = declarations.to_ascii_lowercase();
    // The last declaration of a property is the one that counts.
    let value = |property: &str| {
        let mut pairs = declarations.rsplit(';').filter_map(|it| it.split_once(':'));
        let found = pairs.find(|(name, _)| name.trim() == property);
        found.map_or("", |(_, value)| {
            value.trim_end().trim_end_matches("!important").trim()
        })
    };
    let is_zero = |property| {
        value(property)
            .trim_end_matches(|c: char| c.is_alphabetic() || c == '%')
            .parse()
            == Ok(0.0)
    };
    Some(match (value("display"), value("vertical-align")) {
        ("none", _) => Look::Hidden,
        _ if matches!(value("visibility"), "hidden" | "collapse") => Look::Hidden,
        _ if is_zero("opacity") || is_zero("font-size") => Look::LikelyHidden,
        (_, "super") => Look::Script("sup"),
        (_, "sub") => Look::Script("sub"),
        _ if value("text-decoration").contains("overline") => Look::Overline,
        ("block" | "flex" | "grid" | "table-cell", _) => Look::Apart,
        _ if matches!(value("position"), "absolute" | "fixed") => Look::Apart,
        _ => return None,
    })
}

pub(super) fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    let found = tag
        .attrs
        .iter()
        .find(|attribute| &*attribute.name.local == name);
    found.map(|attribute| &*attribute.value)
}

pub(super) fn has_class(tag: &Tag, name: &str) -> bool {
    attribute(tag, "class").is_some_and(|class| class.split_ascii_whitespace().any(|it| it == name))
}
