//! Reversal by grapheme cluster.

use icu_properties::CodePointMapData;
use icu_properties::props::GraphemeClusterBreak as Class;
use unicode_segmentation::UnicodeSegmentation;

/// Reverses the order of the clusters in `text`, keeping each as it is.
pub fn reverse(text: &str) -> String {
    let mut reversed = vec![0; text.len()];
    let mut rest = text;
    // Each step moves whole clusters from the front of `rest` to their place, and returns what is
    // left. The segmenter is slow, so it gets only what the first two cannot take.
    while !rest.is_empty() {
        rest = move_ascii(rest, &mut reversed);
        rest = move_lone_chars(rest, &mut reversed);
        rest = move_cluster(rest, &mut reversed);
    }
    let reversed = simdutf8::basic::from_utf8(&reversed);
    reversed.expect("whole characters were moved").to_owned()
}

fn move_ascii<'a>(text: &'a str, reversed: &mut [u8]) -> &'a str {
    // The last byte of the run stays, since an accent may follow it.
    let (run, rest) = text.split_at(plain_prefix(text.as_bytes()).saturating_sub(1));
    let place = &mut reversed[rest.len()..text.len()];
    place.copy_from_slice(run.as_bytes());
    place.reverse();
    rest
}

fn move_lone_chars<'a>(mut rest: &'a str, reversed: &mut [u8]) -> &'a str {
    let mut lone = rest.chars().take_while(|it| stands_alone(*it)).peekable();
    while let (Some(this), Some(_)) = (lone.next(), lone.peek()) {
        rest = &rest[this.len_utf8()..];
        this.encode_utf8(&mut reversed[rest.len()..]);
        if (rest.as_bytes().first_chunk::<8>()).is_some_and(|next| next.is_ascii()) {
            break;
        }
    }
    rest
}

fn move_cluster<'a>(text: &'a str, reversed: &mut [u8]) -> &'a str {
    let (cluster, rest) = text.split_at(text.graphemes(true).next().map_or(0, str::len));
    reversed[rest.len()..text.len()].copy_from_slice(cluster.as_bytes());
    rest
}

/// Two such characters in a row are never in one cluster.
fn stands_alone(character: char) -> bool {
    let class = CodePointMapData::<Class>::new().get(character);
    // These have no class of their own, yet link to a consonant that follows.
    let is_linker = matches!(character, '\u{1cf5}' | '\u{1cf6}' | '\u{11a3a}');
    matches!(class, Class::Other | Class::LF | Class::LV | Class::LVT) && !is_linker
}

/// The number of leading bytes that are ASCII and not a carriage return.
fn plain_prefix(bytes: &[u8]) -> usize {
    let is_plain = |byte: &u8| byte.is_ascii() & (*byte != b'\r');
    // A whole block is tested with no branch inside, which compiles to SIMD.
    let blocks = bytes.as_chunks::<32>().0.iter();
    let skipped = 32
        * blocks
            .take_while(|block| block.iter().fold(true, |all, byte| all & is_plain(byte)))
            .count();
    skipped
        + bytes[skipped..]
            .iter()
            .take_while(|byte| is_plain(byte))
            .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The classes and the segmenter come from two crates, which could differ in Unicode version.
    #[test]
    fn the_segmenter_never_joins_characters_that_stand_alone() {
        for character in ('\0'..'\u{20000}').filter(|it| stands_alone(*it)) {
            let text = String::from_iter(['क', character, character, 'क', '👩', character, '👩']);
            assert_eq!(text.graphemes(true).count(), 7, "{character:?}");
        }
    }

    #[test]
    fn agrees_with_the_segmenter_on_random_text() {
        let pieces = [
            "a",
            "bc",
            "a run that is longer than a block of bytes",
            " ",
            "\r",
            "\n",
            "é",
            "\u{301}",
            "\u{200d}",
            "👩",
            "🇳",
            "🇴",
            "\u{600}",
            "日本",
            "가",
            "각",
            "ᆨ",
            "ᄒ",
            "ᅡ",
            "क्",
            "ष",
            "\u{1cf5}",
            "\u{fe0f}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..12))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let mut clusters: Vec<_> = text.graphemes(true).collect();
            clusters.reverse();
            assert_eq!(reverse(&text), clusters.concat(), "{text:?}");
        }
    }
}
