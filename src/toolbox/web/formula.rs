//! Reading the elements of a formula: MathML, or the spans that KaTeX and MediaWiki draw one with.

use html5ever::LocalName;
use html5ever::tokenizer::Tag;

use super::math::{self, Part, Role};
use super::styles::{attribute, has_class};

/// What is nested deeper counts as part of the element at this depth.
const MAX_DEPTH: usize = 150;

#[derive(Default)]
pub(super) struct Formula {
    open: Vec<Element>,
}

struct Element {
    name: LocalName,
    role: Role,
    /// In KaTeX, the role of the stack of boxes that lies three levels inside this element.
    stack: Option<Role>,
    parts: Vec<Part>,
}

impl Formula {
    pub(super) fn starts_at(tag: &Tag) -> bool {
        &tag.name == "math" || has_class(tag, "sfrac") || has_class(tag, "katex-html")
    }

    pub(super) fn start(&mut self, tag: &Tag) {
        let outer = self.open.last().and_then(|parent| parent.stack);
        // Some of these class names have a prefix in newer versions of KaTeX.
        let classes = attribute(tag, "class")
            .unwrap_or_default()
            .split_ascii_whitespace();
        let is = |class| {
            classes
                .clone()
                .any(|it| it.trim_start_matches("katex-") == class)
        };
        let stack = match outer {
            _ if is("mfrac") => Some(Role::FractionFromBelow),
            _ if is("op-limits") => Some(Role::Limits),
            _ if is("msupsub") => Some(Role::Power),
            // Only a stack that reaches below the line has this class.
            Some(Role::Power) if is("vlist-t2") => Some(Role::IndexAndPower),
            _ => outer.filter(|_| is("vlist-t") || is("vlist-r")),
        };
        let role = match &*tag.name {
            _ if is("vlist") => outer.unwrap_or(Role::Stack),
            _ if is("frac-line") => Role::Divider,
            _ if is("mspace") => Role::Row,
            _ if is("mtable") => Role::Columns,
            _ if is("sfrac") || is("tion") => Role::FractionFromAbove,
            _ if is("sqrt") => Role::DrawnRoot,
            _ if is("overline") => Role::Overline,
            "mfrac" if has_no_bar(tag) => Role::Binomial,
            "mfrac" => Role::Fraction,
            "menclose" if attribute(tag, "notation") == Some("top") => Role::Overline,
            "mi" => Role::Name,
            "mn" | "mo" | "ms" | "mtext" => Role::Token,
            "msup" | "mover" => Role::BaseAndPower,
            "msub" | "munder" | "msubsup" | "munderover" | "mmultiscripts" => Role::BaseAndScripts,
            "mprescripts" => Role::Divider,
            "msqrt" => Role::SquareRoot,
            "mroot" => Role::Root,
            "mfenced" => {
                let fence = |side, usual| {
                    attribute(tag, side).map_or(usual, |it| it.chars().next().unwrap_or(' '))
                };
                Role::Fenced(fence("open", '('), fence("close", ')'))
            }
            "mtr" | "mlabeledtr" => Role::TableRow,
            "mtable" => Role::Table,
            "annotation" | "annotation-xml" | "mphantom" => Role::Unseen,
            "sup" => Role::Power,
            "sub" => Role::IndexAndPower,
            name if name.starts_with('m') => Role::Row,
            _ => Role::Drawn,
        };
        if self.open.len() < MAX_DEPTH {
            self.open.push(Element {
                name: tag.name.clone(),
                role,
                stack,
                parts: Vec::new(),
            });
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        let Some(Element { parts, role, .. }) = self.open.last_mut() else {
            return;
        };
        // KaTeX pads its boxes with zero-width spaces.
        let text = text.replace('\u{200b}', "");
        let is_token = matches!(role, Role::Name | Role::Token);
        match parts.last_mut() {
            Some(last) if is_token => last.text += &text,
            _ if is_token || !text.trim().is_empty() => parts.push(Part::plain(text)),
            _ => {}
        }
    }

    /// Closes the innermost `name` and all inside it. Gives the formula once that has ended.
    pub(super) fn end(&mut self, name: &LocalName) -> Option<String> {
        self.close_from(self.open.iter().rposition(|open| open.name == *name)?)
    }

    pub(super) fn close_from(&mut self, depth: usize) -> Option<String> {
        while self.open.len() > depth {
            let Element { role, parts, .. } = self.open.pop()?;
            let part = math::combine(role, parts);
            match self.open.last_mut() {
                Some(parent) => parent.parts.extend(part),
                None => return Some(part.map(Part::into_text).unwrap_or_default()),
            }
        }
        None
    }
}

fn has_no_bar(fraction: &Tag) -> bool {
    attribute(fraction, "linethickness")
        .is_some_and(|it| it.trim_end_matches(char::is_alphabetic).parse() == Ok(0.0))
}
