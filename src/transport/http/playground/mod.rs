//! The page that a browser gets at `/`. Its files are served as they are written.

use actix_web::HttpResponse;
use actix_web::http::header;

/// The page may run only our scripts, connect only to this server, and never turn a string into
/// HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src 'self' data:; media-src data:; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! embed {
    ($($file:literal: $media_type:expr,)*) => {
        [$((concat!("/playground/", $file), $media_type, include_str!($file)),)*]
    };
}

const PAGE: (&str, &str, &str) = ("/", HTML, include_str!("index.html"));
const FILES: &[(&str, &str, &str)] = &embed! {
    "icon.svg": "image/svg+xml",
    "layout.css": CSS,
    "controls.css": CSS,
    "app.js": SCRIPT,
    "dom.js": SCRIPT,
    "editor.js": SCRIPT,
    "fields.js": SCRIPT,
    "json.js": SCRIPT,
    "menu.js": SCRIPT,
    "result.js": SCRIPT,
    "server.js": SCRIPT,
};

/// The page or one of its files. None of them says anything about this server's tools, so they
/// need no token.
pub(crate) fn asset(path: &str) -> Option<HttpResponse> {
    let (_, media_type, body) = [PAGE].iter().chain(FILES).find(|file| file.0 == path)?;
    let response = HttpResponse::Ok()
        .content_type(*media_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::X_FRAME_OPTIONS, "DENY"))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .insert_header((header::CACHE_CONTROL, "no-store"))
        // `/` also serves the tool list to clients that ask for JSON.
        .insert_header((header::VARY, "Accept"))
        .body(*body);
    Some(response)
}
