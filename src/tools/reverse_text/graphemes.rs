//! Reversal by grapheme cluster.

use unicode_segmentation::UnicodeSegmentation;

/// Reverses the order of the clusters in `text`, keeping each as it is.
pub fn reverse(text: &str) -> String {
    let mut reversed = vec![0; text.len()];
    let mut rest = text;
    while !rest.is_empty() {
        // ASCII joins a neighbour only in CRLF or next to other scripts, so the segmenter, which
        // is slow, is needed only from the last byte of an ASCII run on.
        let run = rest
            .bytes()
            .take_while(|byte| byte.is_ascii() && *byte != b'\r')
            .count();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_segmenter_on_random_text() {
        let pieces = [
            "a", "bc", " ", "\r", "\n", "é", "\u{301}", "\u{200d}", "👩", "🇳", "🇴", "\u{600}",
            "ᄒ", "ᅡ", "क्", "ष", "\u{fe0f}",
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
