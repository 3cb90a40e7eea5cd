//! Path templates such as `/users/{id}`, and the spellings of a placeholder that takes slashes.

/// What stands between one pair of braces.
#[derive(Clone, Copy)]
pub(in crate::sources::api) struct Placeholder<'a> {
    pub written: &'a str,
    pub name: &'a str,
    /// The segments that a value must have, as in `{name=shelves/*}`.
    pub shape: Option<&'a str>,
}

impl Placeholder<'_> {
    /// Descriptions name the parameter with or without the marks around it.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.written == name
    }

    /// RFC 6570's `{+x}`, whose value keeps all reserved characters.
    pub fn keeps_reserved(&self) -> bool {
        self.written.starts_with('+')
    }

    /// `{x+}`, `{*x}` and `{x=a/*}` are how other routers spell several segments.
    pub fn takes_slashes(&self) -> bool {
        self.written != self.name && self.shape != Some("*")
    }

    /// The pattern that `value` should match, if it does not and so would name another resource.
    pub fn unmet_shape(&self, value: &str) -> Option<&str> {
        let mut segments = value.split('/');
        let shape = self.shape.filter(|shape| *shape != "*")?;
        let fits = shape.split('/').all(|wanted| match wanted {
            "**" => segments.by_ref().last().is_some(),
            "*" => segments.next().is_some_and(|segment| !segment.is_empty()),
            literal => segments.next() == Some(literal),
        });
        (!fits || segments.next().is_some()).then_some(shape)
    }
}

pub(in crate::sources::api) fn placeholders(path: &str) -> impl Iterator<Item = Placeholder<'_>> {
    let between_braces = (path.split('{').skip(1)).filter_map(|rest| Some(rest.split_once('}')?.0));
    between_braces.map(|written| {
        let (name, shape) =
            (written.split_once('=')).map_or((written, None), |(name, shape)| (name, Some(shape)));
        Placeholder {
            written,
            name: name.trim_matches(['+', '*']),
            shape,
        }
    })
}
