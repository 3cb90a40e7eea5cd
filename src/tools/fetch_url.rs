#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::toolbox::web;

/// Fetches a public web page or text file, and gives its title, final URL, HTTP status and text.
/// HTML comes back as Markdown; scripts are not run. Long text comes in pages,
/// each ending with a note on how to get the next.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// An http:// or https:// URL on the public internet. By default the fetch may take 10 seconds
    /// and the body may be 2 MiB.
    #[garde(length(chars, min = 1))]
    url: String,
    /// How many characters to skip, to get a later page. Default: 0.
    #[garde(skip)]
    offset: Option<usize>,
    /// Return HTML as it was sent instead of as Markdown. Default: false.
    #[garde(skip)]
    raw: Option<bool>,
}

struct FetchUrl;
register!(FetchUrl);

impl Tool for FetchUrl {
    type Input = Input;
    type Output = String;

    const TITLE: Option<&str> = Some("Fetch a URL");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY.open_world(true);

    async fn call(input: Input, ctx: &Context) -> Result<String> {
        let (raw, offset) = (input.raw.unwrap_or(false), input.offset.unwrap_or(0));
        web::read(&input.url, raw, offset, ctx).await
    }
}
