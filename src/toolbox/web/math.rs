//! Writes a formula as one line of plain text. Keeping only its characters would turn 1/2 into 12.

use super::markdown::squeeze;

const INVISIBLE_TIMES: char = '\u{2062}';

/// How an element combines the parts inside it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Row,
    /// A row in which one number may be spread over several parts.
    Drawn,
    Name,
    Token,
    Fraction,
    FractionFromAbove,
    FractionFromBelow,
    Binomial,
    BaseAndPower,
    /// Indices and powers in turn. After a [`Divider`](Self::Divider) they go before the base.
    BaseAndScripts,
    Divider,
    Power,
    IndexAndPower,
    SquareRoot,
    Root,
    Overline,
    Fenced(char, char),
    TableRow,
    Table,
    Unseen,
    // The rest are drawn by KaTeX.
    Stack,
    Limits,
    Columns,
    DrawnRoot,
}

pub(super) struct Part {
    pub(super) text: String,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Plain,
    Letter,
    /// Letters side by side, which are not one name.
    Product,
    Fraction,
    /// Ends in a power or an index.
    Scripted,
    Divider,
}

impl Part {
    pub(super) fn plain(text: String) -> Self {
        Self {
            text,
            shape: Shape::Plain,
        }
    }

    pub(super) fn into_text(self) -> String {
        squeeze(&self.text.replace(is_gap, " "))
    }
}

/// The invisible operators stand between a function and its argument, or between factors.
fn is_gap(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{2061}'..='\u{2064}')
}

/// `text` in brackets, unless it is a single number or word.
pub(super) fn grouped(text: &str) -> String {
    let body = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let is_number = body.chars().all(|c| c.is_numeric() || c == '.');
    if is_number || body.chars().all(char::is_alphabetic) || body.chars().count() == 1 {
        return text.to_owned();
    }
    format!("({text})")
}

pub(super) fn combine(role: Role, mut parts: Vec<Part>) -> Option<Part> {
    if role == Role::FractionFromAbove {
        parts.retain(|part| !matches!(part.text.trim(), "/" | "⁄"));
    }
    let texts: Vec<_> = parts.iter().map(|part| part.text.trim()).collect();
    let is_mixed = parts
        .last()
        .is_some_and(|part| part.shape == Shape::Fraction);
    let is_product = parts
        .first()
        .is_some_and(|part| part.shape == Shape::Product);
    let base = |text: &str| {
        if is_product {
            format!("({text})")
        } else {
            base(text)
        }
    };
    let (text, shape) = match (role, &texts[..]) {
        (Role::Unseen, _)
        | (
            Role::Drawn
            | Role::Stack
            | Role::Limits
            | Role::FractionFromBelow
            | Role::Power
            | Role::IndexAndPower,
            [],
        ) => {
            return None;
        }
        (Role::Divider, _) => (String::new(), Shape::Divider),
        (Role::Fraction, [above, below]) | (Role::FractionFromBelow, [below, "", above]) => {
            fraction(above, below)
        }
        (Role::FractionFromAbove, [above, below]) if !is_mixed => fraction(above, below),
        (Role::Binomial, [above, below]) | (Role::FractionFromBelow, [below, above]) => (
            format!("{} choose {}", grouped(above), grouped(below)),
            Shape::Fraction,
        ),
        (Role::BaseAndPower, [text, "‾" | "¯" | "ˉ"]) => {
            (format!("overline({text})"), Shape::Scripted)
        }
        (Role::Limits, [from, sign, to]) => (base(sign) + &scripts(&[from, to]), Shape::Scripted),
        (Role::BaseAndPower, [text, power]) => {
            (base(text) + &scripts(&["", power]), Shape::Scripted)
        }
        (Role::BaseAndScripts, [text, rest @ ..]) => {
            let divider = parts[1..]
                .iter()
                .position(|part| part.shape == Shape::Divider);
            let text = match divider {
                Some(at) => format!(
                    " {} {}{}",
                    scripts(&rest[at + 1..]),
                    base(text),
                    scripts(&rest[..at])
                ),
                None => base(text) + &scripts(rest),
            };
            (text, Shape::Scripted)
        }
        (Role::Power, _) => (scripts(&["", &row(&parts, Role::Drawn)]), Shape::Scripted),
        (Role::IndexAndPower, _) => (scripts(&texts), Shape::Scripted),
        (Role::SquareRoot, _) | (Role::DrawnRoot, [_]) => {
            (format!("sqrt({})", row(&parts, role)), Shape::Scripted)
        }
        (Role::Root, [text, degree]) | (Role::DrawnRoot, [degree, text]) => {
            (format!("root({text}, {degree})"), Shape::Scripted)
        }
        (Role::Overline, _) => (format!("overline({})", row(&parts, role)), Shape::Scripted),
        (Role::Fenced(open, close), _) => {
            (format!("{open}{}{close}", texts.join(", ")), Shape::Plain)
        }
        (Role::Columns, _) => (format!("[columns {}]", texts.join("; ")), Shape::Plain),
        (Role::TableRow, _) | (Role::Stack | Role::Limits, [_, _, ..]) => {
            (texts.join(", "), Shape::Plain)
        }
        (Role::Table, _) => (format!("[{}]", texts.join("; ")), Shape::Plain),
        (Role::Name, [only]) if only.chars().count() == 1 => ((*only).to_owned(), Shape::Letter),
        (_, [_]) => return parts.pop(),
        (_, [_, ..]) if parts.iter().all(|part| part.shape == Shape::Letter) => {
            (texts.concat(), Shape::Product)
        }
        _ => {
            let is_scripted = parts
                .last()
                .is_some_and(|part| part.shape == Shape::Scripted);
            (
                row(&parts, role),
                if is_scripted || is_mixed {
                    Shape::Scripted
                } else {
                    Shape::Plain
                },
            )
        }
    };
    Some(Part { text, shape })
}

fn fraction(above: &str, below: &str) -> (String, Shape) {
    // Letters side by side are a product, all of which is below the bar.
    let is_product = below.chars().filter(|c| c.is_alphabetic()).count() > 1;
    let below = if is_product {
        format!("({below})")
    } else {
        grouped(below)
    };
    (format!("{}/{below}", grouped(above)), Shape::Fraction)
}

fn base(text: &str) -> String {
    let text = text.trim_matches(is_gap);
    if text.len() > 1 && text.starts_with(['-', '−']) {
        return format!("({text})");
    }
    grouped(text)
}

/// Indices and powers in turn.
fn scripts(texts: &[&str]) -> String {
    let marked = texts
        .iter()
        .zip(['_', '^'].into_iter().cycle())
        .map(|(&text, mark)| match text {
            "" | "′" | "″" | "'" => text.to_owned(),
            _ => format!("{mark}{}", grouped(text)),
        });
    marked.collect()
}

/// Parts side by side, with a space or brackets wherever two would read as one.
fn row(parts: &[Part], role: Role) -> String {
    let (mut text, mut last) = (String::new(), None::<&Part>);
    for (index, part) in parts.iter().enumerate() {
        let starts_operand = |next: char| next.is_alphanumeric() || matches!(next, '(' | '^');
        let mut after = parts[index + 1..].iter().flat_map(|part| part.text.chars());
        let needs_brackets = part.shape == Shape::Fraction
            && (text.trim_end().ends_with(['÷', '/', ':', INVISIBLE_TIMES])
                || after.find(|c| !is_gap(*c)).is_some_and(starts_operand));
        let may_join = last.is_some_and(|last| match (last.shape, part.shape) {
            (Shape::Plain, Shape::Plain) => role == Role::Drawn,
            // As in 2xy.
            (Shape::Plain, Shape::Letter) => last.text.chars().all(char::is_numeric),
            (Shape::Letter, Shape::Letter) => true,
            _ => false,
        });
        if needs_brackets {
            text += &format!("({})", part.text);
        } else {
            let would_join = text.ends_with(char::is_alphanumeric)
                && part.text.starts_with(char::is_alphanumeric);
            let is_one_number = role == Role::Drawn
                && last.is_some_and(|last| last.shape == Shape::Plain)
                && part.shape == Shape::Scripted;
            if would_join && !may_join && !is_one_number {
                text.push(' ');
            }
            text += &part.text;
        }
        last = Some(part).filter(|part| !part.text.is_empty());
    }
    text
}
