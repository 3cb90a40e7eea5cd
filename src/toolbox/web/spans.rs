//! Inline elements that are hidden or set apart, whose text must not run into the text around them.

use html5ever::LocalName;

use super::outline::Outline;
use super::styles::Look;

const MAX_OPEN: usize = 16;

#[derive(Default)]
pub(super) struct Spans {
    open: Vec<Span>,
    pub(super) has_dropped_text: bool,
}

struct Span {
    name: LocalName,
    /// How many elements of its name are open inside it, itself included.
    depth: usize,
    /// How many elements of any name are open inside it, itself included.
    any_depth: usize,
    look: Look,
    /// Icons and anchors are often empty, and leave no mark.
    has_text: bool,
}

impl Spans {
    pub(super) fn start(&mut self, name: &LocalName, look: Option<Look>, outline: &mut Outline) {
        for span in &mut self.open {
            span.depth += usize::from(span.name == *name);
            span.any_depth += 1;
        }
        if let Some(look) = look.filter(|_| self.open.len() < MAX_OPEN) {
            if let Look::Script(script) = look {
                outline.start(script, &[], false);
            }
            self.open.push(Span {
                name: name.clone(),
                depth: 1,
                any_depth: 1,
                look,
                has_text: false,
            });
        }
    }

    pub(super) fn end(&mut self, name: &LocalName, outline: &mut Outline) {
        for span in &mut self.open {
            span.depth -= usize::from(span.name == *name);
            span.any_depth -= 1;
        }
        if let Some(ended) = self
            .open
            .iter()
            .position(|span| span.depth == 0 || span.any_depth == 0)
        {
            self.close_from(ended, outline);
        }
    }

    /// An end tag may be missing, and must not hide the rest of the page, so a block ends them all.
    pub(super) fn close_from(&mut self, first: usize, outline: &mut Outline) {
        for span in self.open.drain(first..).rev() {
            match span.look {
                Look::Script(script) => outline.end(script),
                Look::LikelyHidden if span.has_text => outline.text(") "),
                Look::Overline if span.has_text => outline.text(")"),
                Look::Apart if span.has_text => outline.text(" "),
                _ => {}
            }
        }
    }

    /// Call this before writing `text`. False if it is to be left out.
    pub(super) fn admit(&mut self, text: &str, outline: &mut Outline) -> bool {
        let is_blank = self.open.is_empty() || text.trim().is_empty();
        if let Some(span) = self
            .open
            .iter()
            .find(|it| matches!(it.look, Look::Hidden | Look::Copy))
        {
            self.has_dropped_text |= span.look == Look::Hidden && !is_blank;
            return false;
        }
        for span in self
            .open
            .iter_mut()
            .filter(|span| !is_blank && !span.has_text)
        {
            span.has_text = true;
            match span.look {
                Look::LikelyHidden => outline.text(" (hidden: "),
                Look::Overline => outline.text("overline("),
                Look::Apart => outline.text(" "),
                _ => {}
            }
        }
        true
    }
}
