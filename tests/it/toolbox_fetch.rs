//! `fetch_url`, against loopback servers that each test starts.

use std::io::Write;
use std::time::Duration;

use base64::prelude::*;
use serde_json::json;

use crate::toolbox_site::{HTML, Site, body, send};
use crate::toolbox_support::utf16;

#[tokio::test]
async fn html_comes_back_as_markdown_with_its_title_final_url_and_status() {
    const PAGE: &str = "<!doctype html><title> Tea &amp;\n cake </title><style>p{}</style>
        <script>if (a<b) write('<p>no')</script><svg><title>icon</title></svg>
        <H1>Menu</H1><p>See <a href=../prices?a=1&amp;b=2>our <b>prices</b></a>
        <img src='data:image/png;base64,AAAA'><p><s>9</s> 10<sup>6</sup>
        <ul><li>tea<ul><li>green</ul><li>cake</ul>
        <pre><code class=language-rust>if a &lt; b {\n    go()\n}</code></pre>
        <table><caption>Cups</caption><tr><th><th colspan=2>Size
        <tr><th rowspan=2>Tea<td>a|b<td>2<tr><td>3<td>4</table>";
    let site = Site::start(|path, stream| match path {
        "/old" => send(stream, "302 Found", "Location: shop/new", b""),
        _ => send(stream, "404 Not Found", HTML, PAGE.as_bytes()),
    });
    let (toolbox, address) = (site.toolbox(&[]), site.address());
    let expected = format!(
        "Title: Tea & cake\nURL: http://{address}/shop/new\nStatus: 404\n\n# Menu\n\n\
         See [our **prices**](http://{address}/prices?a=1&b=2)\n\n~~9~~ 10^6\n\n\
         - tea\n  - green\n- cake\n\n```rust\nif a < b {{\n    go()\n}}\n```\n\n\
         Cups\n\n|  | Size | |\n| --- | --- | --- |\n| Tea | a\\|b | 2 |\n| | 3 | 4 |"
    );
    assert_eq!(toolbox.text("fetch_url", site.at("old")).await, expected);
    let raw = json!({ "url": site.at("new")["url"], "raw": true });
    assert_eq!(body(&toolbox, raw).await, PAGE);
}

#[tokio::test]
async fn the_main_content_comes_before_the_menus() {
    let page = "<div><nav><a href=#top>menu</a></nav><main><div>story</div></main>footer</div>";
    let site = Site::of_pages(vec![(HTML, page.into())]);
    assert_eq!(
        body(&site.toolbox(&[]), site.at(0)).await,
        "story\n\n* * *\n\nmenu\n\nfooter"
    );
}

#[tokio::test]
async fn a_charset_is_taken_from_a_bom_the_header_or_the_page() {
    let latin1 = |start: &str| [start.as_bytes(), b"caf\xe9"].concat();
    let pages = vec![
        (
            "Content-Type: text/plain; charset=\"ISO-8859-1\"",
            latin1(""),
        ),
        (
            "Content-Type: TEXT/HTML; charset=latin1",
            latin1("<meta charset=utf-8>"),
        ),
        (
            HTML,
            latin1("<!-- <meta charset=koi8-r> --><META CHARSET='windows-1252'>"),
        ),
        (
            HTML,
            latin1("<meta http-equiv=content-type content='text/html; charset=latin1'>"),
        ),
        (
            "Content-Type: text/html; charset=latin1",
            utf16("<p>café", u16::to_le_bytes),
        ),
        ("Server: untyped", "<html>café".into()),
    ];
    let (count, site) = (pages.len(), Site::of_pages(pages));
    let toolbox = site.toolbox(&[]);
    for page in 0..count {
        assert_eq!(body(&toolbox, site.at(page)).await, "café", "page {page}");
    }
}

#[tokio::test]
async fn compressed_bodies_are_read_and_measured_after_decompression() {
    // Each is a paragraph and 9,000 spaces.
    let pages = [
        (
            "Content-Encoding: gzip",
            "H4sIAAAAAAAAA+3BMQ0AIAwAMCs4wMAyNeyHEB7UI4S2MXOvU3VrRJ/ZAAAAAAAAAADgAw8n+DliNyMAAA==",
        ),
        (
            "Content-Encoding: deflate",
            "eJztwTENACAMADArOMDAMjXshxAe1COEtjFzr1N1a0Sf2QAAAAAAAAAA4AMPq+5qpg==",
        ),
        (
            "Content-Encoding: br",
            "GzYj+B0Hbsxl/t1oah6fMjgFMldkeqnJKI8lAshAFPsHJnG4BgA=",
        ),
    ];
    let site = Site::of_pages(
        pages
            .map(|(header, body)| (header, BASE64_STANDARD.decode(body).unwrap()))
            .into(),
    );
    let (roomy, tight) = (
        site.toolbox(&[]),
        site.toolbox(&[("MCP_MAX_RESPONSE_BYTES", "9000")]),
    );
    for page in 0..pages.len() {
        assert_eq!(body(&roomy, site.at(page)).await.trim(), "<p>squeezed</p>");
        tight
            .refuses("fetch_url", site.at(page), "limit of 9000 bytes")
            .await;
    }
}

#[tokio::test]
async fn a_long_text_comes_in_pages_that_join_up() {
    let text = "日本語の行\n".repeat(6_000) + &"🦀".repeat(30_000);
    let site = Site::of_pages(vec![("Content-Type: text/plain", text.clone().into())]);
    let pages = site.toolbox(&[]).pages("fetch_url", site.at(0)).await;
    let bodies: Vec<_> = pages
        .iter()
        .map(|page| page.split_once("\n\n").unwrap().1)
        .collect();
    assert!(bodies.len() == 3 && bodies.concat() == text);
}

#[tokio::test]
async fn a_server_that_is_not_allowed_sees_no_request_directly_or_by_redirect() {
    let second = Site::of_pages(Vec::new());
    let port = second.port;
    let first = Site::start(move |host, stream| {
        send(
            stream,
            "307 Moved",
            &format!("Location: http:/{host}:{port}/0"),
            b"",
        )
    });
    let toolbox = first.toolbox(&[]);
    for host in [
        "127.0.0.1",
        "localhost",
        "LOCALHOST.",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        let direct = json!({ "url": format!("http://{host}:{port}/0") });
        toolbox
            .refuses("fetch_url", direct, "loopback address")
            .await;
        toolbox
            .refuses("fetch_url", first.at(host), "loopback address")
            .await;
    }
    assert_eq!((first.requests().len(), second.requests().len()), (6, 0));
}

#[tokio::test]
async fn only_the_proxy_that_was_named_on_purpose_is_used() {
    let site = Site::of_pages(vec![(HTML, "direct".into())]);
    let proxy = Site::start(|_, stream| send(stream, "200 OK", HTML, b"proxied"));
    let url = format!("http://{}", proxy.address());
    let ambient = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, url.as_str()));
    let (ambient, named) = (
        site.toolbox(&ambient),
        site.toolbox(&[("MCP_FETCH_PROXY", &url)]),
    );
    assert_eq!(body(&ambient, site.at(0)).await, "direct");
    assert_eq!(body(&named, site.at(0)).await, "proxied");
    for toolbox in [ambient, named] {
        for host in ["localhost", "127.0.0.1"] {
            let forbidden = json!({ "url": format!("http://{host}:{}/", proxy.port) });
            toolbox
                .refuses("fetch_url", forbidden, "loopback address")
                .await;
        }
    }
    assert_eq!(
        proxy.requests(),
        [format!("GET http://{}/0 HTTP/1.1", site.address())]
    );
}

#[tokio::test]
async fn each_unusable_response_ends_in_a_clear_error() {
    // 128 MiB of one letter.
    const BOMB: &str = "z///fwAkwuKxQHLv//n//w+ABEAcFoDu/T////8BkACIwwLQvf/n//8/ABIAcVgAuvf//P//B0ACIA4LQPf+n////wBIAMRhAeje//P//x8ACYA4LADd+//8//8HIAEQhwWge/8P";
    let site = Site::start(|path, stream| match path {
        "/endless" => {
            send(stream, "200 OK", HTML, b"")?;
            loop {
                stream.write_all(&[b'x'; 8192])?;
            }
        }
        "/bomb" => send(
            stream,
            "200 OK",
            "Content-Encoding: br",
            &BASE64_STANDARD.decode(BOMB).unwrap(),
        ),
        "/cut" => send(stream, "200 OK", "Content-Length: 99", b"short"),
        "/zstd" => send(stream, "200 OK", "Content-Encoding: zstd", b"(/"),
        "/image" => send(stream, "200 OK", "Content-Type: image/png", b"\x89PNG\0"),
        "/scheme" => send(stream, "302 Found", "Location: data:,text", b""),
        _ => send(stream, "302 Found", "Location: /loop", b""),
    });
    let toolbox = site.toolbox(&[]);
    for (path, expected) in [
        ("endless", "MCP_MAX_RESPONSE_BYTES"),
        ("bomb", "MCP_MAX_RESPONSE_BYTES"),
        ("cut", "Could not fetch"),
        ("zstd", "compressed as"),
        ("image", "image/png"),
        ("scheme", "Only http"),
        ("loop", "10 redirects"),
    ] {
        toolbox.refuses("fetch_url", site.at(path), expected).await;
    }
    toolbox
        .refuses("fetch_url", json!({ "url": "no url" }), "is not a URL")
        .await;
}

#[tokio::test]
async fn the_time_limit_covers_a_slow_drip_and_a_chain_of_slow_redirects() {
    let site = Site::start(|path, stream| {
        let pause = || std::thread::sleep(Duration::from_millis(100));
        if path == "/hop" {
            pause();
            return send(stream, "302 Found", "Location: /hop", b"");
        }
        send(stream, "200 OK", HTML, b"")?;
        loop {
            stream.write_all(b"x")?;
            pause();
        }
    });
    let toolbox = site.toolbox(&[("MCP_FETCH_TIMEOUT_MS", "500")]);
    for path in ["hop", "drip"] {
        toolbox
            .refuses("fetch_url", site.at(path), "within 500 ms")
            .await;
    }
}

#[tokio::test]
async fn deep_or_tangled_html_keeps_its_text() {
    let openers = [
        "<div>",
        "<ul><li>",
        "<blockquote>",
        "<table><tr><td>",
        "<span><div></span>",
        "<p><b id=1></p>",
    ];
    let pages = openers.map(|opener| (HTML, (opener.repeat(20_000) + "the end").into()));
    let site = Site::of_pages(pages.into());
    let toolbox = site.toolbox(&[]);
    for (page, opener) in openers.iter().enumerate() {
        let text = body(&toolbox, site.at(page)).await;
        assert!(
            text.contains("the end") && text.len() < 1_000,
            "{opener}: {text:.200}"
        );
    }
}
