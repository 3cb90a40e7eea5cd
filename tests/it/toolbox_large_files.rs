//! Files that are read a block at a time must read as small ones do.

use std::fs::File;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde_json::json;
use toolrack::page;

use crate::toolbox_support::{Toolbox, private_key, utf16};

const BLOCK_BYTES: usize = 128 << 10;

#[tokio::test]
async fn any_page_of_a_large_file_is_that_page_of_its_text() {
    let (toolbox, mut random) = (Toolbox::start(&[]), Rng::with_seed(3));
    let line = |number| {
        format!(
            "{number} {}\n",
            "é🦀x".repeat([0, 3, 40, 9000][random.usize(..400).saturating_sub(396)])
        )
    };
    let text: String = (1..=30_000).map(line).collect();
    let windows = text.replace('\n', "\r\n");
    let long_lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.len() > 9000)
        .collect();
    assert!(text.len() > 8 * BLOCK_BYTES);
    for (name, stored) in [
        ("lf", text.clone().into_bytes()),
        ("crlf", format!("\u{feff}{windows}").into()),
        ("utf16", utf16(&windows, u16::to_le_bytes)),
    ] {
        toolbox.put(name, stored);
        // Only a file that has settled is remembered between pages.
        let file = File::options()
            .write(true)
            .open(toolbox.path(name))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60))
            .unwrap();
        for round in 0..12 {
            let (long, length) = random
                .choice(&long_lines)
                .map(|(at, line)| (*at, line.chars().count()))
                .unwrap();
            let (offset, column) = [
                (random.usize(1..30_000), 1),
                (30_000, 1),
                (long, random.usize(1..length)),
                (long, length + 1),
                (long, length + 2),
                (30_001, 1),
            ][round % 6];
            let arguments = json!({ "path": name, "offset": offset, "column": column });
            match page::lines(&text, offset, column, usize::MAX) {
                Ok(page) => assert!(
                    toolbox.text("read_text_file", arguments).await == page,
                    "{name} {offset} {column}"
                ),
                Err(error) => drop(
                    toolbox
                        .refuses("read_text_file", arguments, &error.to_string())
                        .await,
                ),
            }
        }
        let found = toolbox
            .json(
                "search_files",
                json!({ "path": name, "pattern": "^29876 [^0-9]*$" }),
            )
            .await;
        assert_eq!(found["matches"][0]["line"], 29_876, "{name}");
    }
    toolbox.put("lf", text.replacen("1 ", "\n\n", 1));
    let page = toolbox
        .text(
            "read_text_file",
            json!({ "path": "lf", "offset": 29_002, "limit": 1 }),
        )
        .await;
    assert!(
        page.starts_with("29000 ") && page.contains("of 30002"),
        "{page:.200}"
    );
}

#[tokio::test]
async fn a_key_anywhere_in_a_large_file_keeps_it_out_of_reach() {
    let toolbox = Toolbox::start(&[]);
    for bytes_before in [BLOCK_BYTES - 40, 3 * BLOCK_BYTES] {
        toolbox.put("log", "a\n".repeat(bytes_before / 2) + &private_key());
        toolbox
            .refuses("read_text_file", json!({ "path": "log" }), "out of reach")
            .await;
        assert_eq!(
            toolbox
                .json("search_files", json!({ "pattern": "a" }))
                .await["matches"],
            json!([])
        );
    }
}

#[tokio::test]
async fn malformed_bytes_spoil_only_their_own_page() {
    let toolbox = Toolbox::start(&[]);
    toolbox.put(
        "log",
        [b"good\n".repeat(6000), b"b\xe4d\nlast\n".into()].concat(),
    );
    assert!(
        toolbox
            .text("read_text_file", json!({ "path": "log" }))
            .await
            .contains("of 6002")
    );
    toolbox
        .refuses(
            "read_text_file",
            json!({ "path": "log", "offset": 5001 }),
            "line 6001",
        )
        .await;
    assert_eq!(
        toolbox
            .text("read_text_file", json!({ "path": "log", "offset": 6002 }))
            .await,
        "last\n"
    );
    toolbox.put(
        "odd",
        [utf16("a\nb", u16::to_le_bytes), vec![b'c']].concat(),
    );
    toolbox
        .refuses("read_text_file", json!({ "path": "odd" }), "line 2")
        .await;
}

#[tokio::test]
async fn a_match_in_a_line_of_megabytes_is_shown_from_its_start() {
    let toolbox = Toolbox::start(&[]);
    let filler = "é".repeat(1_300_000);
    toolbox.put(
        "min.js",
        format!(
            "{filler}{filler}START{}END{filler}\nSTART END\n",
            "-".repeat(900)
        ),
    );
    for pattern in ["START.*END", "START.{1,900}END"] {
        let found = toolbox
            .json("search_files", json!({ "pattern": pattern }))
            .await;
        assert!(
            found["matches"][0]["text"]
                .as_str()
                .unwrap()
                .contains("éSTART-")
        );
        assert_eq!(found["matches"][1]["line"], 2);
        assert!(found["note"].as_str().unwrap().contains("min.js"));
    }
}
