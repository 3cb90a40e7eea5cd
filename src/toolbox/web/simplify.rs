//! Cutting a page down to what Markdown can express.
//!
//! An HTML parser takes quadratic time on deep or badly nested markup, and cannot be stopped. A
//! tokenizer has neither fault, so it runs first and gives the parser only shallow, well-nested
//! markup.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use html5ever::LocalName;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};
use url::Url;

use super::formula::Formula;
use super::markdown::squeeze;
use super::outline::{CELL, Outline, is_inline, simple_name};
use super::refresh::Refresh;
use super::spans::Spans;
use super::styles::{Styles, attribute, has_class};
use crate::page::split_chars;
use crate::{Error, Result, Stop};

const CHUNK_CHARS: usize = 8 * 1024;
/// Reached only by a tag with many thousands of attributes, each of which the tokenizer compares
/// with all the others.
const MAX_TIME: Duration = Duration::from_secs(10);

/// Elements with no end tag, and those that hold blocks. A page may hide its body until it has loaded.
const HOLD_NO_SPAN: [&str; 17] = [
    "area", "body", "br", "col", "embed", "head", "html", "img", "link", "meta", "param", "source",
    "tbody", "tfoot", "thead", "track", "wbr",
];

pub(super) struct Simple {
    pub(super) title: String,
    pub(super) html: String,
    pub(super) refresh: Option<Refresh>,
    pub(super) has_dropped_text: bool,
}

pub(super) fn simplify(html: &str, url: &Url, stop: &Stop) -> Result<Simple> {
    let reader = Reader {
        outline: Outline::default(),
        title: String::new(),
        aside: None,
        formula: None,
        follows_formula: false,
        spans: Spans::default(),
        styles: Styles::default(),
        refresh: None,
        is_in_noscript: false,
        base: url.clone(),
        link_budget: html.len() * 4 + 64 * 1024,
    };
    let tokenizer = Tokenizer::new(Sink(RefCell::new(reader)), TokenizerOpts::default());
    let (queue, started) = (BufferQueue::default(), Instant::now());
    let mut rest = html;
    while !rest.is_empty() {
        stop.check()?;
        if started.elapsed() > MAX_TIME {
            return Err(Error::refuse(
                "The page is too tangled to convert. Call again with raw=true.",
            ));
        }
        let chunk;
        (chunk, rest) = split_chars(rest, CHUNK_CHARS);
        queue.push_back(chunk.into());
        let _ = tokenizer.feed(&queue);
    }
    tokenizer.end();
    let mut reader = tokenizer.sink.0.into_inner();
    reader.end(&"title".into());
    reader.aside = None;
    reader.end_inline();
    Ok(Simple {
        title: reader.title,
        html: reader.outline.finish(),
        refresh: reader.refresh,
        has_dropped_text: reader.spans.has_dropped_text,
    })
}

struct Sink(RefCell<Reader>);

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut reader = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(text) => reader.text(&text),
            Token::TagToken(tag) if tag.kind == TagKind::EndTag => reader.end(&tag.name),
            Token::TagToken(tag) => {
                reader.start(&tag);
                if let Some(kind) = raw_kind(&tag) {
                    return TokenSinkResult::RawData(kind);
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

/// For an element whose contents are not markup.
fn raw_kind(tag: &Tag) -> Option<RawKind> {
    match &*tag.name {
        _ if tag.self_closing => None,
        "script" => Some(RawKind::ScriptData),
        "style" | "iframe" | "noembed" | "noframes" => Some(RawKind::Rawtext),
        "title" | "textarea" => Some(RawKind::Rcdata),
        _ => None,
    }
}

struct Reader {
    outline: Outline,
    title: String,
    aside: Option<Aside>,
    formula: Option<Formula>,
    /// Whether MathML has just ended, so that a rendering or source text that follows belongs to
    /// the same formula.
    follows_formula: bool,
    spans: Spans,
    styles: Styles,
    refresh: Option<Refresh>,
    is_in_noscript: bool,
    base: Url,
    /// The bytes left for making links absolute, as a long base times many links is huge.
    link_budget: usize,
}

/// An element whose contents are not the page's text.
struct Aside {
    name: LocalName,
    /// How many elements of its name are open.
    depth: usize,
    /// Its text, if there is a use for that.
    kept: Option<String>,
}

impl Reader {
    fn text(&mut self, text: &str) {
        if let Some(Aside { kept, .. }) = &mut self.aside {
            kept.iter_mut().for_each(|kept| kept.push_str(text));
        } else if let Some(formula) = &mut self.formula {
            formula.text(text);
        } else if self.spans.admit(text, &mut self.outline) {
            self.follows_formula &= text.trim().is_empty();
            self.outline.text(text);
        }
    }

    fn verbatim(&mut self, text: &str) {
        if self.spans.admit(text, &mut self.outline) {
            self.outline.verbatim(text);
        }
    }

    /// As in browsers, a block element ends an `svg`, whose end tag may be missing.
    fn leave_drawing_at(&mut self, tag: &str) {
        self.aside
            .take_if(|aside| &aside.name == "svg" && is_block(tag));
    }

    fn start(&mut self, tag: &Tag) {
        self.leave_drawing_at(&tag.name);
        if let Some(aside) = &mut self.aside {
            aside.depth += usize::from(aside.name == tag.name && !tag.self_closing);
            return;
        }
        let kind = attribute(tag, "type")
            .unwrap_or_default()
            .to_ascii_lowercase();
        match &*tag.name {
            "template" if attribute(tag, "shadowrootmode").is_some() => {}
            name @ ("script" | "style" | "iframe" | "noembed" | "noframes" | "title" | "svg"
            | "template") => {
                let has_use = matches!(name, "style" | "title") || kind.starts_with("math/tex");
                self.aside = (!tag.self_closing).then(|| Aside {
                    name: tag.name.clone(),
                    depth: 1,
                    kept: has_use.then(String::new),
                });
            }
            name if self.is_in_formula(tag) && !is_block(name) => {
                self.formula.get_or_insert_default().start(tag);
                if tag.self_closing || HOLD_NO_SPAN.contains(&name) {
                    self.end(&tag.name);
                }
            }
            "base" => {
                let base = attribute(tag, "href").and_then(|href| self.absolute(href));
                if let Some(base) = base.and_then(|base| base.parse().ok()) {
                    self.base = base;
                }
            }
            "meta" if self.refresh.is_none() => {
                self.refresh = Refresh::of(tag, &self.base, self.is_in_noscript)
            }
            "input" => match (&*kind, attribute(tag, "checked").is_some()) {
                ("checkbox", is_checked) => self.verbatim(if is_checked { "[x] " } else { "[ ] " }),
                ("radio", is_checked) => self.verbatim(if is_checked { "(x) " } else { "( ) " }),
                _ => {}
            },
            _ => self.start_element(tag),
        }
    }

    /// KaTeX draws a formula right after its MathML, unless it has been told to leave that out.
    fn is_in_formula(&self, tag: &Tag) -> bool {
        let is_copy = self.follows_formula && has_class(tag, "katex-html");
        self.formula.is_some() || (Formula::starts_at(tag) && !is_copy)
    }

    fn start_element(&mut self, tag: &Tag) {
        self.is_in_noscript |= &tag.name == "noscript";
        if is_block(&tag.name) {
            self.end_inline();
            self.follows_formula = false;
        }
        if let Some(name) = simple_name(&tag.name) {
            let attributes = self.attributes(name, tag);
            let is_main = &tag.name == "main" || attribute(tag, "role") == Some("main");
            self.outline.start(
                name,
                &attributes,
                is_main && attribute(tag, "hidden").is_none(),
            );
        }
        if !is_block(&tag.name) && !tag.self_closing && !HOLD_NO_SPAN.contains(&&*tag.name) {
            self.spans
                .start(&tag.name, self.styles.look_of(tag), &mut self.outline);
        }
        match attribute(tag, "aria-checked") {
            Some("true") => self.verbatim("[x] "),
            Some("false") => self.verbatim("[ ] "),
            _ => {}
        }
    }

    fn end(&mut self, tag: &LocalName) {
        self.leave_drawing_at(tag);
        if let Some(aside) = &mut self.aside {
            aside.depth -= usize::from(aside.name == *tag);
            if let Some(Aside {
                kept: Some(text), ..
            }) = self.aside.take_if(|aside| aside.depth == 0)
            {
                match &**tag {
                    "title" => self.title += &text,
                    "style" => self.styles.read(&text),
                    _ if std::mem::take(&mut self.follows_formula) => {}
                    _ => self.verbatim(&format!("${}$", squeeze(&text))),
                }
            }
            return;
        }
        if is_block(tag) {
            self.end_inline();
        } else if let Some(formula) = &mut self.formula {
            if let Some(text) = formula.end(tag) {
                self.formula = None;
                self.follows_formula = tag == "math";
                self.verbatim(&text);
            }
            return;
        }
        self.is_in_noscript &= tag != "noscript";
        if !HOLD_NO_SPAN.contains(&&**tag) {
            self.spans.end(tag, &mut self.outline);
        }
        if let Some(name) = simple_name(tag) {
            self.outline.end(name);
        }
    }

    fn end_inline(&mut self) {
        if let Some(text) = self.formula.take().and_then(|mut it| it.close_from(0)) {
            self.verbatim(&text);
        }
        self.spans.close_from(0, &mut self.outline);
    }

    fn attributes(&mut self, name: &str, tag: &Tag) -> Vec<(&'static str, String)> {
        let wanted: &[&str] = match name {
            "a" => &["href"],
            "img" => &["src", "alt"],
            "ol" => &["start"],
            "pre" | "code" => &["class"],
            CELL => &["colspan", "rowspan"],
            _ => &[],
        };
        let kept = wanted.iter().filter_map(|&name| {
            let value = attribute(tag, name)?;
            let value = match name {
                "href" | "src" => self.absolute(value)?,
                "start" => value.trim().parse::<u32>().ok()?.to_string(),
                _ => value.to_owned(),
            };
            Some((name, value))
        });
        kept.collect()
    }

    /// A link that a model can fetch as it stands; `None` for scripts, inline data and places in
    /// the page itself.
    fn absolute(&mut self, link: &str) -> Option<String> {
        let Some(left) = self.link_budget.checked_sub(self.base.as_str().len()) else {
            return Some(link.to_owned());
        };
        self.link_budget = left;
        let url = self.base.join(link).ok()?;
        let is_useless = link.starts_with('#') || matches!(url.scheme(), "javascript" | "data");
        (!is_useless).then(|| url.into())
    }
}

fn is_block(tag: &str) -> bool {
    simple_name(tag).is_some_and(|name| !is_inline(name) && !matches!(name, "br" | "img"))
}
