//! Resource URIs with variables: `{name}` takes one path segment, `{+name}` takes several.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

#[derive(Debug, Clone)]
pub(crate) struct UriTemplate {
    text: String,
    /// `None` for a plain URI. A regex matches in linear time, however variables and text mix.
    pattern: Option<regex::Regex>,
    variables: Vec<String>,
}

impl UriTemplate {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let fault = |what: &str| format!("the URI `{text}` {what}");
        if !text
            .split('{')
            .next()
            .is_some_and(|start| start.contains(':'))
        {
            return Err(fault("has no scheme; write it like `notes://today`"));
        }
        let mut pieces = text.split('{');
        let mut pattern = format!("^{}", regex::escape(pieces.next().unwrap_or_default()));
        let mut variables = Vec::new();
        for piece in pieces {
            let (name, literal) = piece
                .split_once('}')
                .ok_or_else(|| fault("has an open `{`"))?;
            let (name, takes) = match name.strip_prefix('+') {
                Some(name) => (name, "(.+?)"),
                None => (name, "([^/?#]+?)"),
            };
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(fault("may hold only `{name}` and `{+name}` variables"));
            }
            variables.push(name.to_owned());
            pattern.push_str(takes);
            pattern.push_str(&regex::escape(literal));
        }
        pattern.push('$');
        let pattern = (!variables.is_empty())
            .then(|| regex::Regex::new(&pattern))
            .transpose();
        let pattern = pattern.map_err(|_| fault("is too long"))?;
        Ok(Self {
            text: text.to_owned(),
            pattern,
            variables,
        })
    }

    /// Another server's plain URI.
    pub(crate) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            pattern: None,
            variables: Vec::new(),
        }
    }

    /// Another server's template, which may use all of RFC 6570. That server reads the variables, so
    /// this only has to tell which URIs are its.
    pub(crate) fn foreign(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let mut pattern = format!("^{}", regex::escape(pieces.next().unwrap_or_default()));
        let mut variables = Vec::new();
        for piece in pieces {
            let (expression, literal) = piece.split_once('}').ok_or("has an open `{`")?;
            pattern.push_str(&match expression.chars().next() {
                Some(lead @ ('#' | '/' | '.' | ';' | '?' | '&')) => format!("((?:[{lead}].*?)?)"),
                Some(lead) if lead == '+' || expression.ends_with('*') => "(.+?)".to_owned(),
                _ => "([^/]+?)".to_owned(),
            });
            pattern.push_str(&regex::escape(literal));
            variables.push(expression.to_owned());
        }
        let pattern = regex::Regex::new(&(pattern + "$")).map_err(|_| "is too long")?;
        Ok(Self {
            text: text.to_owned(),
            pattern: Some(pattern),
            variables,
        })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The decoded variables of `uri`, if it fits.
    pub(crate) fn read(&self, uri: &str) -> Option<Map<String, Value>> {
        let Some(pattern) = &self.pattern else {
            return (uri == self.text).then(Map::new);
        };
        let captures = pattern.captures(uri)?;
        let values = captures.iter().skip(1).flatten();
        std::iter::zip(&self.variables, values)
            .map(|(name, value)| {
                let value = percent_decode_str(value.as_str()).decode_utf8().ok()?;
                Some((name.clone(), value.into()))
            })
            .collect()
    }
}
