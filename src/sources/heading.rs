//! What filters and search know of a tool.

/// A tool's name and what it does.
#[derive(Debug, Clone, Default)]
pub struct Heading {
    /// The tool's name.
    pub name: String,
    /// The HTTP method in capitals, or empty if the tool is no HTTP request.
    pub method: String,
    /// The path of that request.
    pub path: String,
    /// Its topics.
    pub tags: Vec<String>,
    /// One line of plain text.
    pub summary: String,
    /// The tool's description.
    pub description: String,
    /// Whether it changes nothing.
    pub read_only: bool,
    /// Whether the tool is deprecated.
    pub deprecated: bool,
}

impl Heading {
    pub(super) fn of(entry: &crate::Entry) -> Self {
        Self {
            name: entry.name().to_owned(),
            summary: super::words::summary(entry.description()),
            description: entry.description().to_owned(),
            read_only: entry.is_read_only(),
            ..Self::default()
        }
    }

    /// Such as `GET /pets/{id}`, or empty if the tool is no HTTP request.
    pub fn endpoint(&self) -> String {
        format!("{} {}", self.method, self.path)
            .trim_start()
            .to_owned()
    }
}
