//! Integers that a JavaScript client would round as it parses a structured result.

use std::borrow::Cow;

use crate::protocol::string_end;

const LARGEST_EXACT: u64 = (1 << 53) - 1;
const FEWEST_DIGITS: usize = 16;

/// `json` with each integer past 2^53 written as a string of its digits.
pub(super) fn quote(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    if !has_long_digit_run(bytes) {
        return Cow::Borrowed(json);
    }
    let (mut quoted, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if *byte == b'"' {
            at = string_end(bytes, start);
        } else if *byte == b'-' || byte.is_ascii_digit() {
            at += (bytes[at..].iter())
                .take_while(|it| b"0123456789+-.eE".contains(it))
                .count();
            if is_large(&json[start..at]) {
                quoted.extend([&json[copied..start], "\"", &json[start..at], "\""]);
                copied = at;
            }
        }
    }
    Cow::Owned(quoted + &json[copied..])
}

/// Every long run covers one byte in sixteen, so only those are looked at first.
fn has_long_digit_run(bytes: &[u8]) -> bool {
    (0..bytes.len()).step_by(FEWEST_DIGITS).any(|at| {
        bytes[at].is_ascii_digit() && {
            let before = bytes[..at]
                .iter()
                .rev()
                .take_while(|it| it.is_ascii_digit());
            let after = bytes[at..].iter().take_while(|it| it.is_ascii_digit());
            before.chain(after).nth(FEWEST_DIGITS - 1).is_some()
        }
    })
}

fn is_large(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && !digits.parse::<u64>().is_ok_and(|it| it <= LARGEST_EXACT)
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn only_integers_past_two_to_the_53_are_quoted_wherever_they_stand() {
        for padding in 0..20 {
            let key = "k".repeat(padding);
            let rest =
                r#""a\" 12345678901234567891\\",9007199254740991,1.2345678901234567891,1e300]}"#;
            assert_eq!(
                quote(&format!(r#"{{"{key}":[-9007199254740992,{rest}"#)),
                format!(r#"{{"{key}":["-9007199254740992",{rest}"#)
            );
            assert_eq!(
                quote(&format!(r#"{{"{key}":9007199254740993}}"#)),
                format!(r#"{{"{key}":"9007199254740993"}}"#)
            );
        }
    }
}
