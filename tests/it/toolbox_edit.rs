//! Changing files without damage.

use std::fs;

use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Server, toolrack};
use crate::toolbox_support::{Toolbox, WRITING, utf16};

const ENCODINGS: [fn(&str) -> Vec<u8>; 4] = [
    |text| text.into(),
    |text| format!("\u{feff}{text}").into(),
    |text| utf16(text, u16::to_le_bytes),
    |text| utf16(text, u16::to_be_bytes),
];
const LINE_ENDS: [&[&str]; 5] = [&["\n"], &["\r\n"], &["\n", "\r\n"], &["\r"], &["\r\r\n"]];

fn edit(path: &str, pairs: &[(&str, &str)]) -> Value {
    let edits = pairs
        .iter()
        .map(|(old, new)| json!({ "old_text": old, "new_text": new }));
    json!({ "path": path, "edits": edits.collect::<Vec<_>>() })
}

fn write(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}

/// A line's text and its end.
type Line = (String, &'static str);

fn stored(lines: &[Line]) -> String {
    lines
        .iter()
        .map(|(text, end)| format!("{text}{end}"))
        .collect()
}

fn shown(lines: &[Line]) -> String {
    stored(lines).replace("\r\n", "\n")
}

/// A line that occurs nowhere else.
fn fresh_line(random: &mut Rng) -> String {
    let pieces = [
        "é", "🦀", " ", "\t", "$1", "\\n", "日本", "\u{feff}", "\u{2028}", "x",
    ];
    let middle: String = (0..random.usize(..5))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect();
    format!("<{}{middle}>", random.u64(..))
}

/// Changes two lines in a row, and gives the `old_text` and `new_text` that ask for that.
fn random_change(random: &mut Rng, lines: &mut Vec<Line>, at: usize) -> (String, String) {
    let before = shown(&lines[at..at + 2]);
    let mut count = 2;
    match random.usize(..5) {
        0 => {
            let new = fresh_line(random);
            return (std::mem::replace(&mut lines[at].0, new.clone()), new);
        }
        1 => lines[at..at + 2]
            .iter_mut()
            .for_each(|line| line.0 = fresh_line(random)),
        2 => {
            lines.insert(at + 1, (fresh_line(random), lines[at].1));
            count = 3;
        }
        3 => {
            lines.remove(at);
            count = 1;
        }
        _ => lines[at + 1].0.insert(0, '#'),
    }
    (before, shown(&lines[at..at + count]))
}

#[tokio::test]
async fn random_edits_change_no_other_byte_in_any_encoding_or_line_end_style() {
    let (toolbox, mut random) = (Toolbox::start(&[WRITING]), Rng::with_seed(14));
    for round in 0..400 {
        let (encode, ends) = (ENCODINGS[round % 4], LINE_ENDS[round / 4 % 5]);
        let line = |_| (fresh_line(&mut random), ends[random.usize(..ends.len())]);
        let mut lines: Vec<_> = (0..12).map(line).collect();
        if random.bool() {
            lines[11].1 = "";
        }
        let (name, original) = (format!("{round}.txt"), encode(&stored(&lines)));
        toolbox.put(&name, &original);
        let read = toolbox
            .text("read_text_file", json!({ "path": name }))
            .await;
        assert_eq!(read, shown(&lines));
        toolbox.text("write_text_file", write(&name, &read)).await;
        assert_eq!(toolbox.get(&name), original, "round {round}");

        let places = [10, 7, 3, 0]
            .into_iter()
            .skip(random.usize(..2))
            .take(random.usize(1..5));
        let mut changes: Vec<_> = places
            .map(|at| random_change(&mut random, &mut lines, at))
            .collect();
        random.shuffle(&mut changes);
        let pairs: Vec<_> = changes.iter().map(|(old, new)| (&**old, &**new)).collect();
        let expected = encode(&stored(&lines));
        toolbox.text("edit_text_file", edit(&name, &pairs)).await;
        assert_eq!(toolbox.get(&name), expected, "round {round}: {pairs:?}");

        toolbox.put(&name, &original);
        toolbox
            .text("read_text_file", json!({ "path": name }))
            .await;
        toolbox
            .text("write_text_file", write(&name, &shown(&lines)))
            .await;
        assert_eq!(toolbox.get(&name), expected, "round {round}, written whole");
    }
}

#[tokio::test]
async fn an_edit_gives_a_short_diff_and_a_dry_run_only_that() {
    let toolbox = Toolbox::start(&[WRITING]);
    let text: String = (1..=900)
        .map(|number| format!("line {number};\r\n"))
        .collect();
    toolbox.put("a", &text);
    let mut arguments = edit("a", &[("line 900;\n", ""), ("line 50;", "fifty\nand more")]);
    let diff = "a:\n@@ -48,5 +48,6 @@\n line 48;\n line 49;\n-line 50;\n+fifty\n+and more\n line 51;\n line 52;\n\
        @@ -898,3 +899,2 @@\n line 898;\n line 899;\n-line 900;\n";
    arguments["dry_run"] = true.into();
    let said = toolbox.text("edit_text_file", arguments.clone()).await;
    assert_eq!(
        said,
        format!("Nothing was written. This would change {diff}")
    );
    assert_eq!(toolbox.get("a"), text.as_bytes());
    arguments["dry_run"] = false.into();
    assert_eq!(
        toolbox.text("edit_text_file", arguments).await,
        format!("Edited {diff}")
    );

    toolbox.put("min.js", format!("{0}old{0}", "x;".repeat(100_000)));
    let said = toolbox
        .text(
            "edit_text_file",
            edit("min.js", &[("old", &"new\n".repeat(5000))]),
        )
        .await;
    assert!(
        said.len() < 2000 && said.contains(";oldx;") && said.contains(";new\n"),
        "{said}"
    );
}

#[tokio::test]
async fn edits_match_what_was_read_or_else_build_on_each_other() {
    let toolbox = Toolbox::start(&[WRITING]);
    for (before, pairs, after) in [
        ("a b", &[("a", "b"), ("b", "a")][..], "b a"),
        ("one", &[("one", "two"), ("two", "three")], "three"),
        ("a\r\nb\r\n", &[("a\r\nb", "a\r\nc")], "a\r\nc\r\n"),
        ("a\r\nb", &[("\nb", "\nb\nc")], "a\r\nb\r\nc"),
        ("", &[("", "first")], "first"),
    ] {
        toolbox.put("a", before);
        toolbox.text("edit_text_file", edit("a", pairs)).await;
        assert_eq!(toolbox.get("a"), after.as_bytes());
    }
}

#[tokio::test]
async fn an_edit_that_does_not_match_once_changes_nothing_and_says_why() {
    let toolbox = Toolbox::start(&[WRITING]);
    let text = "fn main() {\n    let total = 1;\n    print(total);\n    print(total);\n}\naaa\n";
    toolbox.put("a", text);
    for (old, expected) in [
        ("print(total)", "matches 2 times, at line 3, 4"),
        ("aa", "matches 2 times, at line 6"),
        ("", "is empty"),
        (
            "{\n\tlet total = 1;",
            r#"line 2, where the file has "    let total = 1;\n" and old_text has "\tlet total = 1;""#,
        ),
        ("let total = 2;", "nearly matches at line 2"),
        ("Let total = 1;\n    print", "nearly matches at line 2"),
        ("something else", "nor anything near it"),
        ("main()", "edits 1 and 2 overlap"),
    ] {
        toolbox
            .refuses(
                "edit_text_file",
                edit("a", &[("fn main", "fn go"), (old, "x")]),
                expected,
            )
            .await;
        assert_eq!(toolbox.get("a"), text.as_bytes());
    }
}

#[tokio::test]
async fn a_write_never_stores_one_page_for_the_whole_or_loses_an_encoding() {
    let toolbox = Toolbox::start(&[WRITING]);
    for (name, text) in [
        ("lines", "word\n".repeat(9000)),
        ("line", "word ".repeat(9000)),
    ] {
        toolbox.put(name, &text);
        let page = toolbox
            .text("read_text_file", json!({ "path": name }))
            .await;
        for path in [name, "new/copy"] {
            toolbox
                .refuses(
                    "write_text_file",
                    write(path, &format!("{page}\nmore")),
                    "paging note",
                )
                .await;
        }
        let without_note = page.rsplit_once("\n[").unwrap().0.to_owned() + "more\n";
        toolbox
            .refuses(
                "write_text_file",
                write(name, &without_note),
                "only part of it has been read",
            )
            .await;
        assert_eq!(toolbox.get(name), text.as_bytes());
    }
    toolbox
        .pages("read_text_file", json!({ "path": "line" }))
        .await;
    toolbox
        .text("write_text_file", write("line", &"word ".repeat(900)))
        .await;
    assert!(!toolbox.path("new").exists());
    let written = toolbox
        .json("write_text_file", write("lines", "a\r\n"))
        .await;
    assert_eq!(
        written["note"],
        "CRLF was written as LF, which this file uses. The file had 9000 lines, and now has 1."
    );

    toolbox.put("latin1", b"caf\xe9\n");
    toolbox
        .refuses("write_text_file", write("latin1", "tea"), "delete_file")
        .await;
    toolbox
        .refuses(
            "edit_text_file",
            edit("latin1", &[("caf", "")]),
            "not valid UTF-8",
        )
        .await;
    assert_eq!(toolbox.get("latin1"), b"caf\xe9\n");
}

#[tokio::test]
async fn a_write_does_not_go_over_a_change_that_the_caller_has_not_seen() {
    let toolbox = Toolbox::start(&[WRITING]);
    toolbox.put("a", "one two");
    toolbox.text("read_text_file", json!({ "path": "a" })).await;
    toolbox.put("a", "one two\nadded");
    toolbox
        .text("read_text_file", json!({ "path": "a", "limit": 1 }))
        .await;
    toolbox
        .refuses(
            "write_text_file",
            write("a", "1 two"),
            "Read all of it again",
        )
        .await;
    toolbox
        .text("read_text_file", json!({ "path": "a", "offset": 2 }))
        .await;
    toolbox.text("write_text_file", write("a", "one two")).await;
    toolbox.put("a", "one TWO");
    toolbox
        .refuses(
            "write_text_file",
            write("a", "1 two"),
            "Read all of it again",
        )
        .await;
    toolbox
        .text("edit_text_file", edit("a", &[("one", "1")]))
        .await;
    toolbox
        .text("move_file", json!({ "from": "a", "to": "b" }))
        .await;
    toolbox
        .refuses("write_text_file", write("b", "1 2"), "Read all of it again")
        .await;
    assert_eq!(
        toolbox.text("read_text_file", json!({ "path": "b" })).await,
        "1 TWO"
    );
    toolbox
        .text("edit_text_file", edit("b", &[("1", "I")]))
        .await;
    for content in ["\u{feff}I II", "I II III"] {
        toolbox.text("write_text_file", write("b", content)).await;
    }
    assert_eq!(toolbox.get("b"), "\u{feff}I II III".as_bytes());
}

#[tokio::test]
async fn edits_at_once_all_land_even_from_two_servers() {
    let toolbox = Toolbox::start(&[WRITING]);
    let other = Server::start(toolrack().envs([WRITING]).current_dir(toolbox.path("")));
    let text = |word: &str| {
        (0..60)
            .map(|number| format!("{word} {number};\n"))
            .collect::<String>()
    };
    toolbox.put("a", text("old"));
    let results = join_all((0..60).map(|number| {
        let arguments = edit(
            "a",
            &[(&format!("old {number};"), &format!("new {number};"))],
        );
        [&toolbox.server, &other][number % 2].call("edit_text_file", arguments)
    }));
    assert!(results.await.iter().all(|result| result["isError"] != true));
    assert_eq!(toolbox.get("a"), text("new").as_bytes());
    assert_eq!(fs::read_dir(toolbox.path("")).unwrap().count(), 1);
}

#[tokio::test]
async fn the_menu_with_writing_on_is_under_16_kb() {
    let mut command = toolrack();
    let listed = command
        .args(["list", "--json", "--allow-write"])
        .output()
        .unwrap();
    let menu: Value = serde_json::from_slice(&listed.stdout).unwrap();
    let text = menu.to_string();
    assert!(text.contains("\"edit_text_file\""));
    assert!(text.len() < 16_000, "{} bytes", text.len());
}
