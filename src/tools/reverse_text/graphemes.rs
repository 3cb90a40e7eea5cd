//! Reversal by grapheme cluster.

use unicode_segmentation::UnicodeSegmentation;

/// Reverses the order of the clusters in `text`, keeping each as it is.
pub fn reverse(text: &str) -> String {
    let mut reversed = vec![0; text.len()];
    let mut rest = text;
    while !rest.is_empty() {
        // ASCII joins a neighbour only in CRLF or next to other scripts, so the segmenter, which
        // is slow, is needed only from the last byte of an ASCII run on.
        let run = plain_prefix(rest.as_bytes());
        let (plain, mixed) = rest.split_at(if run == rest.len() {
            run
        } else {
            run.saturating_sub(1)
        });
        let place = &mut reversed[mixed.len()..rest.len()];
        place.copy_from_slice(plain.as_bytes());
        place.reverse();

        rest = mixed;
        for cluster in mixed.graphemes(true) {
            let after = &rest[cluster.len()..];
            reversed[after.len()..rest.len()].copy_from_slice(cluster.as_bytes());
            rest = after;
            if rest
                .as_bytes()
                .first_chunk::<2>()
                .is_some_and(|next| next.is_ascii())
            {
                break;
            }
        }
    }
    String::from_utf8(reversed).expect("whole characters were moved")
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
            "ᄒ",
            "ᅡ",
            "क्",
            "ष",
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
