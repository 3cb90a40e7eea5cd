//! Pages whose meaning a careless conversion would change.

use serde_json::json;

use crate::toolbox_site::{HTML, Site, body, send};

async fn assert_read_as(cases: &[(&str, &str)]) {
    let site = Site::of_pages(
        cases
            .iter()
            .map(|(html, _)| (HTML, (*html).into()))
            .collect(),
    );
    let (toolbox, mut wrong) = (site.toolbox(&[]), Vec::new());
    for (index, (html, expected)) in cases.iter().enumerate() {
        let text = body(&toolbox, site.at(index)).await;
        wrong.extend((text != *expected).then_some((html, text)));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// A formula as KaTeX draws it with no MathML: `around` a stack of `boxes`, the lowest first.
fn katex(around: &str, class: &str, depth: &str, boxes: &[&str]) -> String {
    let boxes: String = boxes
        .iter()
        .map(|text| format!("<span><span class=pstrut></span><span>{text}</span></span>"))
        .collect();
    let stack = format!(
        "<span class={class}><span class='vlist-t {depth}'><span class=vlist-r><span class=vlist>{boxes}</span>\
         <span class=vlist-s>&#x200b;</span></span><span class=vlist-r><span class=vlist><span></span></span></span></span></span>"
    );
    format!(
        "<span class=katex-html aria-hidden=true>{}</span>",
        around.replace("{}", &stack)
    )
}

#[tokio::test]
async fn fractions_powers_and_indices_keep_their_meaning() {
    assert_read_as(&[
        ("Add 1<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cups", "Add 1 1/2 cups"),
        ("<math><msup><mn>10</mn><mrow><mo>-</mo><mn>3</mn></mrow></msup></math>5", "10^-3 5"),
        ("<math> <mfrac> <mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow> <mrow><mn>2</mn><mi>c</mi></mrow> </mfrac> <mi>x</mi> </math>", "((a+b)/(2c))x"),
        ("<math><mfrac><mn>1</mn><mrow><mi>a</mi><mi>b</mi></mrow></mfrac></math>", "1/(ab)"),
        ("<math><msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><msqrt><mn>2</mn></msqrt><mroot><mn>8</mn><mn>3</mn></mroot></math>", "x_i^2 sqrt(2)root(8, 3)"),
        ("<math><mfrac linethickness=0px><mn>5</mn><mn>2</mn></mfrac></math>", "5 choose 2"),
        ("<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd></mtr></mtable></math>", "[1, 2; 3, 4]"),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", "_6^14 C"),
        ("<span class=katex><math><semantics><msup><mn>2</mn><mn>8</mn></msup><annotation>2^8</annotation></semantics></math><span class=katex-html><span>2</span>8</span></span> bytes", "2^8 bytes"),
        ("<p><math><mn>1</mn><p>not closed", "1\n\nnot closed"),
        ("is <script type='math/tex'>\\frac{1}{2}</script>", "is $\\frac{1}{2}$"),
        ("101<sub>2</sub> H<sub>2</sub>O 2<sup>n+1</sup> 10<sup>-3</sup> 2<sup>3</sup>4", "101_2 H_2O 2^(n+1) 10^-3 2^3 4"),
        ("<math><mn>6</mn><mo>÷</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "6÷(1/2)"),
        ("<math><mn>2</mn><mo>&#x2062;</mo><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "2 (1/3)"),
        ("<nobr aria-hidden=true>105</nobr><math><msup><mn>10</mn><mn>5</mn></msup></math><script type=math/tex>10^5</script>", "10^5"),
        ("<span class=sfrac>3<span class=tion><span>a + b</span><span class=sr-only>/</span><span>2<i>c</i></span></span></span>", "3(a + b)/(2c)"),
        ("<span class=sfrac><span style=display:block>1</span><span style=display:block>2</span></span>", "1/2"),
        (&katex("<b>1</b><b><b>0</b>{}</b>", "msupsub", "", &["5"]), "10^5"),
        (&katex("<b>x</b>{}<b>2</b>", "msupsub", "vlist-t2", &["i"]), "x_i 2"),
        (&katex("<b>1</b>{}", "mfrac", "vlist-t2", &["4", "<i class=frac-line></i>", "3"]), "1 3/4"),
        (&katex("{}", "mfrac", "vlist-t2", &["2", "5"]), "5 choose 2"),
        ("0.<span style=text-decoration:overline>3</span> 2<sup>n</sup>3", "0.overline(3) 2^n 3"),
        ("<sup role=main>n+1</sup>/<sub>k-1</sub> and 5 m<sup>2</sup>/<sub>day</sub>", "(n+1)/(k-1) and 5 m^2/_day"),
        ("<math><msup><mrow><mi>a</mi><mi>b</mi></mrow><mn>2</mn></msup><mfenced open=| close=|><mi>x</mi></mfenced></math>", "(ab)^2|x|"),
        ("2<sup>2<sup>3</sup></sup>", "2^(2^3)"),
        ("2<sup>3</sup>&frasl;<sub>4</sub> in", "2 3/4 in"),
        ("10<span style='vertical-align: super'>3</span> mg", "10^3 mg"),
    ])
    .await;
}

#[tokio::test]
async fn hidden_text_never_joins_visible_text() {
    assert_read_as(&[
        ("<span style='color:red; DISPLAY: none !important'>1</span>25", "25"),
        ("2<b hidden>1<b>0</b>0</b>5", "25"),
        ("<i style=visibility:hidden>00</i>25<span style='font-size:0'>9</span>", "25 (hidden: 9)"),
        ("<span style='display:none; display:inline'>1</span>25", "125"),
        ("<span style=display:block>12</span><span style=display:block>34</span>", "12 34"),
        ("<span style='opacity:0.5;font-size:0.8em'>1</span>25", "125"),
        ("<p><span hidden>1<p>25", "25"),
("<b>2<span hidden>1</b> 5", "**2** 5"),
("<p>2<svg><path></p>5</br>0", "2\n\n5 0"),
        ("is <span class='x d-none'>1</span>25", "is (hidden: 1) 25"),
        ("<style>/* a */ span.k, #j{display:none}</style>is <span class=k>1</span>25<span id=j>7</span>", "is (hidden: 1) 25 (hidden: 7)"),
        ("<span class=sr-only>25</span><span aria-hidden=true>25</span>", "25 25"),
        ("<body hidden><div hidden>1</div>25", "1\n\n25"),
    ])
    .await;
}

#[tokio::test]
async fn a_checkbox_shows_its_state() {
    assert_read_as(&[
        (
            "<ul><li><input type=CHECKBOX checked> Backups<li><input type=checkbox>Drill</ul>",
            "- [x] Backups\n- [ ] Drill",
        ),
        (
            "<label><input type=radio>A</label><label><input type=radio checked>B</label>",
            "( ) A (x) B",
        ),
        (
            "<table><tr><th>Done<tr><td><div role=checkbox aria-checked=true></div></table>",
            "| Done |\n| --- |\n| [x] |",
        ),
    ])
    .await;
}

#[tokio::test]
async fn what_was_left_out_or_did_not_decode_gets_a_note() {
    let pages = [
        &b"<p>caf\xe9"[..],
        b"<span hidden>x</span>",
        "<p>caf\u{e9} \u{fffd}<span hidden> </span>".as_bytes(),
    ];
    let site = Site::of_pages(pages.map(|page| (HTML, page.into())).into());
    let toolbox = site.toolbox(&[]);
    assert!(
        toolbox
            .text("fetch_url", site.at(0))
            .await
            .contains("\nNote: Some bytes are not valid UTF-8")
    );
    assert!(
        toolbox
            .text("fetch_url", site.at(1))
            .await
            .contains("\nNote: Text that the page hides")
    );
    assert!(!toolbox.text("fetch_url", site.at(2)).await.contains("Note"));
}

#[tokio::test]
async fn a_meta_refresh_is_followed_like_a_redirect() {
    let other = Site::of_pages(Vec::new());
    let refresh = |content: &str| format!("<META HTTP-EQUIV=Refresh content=\"{content}\">wait");
    let pages = [
        "arrived".to_owned(),
        refresh("0; URL='0'"),
        refresh("2.5,1"),
        refresh("600; url=0"),
        format!("<noscript>{}</noscript>", refresh("0;url=0")),
        refresh("5; url=5#top"),
        refresh("0;url=7"),
        refresh("0;url=6"),
        refresh(&format!("0;url=http://{}/", other.address())),
    ];
    let site = Site::of_pages(pages.map(|page| (HTML, page.into())).into());
    let toolbox = site.toolbox(&[]);
    for (page, expected) in [
        (1, "/0\nStatus: 200\n\narrived"),
        (2, "arrived"),
        (3, "/0\".\n\nwait"),
        (4, "/0\".\n\nwait"),
        (5, "200\n\nwait"),
    ] {
        let text = toolbox.text("fetch_url", site.at(page)).await;
        assert!(text.ends_with(expected), "{text}");
    }
    assert!(
        body(&toolbox, json!({ "url": site.at(1)["url"], "raw": true }))
            .await
            .ends_with("wait")
    );
    toolbox
        .refuses("fetch_url", site.at(6), "10 redirects")
        .await;
    toolbox
        .refuses("fetch_url", site.at(8), "MCP_FETCH_ALLOW")
        .await;
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn cookies_last_for_one_fetch_and_stay_with_their_host() {
    let site = Site::start(|path, stream| {
        let port = stream.local_addr()?.port();
        match path {
            "/gate" => send(
                stream,
                "302 Found",
                "Set-Cookie: a=1\r\nSet-Cookie: b=2; Path=/other\r\nLocation: /wait",
                b"",
            ),
            "/wait" => send(
                stream,
                "200 OK",
                HTML,
                b"<meta http-equiv=refresh content='0;url=/end'>",
            ),
            "/away" => send(
                stream,
                "302 Found",
                &format!("Set-Cookie: c=3\r\nLocation: http://localhost:{port}/end"),
                b"",
            ),
            _ => send(stream, "200 OK", HTML, b"end"),
        }
    });
    let allowed = format!("{},localhost:{}", site.address(), site.port);
    let toolbox = site.toolbox(&[("MCP_FETCH_ALLOW", &allowed)]);
    for path in ["gate", "end", "away"] {
        assert_eq!(body(&toolbox, site.at(path)).await, "end");
    }
    assert_eq!(site.header_values("cookie"), ["", "a=1", "a=1", "", "", ""]);
}
