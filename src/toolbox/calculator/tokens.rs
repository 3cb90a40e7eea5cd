//! Splitting an expression into tokens.

use super::refuse;
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Name(&'a str),
    /// One of `+ - * / % ^ ! ( ) , √`, whichever way it was spelt.
    Symbol(char),
    End,
}

/// A token and the byte offset at which it starts.
pub(super) type Placed<'a> = (Token<'a>, usize);

pub(super) const COMMA_HINT: &str = "A comma only separates a function's arguments: \
    write decimals with a point (1.5) and thousands without separators (1500).";

pub(super) const PERCENT_HINT: &str = "% is the remainder: write 15 percent as 15/100, \
    and a negative divisor in brackets.";

pub(super) fn split(expression: &str) -> Result<Vec<Placed<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while let Some(first) = rest.chars().next() {
        let at = expression.len() - rest.len();
        let follows_tightly = expression[..at].ends_with(|c: char| !c.is_whitespace());
        let after = &rest[first.len_utf8()..];
        let symbol = |symbol| (Token::Symbol(symbol), first.len_utf8());
        let (token, length) = match first {
            '0'..='9' | '.' => {
                let length = number_length(rest);
                (Token::Number(&rest[..length]), length)
            }
            'a'..='z' | 'A'..='Z' => {
                let length = run(rest, |c| c.is_ascii_alphanumeric() || c == '_');
                match &rest[..length] {
                    name if name.eq_ignore_ascii_case("mod") => (Token::Symbol('%'), length),
                    name => (Token::Name(name), length),
                }
            }
            'π' => (Token::Name("pi"), first.len_utf8()),
            '*' if after.starts_with('*') => (Token::Symbol('^'), 2),
            // These three would parse, but not as their writer is likely to mean them.
            '%' if follows_tightly && after.trim_start().starts_with(['+', '-', '−']) => {
                return refuse(PERCENT_HINT);
            }
            ',' if after.starts_with('0') && run(after, |c| c.is_ascii_digit()) > 1 => {
                return refuse(COMMA_HINT);
            }
            '!' if after.starts_with('!') => {
                return refuse("!! is ambiguous. For a factorial of a factorial, write (3!)!.");
            }
            '×' | '·' | '⋅' => symbol('*'),
            '÷' => symbol('/'),
            '−' => symbol('-'),
            '+' | '-' | '*' | '/' | '%' | '^' | '!' | '(' | ')' | ',' | '√' => symbol(first),
            _ => {
                return refuse(format!(
                    "Unexpected {first:?} at character {}. \
                     Use numbers, + - * / % ^ !, round brackets and functions.",
                    position(expression, at)
                ));
            }
        };
        tokens.push((token, at));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// A byte offset as a character number, from 1.
pub(super) fn position(expression: &str, at: usize) -> usize {
    expression[..at].chars().count() + 1
}

fn number_length(text: &str) -> usize {
    let mantissa = run(text, |c| c.is_ascii_digit() || c == '.');
    let Some(signed) = text[mantissa..].strip_prefix(['e', 'E']) else {
        return mantissa;
    };
    let exponent = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    match run(exponent, |c| c.is_ascii_digit()) {
        0 => mantissa,
        digits => text.len() - exponent.len() + digits,
    }
}

/// The length of the start of `text` that `accepts` holds for.
fn run(text: &str, accepts: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(accepts).len()
}
