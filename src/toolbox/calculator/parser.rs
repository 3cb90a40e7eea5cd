//! A recursive-descent parser that evaluates as it goes.

use super::number::{Budget, Number};
use super::tokens::{self, COMMA_HINT, PERCENT_HINT, Placed, Token};
use super::{functions, power, refuse};
use crate::{Result, Stop};

const MAX_CHARS: usize = 25_000;
const MAX_DEPTH: usize = 100;

pub(super) fn evaluate(expression: &str, stop: &Stop) -> Result<Number> {
    if expression.chars().nth(MAX_CHARS).is_some() {
        return refuse(format!(
            "The expression is over the limit of {MAX_CHARS} characters. Split it into steps."
        ));
    }
    let mut parser = Parser {
        expression,
        tokens: tokens::split(expression)?,
        next: 0,
        depth: 0,
        budget: Budget::until(stop.clone()),
    };
    let value = parser.sum()?;
    match parser.peek() {
        Token::End => Ok(value),
        _ => parser.expected("an operator"),
    }
}

struct Parser<'a> {
    expression: &'a str,
    tokens: Vec<Placed<'a>>,
    next: usize,
    depth: usize,
    budget: Budget,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Number> {
        let mut value = self.product()?;
        while let Some(symbol) = self.take("+-") {
            let right = self.product()?;
            let right = if symbol == '-' { right.negate() } else { right };
            value = self.budget.admit(value.add(&right)?)?;
        }
        Ok(value)
    }

    fn product(&mut self) -> Result<Number> {
        let mut value = self.signed()?;
        while let Some(symbol) = self.take("*/%") {
            let right = self.signed()?;
            value = self.budget.admit(match symbol {
                '*' => value.multiply(&right)?,
                '/' => value.divide(&right)?,
                _ => value.remainder(&right)?,
            })?;
        }
        Ok(value)
    }

    /// Every cycle of the grammar passes through here, so this is where depth is bounded.
    fn signed(&mut self) -> Result<Number> {
        self.depth += 1;
        if self.depth > MAX_DEPTH + 1 {
            return refuse(format!(
                "The expression nests more than {MAX_DEPTH} levels deep. Split it into steps."
            ));
        }
        let value = match self.take("+-√") {
            Some('-') => self.signed()?.negate(),
            Some('√') => power::root(&self.signed()?, &Number::whole(2))?,
            Some(_) => self.signed()?,
            None => self.power()?,
        };
        self.depth -= 1;
        self.budget.admit(value)
    }

    fn power(&mut self) -> Result<Number> {
        let mut base = self.atom()?;
        if self.take("!").is_some() {
            base = functions::factorial(&base)?;
        }
        if self.take("^").is_none() {
            return Ok(base);
        }
        power::raise(&self.budget.admit(base)?, &self.signed()?)
    }

    fn atom(&mut self) -> Result<Number> {
        match self.peek() {
            Token::Number(text) => {
                self.next += 1;
                Number::parse(text)
            }
            Token::Name(name) => {
                self.next += 1;
                let name = name.to_ascii_lowercase();
                if self.take("(").is_none() {
                    return functions::constant(&name);
                }
                let mut arguments = vec![self.sum()?];
                while self.take(",").is_some() {
                    arguments.push(self.sum()?);
                }
                self.close()?;
                functions::call(&name, &arguments, &mut self.budget)
            }
            Token::Symbol('(') => {
                self.next += 1;
                let value = self.sum()?;
                self.close()?;
                Ok(value)
            }
            _ => self.expected("a number"),
        }
    }

    fn close(&mut self) -> Result<()> {
        match self.take(")") {
            Some(_) => Ok(()),
            None => self.expected("a closing bracket"),
        }
    }

    fn peek(&self) -> Token<'a> {
        self.tokens.get(self.next).map_or(Token::End, |next| next.0)
    }

    /// Consumes the next token if it is one of `symbols`.
    fn take(&mut self, symbols: &str) -> Option<char> {
        match self.peek() {
            Token::Symbol(symbol) if symbols.contains(symbol) => {
                self.next += 1;
                Some(symbol)
            }
            _ => None,
        }
    }

    fn expected<T>(&self, wanted: &str) -> Result<T> {
        let place = match self.tokens.get(self.next) {
            Some(&(_, at)) => format!("character {}", tokens::position(self.expression, at)),
            None => "the end".into(),
        };
        let previous = self.tokens[..self.next].last().map(|last| last.0);
        let hint = match (previous, self.peek()) {
            (Some(Token::Symbol('%')), _) => PERCENT_HINT,
            (_, Token::Symbol(',')) => COMMA_HINT,
            (_, Token::Number(_) | Token::Name(_) | Token::Symbol('(' | '√')) => {
                "Write multiplication with *, as in 2*pi."
            }
            _ => "An expression looks like (1.5 + 2) * sqrt(9).",
        };
        refuse(format!("Expected {wanted} at {place}. {hint}"))
    }
}
