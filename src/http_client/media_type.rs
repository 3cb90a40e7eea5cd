//! Reading a `Content-Type` header.

use encoding_rs::Encoding;

/// A `Content-Type` header. Servers add spaces and stray semicolons that a strict parser refuses.
pub(crate) struct MediaType {
    /// Such as `text/html`, in lower case.
    pub essence: String,
    pub charset: Option<&'static Encoding>,
}

impl MediaType {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        let mut parts = header.split([';', ',']);
        let essence = parts.next()?.trim().to_ascii_lowercase();
        let charset = parts
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .and_then(|(_, label)| Encoding::for_label(label.trim_matches([' ', '"']).as_bytes()));
        essence.contains('/').then_some(Self { essence, charset })
    }
}
