//! Redirects that a page asks for with `<meta http-equiv="refresh">`.

use html5ever::tokenizer::Tag;
use url::{Position, Url};

use super::styles::attribute;

/// A page with a longer delay is meant to be read, such as one that logs the user out after a
/// while.
const MAX_FOLLOWED_SECONDS: u32 = 10;

pub(super) struct Refresh {
    pub(super) target: Url,
    /// False if the delay is long enough to read the page, or if the refresh is in `noscript`,
    /// which mostly leads to a page that asks for JavaScript.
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
