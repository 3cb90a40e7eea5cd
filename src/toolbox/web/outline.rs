//! Writing HTML that is well nested and shallow, whatever order tags arrive in.

use std::fmt::Write;
use std::ops::Range;

use super::math::grouped;

const MAX_DEPTH: usize = 120;
/// Each level of quote or list lengthens every line inside it.
const MAX_INDENTS: usize = 10;
const MAX_SCRIPTS: usize = 4;

/// Tables get tag names that the HTML parser has no rules for, so that it does not move their
/// contents.
pub(super) const TABLE: &str = "x-table";
pub(super) const ROW: &str = "x-row";
pub(super) const CELL: &str = "x-cell";
pub(super) const DENOMINATOR: &str = "x-denominator";
/// Its `text` attribute goes into the Markdown with no backslashes added.
pub(super) const VERBATIM: &str = "x-verbatim";

struct Open {
    /// What an end tag must be called to close it.
    name: &'static str,
    /// What it was written as, if at all.
    written: Option<&'static str>,
    /// Where it starts in the output, if it holds the page's main content.
    main_from: Option<usize>,
}

#[derive(Default)]
pub(super) struct Outline {
    html: String,
    open: Vec<Open>,
    main: Option<Range<usize>>,
    last_char: char,
    /// After a power or a formula, where a digit or a letter could seem to be part of it.
    is_at_edge: bool,
}

/// The name under which an element matters to Markdown.
pub(super) fn simple_name(tag: &str) -> Option<&'static str> {
    const KEPT: [&str; 19] = [
        "a",
        "blockquote",
        "br",
        "code",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "hr",
        "img",
        "li",
        "ol",
        "p",
        "pre",
        "sub",
        "sup",
        "ul",
    ];
    Some(match tag {
        "b" | "strong" => "strong",
        "i" | "em" => "em",
        "del" | "s" | "strike" => "del",
        "kbd" | "samp" | "tt" => "code",
        "menu" => "ul",
        "table" => TABLE,
        "tr" => ROW,
        "td" | "th" => CELL,
        "dd" | "dt" => "dd",
        "option" => "p",
        "address" | "article" | "aside" | "caption" | "center" | "details" | "dialog" | "div"
        | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "header" | "legend"
        | "main" | "nav" | "section" | "summary" => "div",
        "dl" => "dl",
        _ => return KEPT.into_iter().find(|kept| *kept == tag),
    })
}

pub(super) fn is_inline(name: &str) -> bool {
    matches!(name, "a" | "code" | "del" | "em" | "strong" | "sub" | "sup")
}

fn is_heading(name: &str) -> bool {
    matches!(name.as_bytes(), [b'h', b'1'..=b'6'])
}

impl Outline {
    /// The main content comes first, so that a long page does not open with pages of menus.
    pub(super) fn finish(self) -> String {
        let Self { html, main, .. } = self;
        let Some(main) = main else { return html };
        let (before, after) = (&html[..main.start], &html[main.end..]);
        format!("{}<hr>{before}{after}", &html[main])
    }

    pub(super) fn start(
        &mut self,
        name: &'static str,
        attributes: &[(&str, String)],
        is_main: bool,
    ) {
        if !is_inline(name) || matches!(name, "sub" | "sup") {
            self.last_char = ' ';
        }
        if matches!(name, "br" | "hr" | "img") {
            return self.write_start(name, attributes);
        }
        // The end tags that HTML lets authors leave out.
        match name {
            "a" => self.close(name, &[]),
            "li" => self.close(name, &["ul", "ol"]),
            "dd" => self.close(name, &["dl"]),
            ROW | CELL => {
                self.close(CELL, &[TABLE]);
                self.close(name, &[TABLE]);
            }
            _ if !is_inline(name) => self.close("p", &[CELL]),
            _ => {}
        }
        if self.open.len() >= MAX_DEPTH {
            return self.text(if is_inline(name) { "" } else { " " });
        }
        let written = match name {
            "p" | "dd" | "dl" => Some("div"),
            "blockquote" | "li" if self.count(&["blockquote", "li"]) >= MAX_INDENTS => Some("div"),
            "sub" if self.make_fraction() => Some(DENOMINATOR),
            // A power of a power is not the same as one power.
            "sub" | "sup" if self.count(&["sub", "sup"]) < MAX_SCRIPTS => Some(name),
            _ if (is_inline(name) || name == "pre") && self.count(&[name]) > 0 => None,
            _ => Some(name),
        };
        let main_from = (is_main && !is_inline(name)).then_some(self.html.len());
        if let Some(written) = written {
            self.write_start(written, attributes);
        }
        self.open.push(Open {
            name,
            written,
            main_from,
        });
    }

    pub(super) fn end(&mut self, name: &str) {
        let depth = self.open.len();
        self.close(name, &[TABLE]);
        // Browsers break the line at these even if they close nothing.
        if self.open.len() == depth && matches!(name, "br" | "p") {
            self.text(" ");
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        let is_at_edge = std::mem::take(&mut self.is_at_edge);
        self.separate(text, is_at_edge);
        self.escape(text);
    }

    pub(super) fn verbatim(&mut self, text: &str) {
        self.separate(text, true);
        self.write_start(VERBATIM, &[("text", text.to_owned())]);
        let _ = write!(self.html, "</{VERBATIM}>");
        self.is_at_edge = true;
    }

    /// At an edge, keeps a digit from following a digit or a letter, and a letter from following a letter.
    fn separate(&mut self, text: &str, is_at_edge: bool) {
        let would_join = |first: char| match self.last_char {
            last if last.is_alphabetic() => first.is_alphanumeric(),
            last => last.is_numeric() && first.is_numeric(),
        };
        if is_at_edge && text.starts_with(would_join) {
            self.html.push(' ');
        }
        self.last_char = text.chars().next_back().unwrap_or(self.last_char);
    }

    /// A `sup`, a slash and a `sub` are the usual way to write a fraction. If the first two have just
    /// been written, makes them plain.
    fn make_fraction(&mut self) -> bool {
        let above = (self.html.strip_suffix(['/', '⁄', '∕']))
            .and_then(|html| html.strip_suffix("</sup>"))
            .and_then(|html| {
                html.rfind('<')
                    .and_then(|at| Some((at, html[at..].strip_prefix("<sup>")?)))
            });
        // After a letter, as in m²/day, the `sup` is a power.
        let above = above.filter(|(start, _)| !self.html[..*start].ends_with(char::is_alphabetic));
        let Some((start, above)) = above else {
            return false;
        };
        let gap = if self.html[..start].ends_with([' ', '(']) {
            ""
        } else {
            " "
        };
        let fraction = format!("{gap}{}/", grouped(above));
        self.html.replace_range(start.., &fraction);
        true
    }

    fn escape(&mut self, text: &str) {
        for character in text.chars() {
            match character {
                '&' => self.html.push_str("&amp;"),
                '<' => self.html.push_str("&lt;"),
                '"' => self.html.push_str("&quot;"),
                other => self.html.push(other),
            }
        }
    }

    /// Closes the innermost `name` and all inside it, unless one of `walls` comes first.
    fn close(&mut self, name: &str, walls: &[&str]) {
        let is_it = |open: &Open| open.name == name || (is_heading(name) && is_heading(open.name));
        let found = self
            .open
            .iter()
            .rposition(|open| is_it(open) || walls.contains(&open.name));
        if let Some(index) = found.filter(|&index| is_it(&self.open[index])) {
            for open in self.open.drain(index..).rev() {
                if let Some(written) = open.written {
                    let _ = write!(self.html, "</{written}>");
                }
                self.is_at_edge |= matches!(open.name, "sub" | "sup");
                if let Some(start) = open.main_from {
                    self.main.get_or_insert(start..self.html.len());
                }
            }
        }
    }

    fn count(&self, names: &[&str]) -> usize {
        self.open
            .iter()
            .filter(|open| names.contains(&open.name))
            .count()
    }

    fn write_start(&mut self, name: &str, attributes: &[(&str, String)]) {
        let _ = write!(self.html, "<{name}");
        for (name, value) in attributes {
            let _ = write!(self.html, " {name}=\"");
            self.escape(value);
            self.html.push('"');
        }
        self.html.push('>');
    }
}
