//! A page's request, in a `meta` element, that the browser go on to another.

use html5ever::tokenizer::Tag;
use url::{Position, Url};

use super::styles::attribute;

/// A page that waits longer is meant to be read, as one that ends a login after a while is.
const MAX_FOLLOWED_SECONDS: u32 = 10;

pub(super) struct Refresh {
    pub(super) target: Url,
    /// False if the page has something to say first, or the refresh is for browsers with no scripts,
    /// which mostly leads to a page that asks for them.
    pub(super) is_redirect: bool,
}

impl Refresh {
    pub(super) fn of(meta: &Tag, base: &Url, is_in_noscript: bool) -> Option<Self> {
        attribute(meta, "http-equiv").filter(|it| it.trim().eq_ignore_ascii_case("refresh"))?;
        let (delay, rest) = attribute(meta, "content")?
            .trim()
            .split_once([';', ',', ' '])?;
        let seconds: u32 = delay.split('.').next()?.parse().ok()?;
        let rest = rest.trim_start_matches([';', ',', ' ']);
        let link = match rest.split_once('=') {
            Some((name, link)) if name.trim().eq_ignore_ascii_case("url") => link,
            _ => rest,
        };
        let target = base.join(link.trim().trim_matches(['"', '\''])).ok()?;
        matches!(target.scheme(), "http" | "https").then_some(Self {
            target,
            is_redirect: seconds <= MAX_FOLLOWED_SECONDS && !is_in_noscript,
        })
    }

    pub(super) fn leaves(&self, page: &Url) -> bool {
        self.target[..Position::AfterQuery] != page[..Position::AfterQuery]
    }
}
