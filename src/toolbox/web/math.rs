//! MathML as one line of plain text. Its bare text would turn a half into 12.

/// What is nested deeper is kept as text with spaces between its parts.
const MAX_DEPTH: usize = 60;

/// A `<math>` element that is being read.
#[derive(Default)]
pub(super) struct Formula {
    open: Vec<Element>,
}

#[derive(Default)]
struct Element {
    name: String,
    parts: Vec<Part>,
}

#[derive(Default)]
struct Part {
    text: String,
    shape: Shape,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shape {
    #[default]
    Plain,
    Letter,
    Fraction,
    /// Where a `<mmultiscripts>` goes on to the scripts before its base.
    Divider,
}

/// `text` in brackets, unless it is a single number or word.
pub(super) fn grouped(text: &str) -> String {
    let body = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let is_number = body.chars().all(|c| c.is_numeric() || c == '.');
    let is_single = is_number || body.chars().all(char::is_alphabetic) || body.chars().count() == 1;
    if is_single {
        text.to_owned()
    } else {
        format!("({text})")
    }
}

impl Formula {
    pub(super) fn start(&mut self, name: &str) {
        if self.open.len() < MAX_DEPTH {
            self.open.push(Element {
                name: name.to_owned(),
                parts: Vec::new(),
            });
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        let Some(Element { parts, name }) = self.open.last_mut() else {
            return;
        };
        // The invisible operators stand between a function and its argument, or between factors.
        let text = text.replace(|c| matches!(c, '\u{2061}'..='\u{2064}'), " ");
        match parts.last_mut() {
            Some(last) if is_token(name) => last.text += &text,
            _ if is_token(name) || !text.trim().is_empty() => parts.push(Part {
                text,
                shape: Shape::Plain,
            }),
            _ => {}
        }
    }

    /// Closes the innermost `name` and all inside it. Gives the formula once that has ended.
    pub(super) fn end(&mut self, name: &str) -> Option<String> {
        let is_it =
            |open: &Element| open.name == name || (open.name == "binomial" && name == "mfrac");
        let depth = self.open.iter().rposition(is_it)?;
        while self.open.len() > depth {
            let part = self.open.pop()?.finish();
            match self.open.last_mut() {
                Some(parent) => parent.parts.extend(part),
                None => return Some(part.unwrap_or_default().text),
            }
        }
        None
    }
}

fn is_token(name: &str) -> bool {
    matches!(name, "mi" | "mn" | "mo" | "ms" | "mtext")
}

impl Element {
    fn finish(self) -> Option<Part> {
        let texts: Vec<_> = self.parts.iter().map(|part| part.text.trim()).collect();
        let script = |mark: char, text: &str| match text {
            "" => String::new(),
            "′" | "″" | "'" => text.to_owned(),
            _ => format!("{mark}{}", grouped(text)),
        };
        let scripts = |pairs: &[&str]| -> String {
            (pairs.iter().zip(['_', '^'].into_iter().cycle()))
                .map(|(text, mark)| script(mark, text))
                .collect()
        };
        let base = |text: &str| {
            if text.starts_with(['-', '−']) {
                format!("({text})")
            } else {
                grouped(text)
            }
        };
        let mut shape = Shape::Plain;
        let text = match (&*self.name, &texts[..]) {
            ("annotation" | "annotation-xml" | "mphantom", _) => return None,
            ("mprescripts", _) => {
                return Some(Part {
                    text: String::new(),
                    shape: Shape::Divider,
                });
            }
            ("mspace", _) => " ".to_owned(),
            ("mfrac", [above, below]) => {
                shape = Shape::Fraction;
                // Letters side by side are a product, all of which is below the bar.
                let is_product = below.chars().filter(|c| c.is_alphabetic()).count() > 1;
                let below = if is_product {
                    format!("({below})")
                } else {
                    grouped(below)
                };
                format!("{}/{below}", grouped(above))
            }
            ("binomial", [above, below]) => format!("{} choose {}", grouped(above), grouped(below)),
            ("msup" | "mover", [text, power]) => base(text) + &script('^', power),
            ("msub" | "munder" | "msubsup" | "munderover", [text, rest @ ..]) => {
                base(text) + &scripts(rest)
            }
            ("mmultiscripts", [text, rest @ ..]) => {
                let divider = self.parts[1..]
                    .iter()
                    .position(|part| part.shape == Shape::Divider);
                match divider {
                    Some(at) => format!(
                        " {} {}{}",
                        scripts(&rest[at + 1..]),
                        base(text),
                        scripts(&rest[..at])
                    ),
                    None => base(text) + &scripts(rest),
                }
            }
            ("msqrt", _) => format!("sqrt({})", row(&self.parts)),
            ("mroot", [text, degree]) => format!("root({text}, {degree})"),
            ("mfenced", _) => format!("({})", texts.join(", ")),
            ("mtr" | "mlabeledtr", _) => texts.join(", "),
            ("mtable", _) => format!("[{}]", texts.join("; ")),
            (name, _) => {
                shape = match &self.parts[..] {
                    [only] if name == "mi" && only.text.chars().count() == 1 => Shape::Letter,
                    [only] => only.shape,
                    _ => Shape::Plain,
                };
                row(&self.parts)
            }
        };
        Some(Part { text, shape })
    }
}

/// Parts side by side, with a space or brackets wherever two would read as one.
fn row(parts: &[Part]) -> String {
    let mut text = String::new();
    let starts_operand = |part: &Part| {
        part.text
            .starts_with(|c: char| c.is_alphanumeric() || c == '(')
    };
    let mut takes_letter = false;
    for (index, part) in parts.iter().enumerate() {
        let is_factor = part.shape == Shape::Fraction
            && parts[index + 1..]
                .iter()
                .find(|it| !it.text.trim().is_empty())
                .is_some_and(starts_operand);
        let would_join =
            text.ends_with(char::is_alphanumeric) && part.text.starts_with(char::is_alphanumeric);
        // A number or a letter may be followed by a letter, as in 2xy.
        if would_join && !(takes_letter && part.shape == Shape::Letter) {
            text.push(' ');
        }
        text += &if is_factor {
            format!("({})", part.text)
        } else {
            part.text.clone()
        };
        takes_letter = part.shape == Shape::Letter || part.text.chars().all(char::is_numeric);
    }
    text
}
