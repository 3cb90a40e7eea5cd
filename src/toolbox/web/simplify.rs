//! Cutting a page down to what Markdown can express.
//!
//! An HTML parser takes quadratic time on deep or badly nested markup, and cannot be stopped. A
//! tokenizer has neither fault, so it goes first and hands the parser only tame markup.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use html5ever::LocalName;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};
use url::Url;

use super::outline::{CELL, Outline, simple_name};
use crate::page::split_chars;
use crate::{Error, Result, Stop};

const CHUNK_CHARS: usize = 8 * 1024;
/// Reached only by a tag with many thousands of attributes, each of which the tokenizer compares
/// with all the others.
const MAX_TIME: Duration = Duration::from_secs(10);

pub(super) struct Simple {
    pub(super) title: String,
    pub(super) html: String,
}

pub(super) fn simplify(html: &str, url: &Url, stop: &Stop) -> Result<Simple> {
    let reader = Reader {
        outline: Outline::default(),
        title: String::new(),
        hidden: None,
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
    let Reader { title, outline, .. } = tokenizer.sink.0.into_inner();
    Ok(Simple {
        title,
        html: outline.finish(),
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
    /// The element whose contents are being left out, and how many of its kind are open.
    hidden: Option<(LocalName, usize)>,
    base: Url,
    /// The bytes left for making links absolute, as a long base times many links is huge.
    link_budget: usize,
}

impl Reader {
    fn text(&mut self, text: &str) {
        match &self.hidden {
            None => self.outline.text(text),
            Some((name, _)) if name == "title" => self.title.push_str(text),
            Some(_) => {}
        }
    }

    fn start(&mut self, tag: &Tag) {
        if let Some((name, depth)) = &mut self.hidden {
            *depth += usize::from(*name == tag.name && !tag.self_closing);
            return;
        }
        match &*tag.name {
            "script" | "style" | "iframe" | "noembed" | "noframes" | "title" | "svg"
            | "template" => {
                self.hidden = (!tag.self_closing).then(|| (tag.name.clone(), 1));
            }
            "base" => {
                let base = attribute(tag, "href").and_then(|href| self.absolute(href));
                if let Some(base) = base.and_then(|base| base.parse().ok()) {
                    self.base = base;
                }
            }
            other => {
                if let Some(name) = simple_name(other) {
                    let attributes = self.attributes(name, tag);
                    let is_main = other == "main" || attribute(tag, "role") == Some("main");
                    self.outline.start(name, &attributes, is_main);
                }
            }
        }
    }

    fn end(&mut self, tag: &LocalName) {
        match &mut self.hidden {
            Some((name, 1)) if name == tag => self.hidden = None,
            Some((name, depth)) => *depth -= usize::from(name == tag),
            None => {
                if let Some(name) = simple_name(tag) {
                    self.outline.end(name);
                }
            }
        }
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

fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    let found = tag
        .attrs
        .iter()
        .find(|attribute| &*attribute.name.local == name);
    found.map(|attribute| &*attribute.value)
}
