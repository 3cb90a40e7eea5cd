//! Helpers for the text and identifiers in API descriptions and other outside sources.

use crate::page::split_chars;

const HTML_TAGS: [&str; 20] = [
    "a",
    "b",
    "blockquote",
    "br",
    "code",
    "div",
    "em",
    "h1",
    "h2",
    "h3",
    "h4",
    "i",
    "li",
    "ol",
    "p",
    "pre",
    "span",
    "strong",
    "tt",
    "ul",
];

/// `text` on one line, without HTML tags, in at most `chars` characters.
pub fn plain(text: &str, chars: usize) -> String {
    // Markup can be several times the length of the words it holds, but not without bound.
    let mut pieces = prefix(text, chars * 8).split('<');
    let mut bare = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let tag = piece
            .trim_start_matches('/')
            .split([' ', '/', '>'])
            .next()
            .unwrap_or_default();
        match piece.split_once('>').filter(|_| HTML_TAGS.contains(&tag)) {
            Some((_, rest)) if matches!(tag, "p" | "br" | "li" | "div") => bare.extend([" ", rest]),
            Some((_, rest)) => bare.push_str(rest),
            // A placeholder such as `<api_key>`.
            None => bare.extend(["<", piece]),
        }
    }
    let words = bare.split(|character: char| character.is_whitespace() || character.is_control());
    let line = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    if prefix(&line, chars).len() == line.len() {
        return line;
    }
    let head = prefix(&line, chars.saturating_sub(1));
    match head.rfind(". ").filter(|end| *end > head.len() / 3) {
        Some(end) => head[..=end].to_owned(),
        None => format!(
            "{}…",
            head.rsplit_once(' ').map_or(head, |(words, _)| words)
        ),
    }
}

fn prefix(text: &str, chars: usize) -> &str {
    split_chars(text, chars).0
}

/// The first sentence of a description, as one short line.
pub fn summary(description: &str) -> String {
    first_sentence(&plain(description, 140)).to_owned()
}

/// `text` up to its first full stop.
pub fn first_sentence(text: &str) -> &str {
    text.find(". ").map_or(text, |end| &text[..=end])
}

/// The words of prose or of an identifier: `getAPIKey_v2` is `get`, `API`, `Key`, `v2`.
pub fn split(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text
        .split(|character: char| !character.is_alphanumeric())
        .filter(|run| !run.is_empty())
    {
        let bytes = run.as_bytes();
        let mut start = 0;
        for index in 1..bytes.len() {
            // In `APIKey` the last capital starts a word; in `IDs` it does not.
            let ends_acronym = bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase)
                && bytes[index + 1..] != *b"s";
            if bytes[index].is_ascii_uppercase()
                && (!bytes[index - 1].is_ascii_uppercase() || ends_acronym)
            {
                words.push(&run[start..index]);
                start = index;
            }
        }
        words.push(&run[start..]);
    }
    words
}

/// `; did you mean ...?` if one of `known` is close to `word`, and otherwise nothing.
pub fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    crate::extend::names::nearest(word, known)
        .map(|name| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_placeholders_stay() {
        assert_eq!(
            plain(
                "<p>Send <a href=\"x\">it</a>\n as <key>.</p><p>1 < 2</p>",
                99
            ),
            "Send it as <key>. 1 < 2"
        );
    }

    #[test]
    fn long_text_ends_at_a_sentence_or_a_word() {
        assert_eq!(
            plain("The first sentence. The second one", 30),
            "The first sentence."
        );
        assert_eq!(plain("één twee drie vier", 12), "één twee…");
    }

    #[test]
    fn identifiers_split_at_case_and_punctuation() {
        assert_eq!(
            split("getAPIKey_v2 userIDs"),
            ["get", "API", "Key", "v2", "user", "IDs"]
        );
    }
}
