//! Finding a description's operations and the parts of each, in both Swagger's and OpenAPI's
//! layout. Whatever keeps an operation from being served is found here, at start-up.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use reqwest::Method;

use super::Document;
use super::node::Node;
use crate::sources::Heading;
use crate::sources::api::upstream::is_read;
use crate::sources::api::upstream::style::Location;
use crate::sources::words;

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];
const SUMMARY_CHARS: usize = 140;
const DESCRIPTION_CHARS: usize = 800;

/// Where an operation stands in its description.
#[derive(Debug, Clone)]
pub(super) struct Address {
    section: &'static str,
    pub path: String,
    /// The method as the description spells it.
    pub key: String,
}

pub(super) struct Endpoint<'d> {
    pub document: &'d Document,
    pub operation: &'d Node,
    /// The path item, or its parts when it has both a `$ref` and fields of its own.
    item: [&'d Node; 2],
}

/// A parameter, with Swagger's `body` and `formData` ones.
pub(super) struct Declared<'d> {
    pub name: String,
    pub place: String,
    pub node: &'d Node,
}

/// Every operation's address, and for each path that cannot be read at all, the reason.
pub(super) fn addresses(document: &Document) -> (Vec<Address>, Vec<(String, String)>) {
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    for section in ["paths", "x-ms-paths"] {
        let paths = document
            .resolve(document.root.at(section))
            .unwrap_or_else(|reason| {
                unreadable.push((section.to_owned(), reason));
                &Node::Null
            });
        for (path, item) in paths.entries().filter(|(path, _)| !path.starts_with("x-")) {
            let target = document.resolve(item).and_then(|target| match target {
                Node::Null => Ok(target),
                _ if target.is_map() => Ok(target),
                _ => Err("the path item is not an object".to_owned()),
            });
            let target = target
                .map_err(|reason| unreadable.push((path.to_owned(), reason)))
                .unwrap_or(item);
            let parts = if std::ptr::eq(item, target) {
                &[item][..]
            } else {
                &[item, target]
            };
            for (key, _) in parts.iter().flat_map(|part| operations_of(document, part)) {
                found.push(Address {
                    section,
                    path: path.to_owned(),
                    key: key.to_owned(),
                });
            }
        }
    }
    (found, unreadable)
}

fn operations_of<'d>(
    document: &'d Document,
    item: &'d Node,
) -> impl Iterator<Item = (&'d str, &'d Node)> {
    let standard = item.entries().filter(|(key, _)| {
        METHODS
            .iter()
            .any(|method| method.eq_ignore_ascii_case(key))
    });
    standard.chain(document.field(item, "additionalOperations").entries())
}

impl Address {
    pub fn method(&self) -> Result<Method, String> {
        self.key
            .to_ascii_uppercase()
            .parse()
            .map_err(|_| format!("{:?} is not an HTTP method", self.key))
    }
}

impl<'d> Endpoint<'d> {
    pub fn find(document: &'d Document, address: &Address) -> Result<Self, String> {
        let own = document
            .field(&document.root, address.section)
            .at(&address.path);
        let item = [own, document.resolve(own).unwrap_or(own)];
        let operation = item
            .iter()
            .flat_map(|part| operations_of(document, part))
            .find(|(key, _)| *key == address.key);
        let (_, operation) =
            operation.ok_or("its path is declared again further down, which replaces it")?;
        match document.resolve(operation)? {
            operation if operation.is_map() => Ok(Self {
                document,
                operation,
                item,
            }),
            _ => Err("the operation is not an object".to_owned()),
        }
    }

    pub fn get(&self, key: &str) -> &'d Node {
        self.document.field(self.operation, key)
    }

    /// The operation's value for `key`, or else its path's, or else the description's.
    pub fn inherited(&self, key: &str) -> &'d Node {
        let levels = [
            self.operation,
            self.item[0],
            self.item[1],
            &self.document.root,
        ];
        let mut values = levels
            .into_iter()
            .map(|level| self.document.field(level, key));
        values
            .find(|value| !value.items().is_empty())
            .unwrap_or(&Node::Null)
    }

    /// The heading, with the operation's id as its name for now.
    pub fn heading(&self, address: &Address) -> Result<Heading, String> {
        let prose = |key: &str, chars| {
            let text = self.get(key).text().or_else(|| self.item[1].at(key).text());
            words::plain(text.unwrap_or_default(), chars)
        };
        let (summary, details) = (
            prose("summary", SUMMARY_CHARS),
            prose("description", DESCRIPTION_CHARS),
        );
        let mut heading = Heading {
            name: self.get("operationId").name().unwrap_or_default(),
            method: address.method()?.to_string(),
            read_only: is_read(&address.method()?),
            path: address.path.clone(),
            tags: self
                .get("tags")
                .items()
                .iter()
                .filter_map(Node::name)
                .collect(),
            deprecated: self.get("deprecated").is_true(),
            ..Heading::default()
        };
        let lead = if details.starts_with(summary.trim_end_matches(['.', '…'])) {
            ""
        } else {
            &summary
        };
        let warning = if heading.deprecated {
            "Deprecated."
        } else {
            ""
        };
        let lines = [warning, lead, &details, &heading.endpoint()];
        heading.description = lines
            .into_iter()
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        heading.summary = match summary.is_empty() {
            true => words::plain(words::first_sentence(&details), SUMMARY_CHARS),
            false => summary,
        };
        Ok(heading)
    }

    /// The path's parameters and the operation's, which replace those of the same name and place.
    pub fn parameters(&self) -> Result<Vec<Declared<'d>>, String> {
        let mut parameters = Vec::new();
        let mut positions = HashMap::new();
        for owner in [self.item[1], self.item[0], self.operation] {
            for node in self.document.resolve(owner.at("parameters"))?.items() {
                let declared = Declared::new(self.document.resolve(node)?)?;
                let name = if declared.place == "header" {
                    declared.name.to_lowercase()
                } else {
                    declared.name.clone()
                };
                let position = *positions
                    .entry((name, declared.place.clone()))
                    .or_insert(parameters.len());
                match parameters.get_mut(position) {
                    Some(earlier) => *earlier = declared,
                    None => parameters.push(declared),
                }
            }
        }
        Ok(parameters)
    }

    /// The media types that the body can have, each with the object that holds its `schema`.
    pub fn media(&self) -> Result<Vec<(&'d str, &'d Node)>, String> {
        let body = self.document.resolve(self.operation.at("requestBody"))?;
        let content = self.document.resolve(body.at("content"))?;
        content
            .entries()
            .map(|(media_type, media)| Ok((media_type, self.document.resolve(media)?)))
            .collect()
    }

    /// Fails if a request for this operation could not be built.
    pub fn vet(&self) -> Result<(), String> {
        let parameters = self.parameters()?;
        let media = self.media()?;
        for owner in parameters
            .iter()
            .map(|parameter| parameter.node)
            .chain(media.iter().map(|(_, media)| *media))
        {
            self.document.resolve(owner.at("schema"))?;
        }
        let is_unsendable = |name: &str| reqwest::header::HeaderName::try_from(name).is_err();
        match parameters.iter().find(|parameter| {
            parameter.place == "header"
                && is_unsendable(&parameter.name)
                && parameter.node.at("required").is_true()
        }) {
            Some(header) => Err(format!(
                "it needs a header {:?}, which is not a valid header name",
                header.name
            )),
            None => Ok(()),
        }
    }

    /// The names of the headers that any of the responses declares.
    pub fn response_headers(&self) -> Arc<[String]> {
        let responses = self.get("responses").entries();
        let responses = responses.filter_map(|(_, response)| self.document.resolve(response).ok());
        let headers =
            responses.flat_map(|response| self.document.field(response, "headers").entries());
        let names: BTreeSet<_> = headers.map(|(name, _)| name.to_owned()).collect();
        names.into_iter().collect()
    }

    /// What to ask for in `Accept`: JSON first, if the operation offers it among other things.
    pub fn accept(&self) -> Option<String> {
        let successes = self
            .get("responses")
            .entries()
            .filter(|(status, _)| status.starts_with('2'));
        let offered = successes
            .filter_map(|(_, response)| self.document.resolve(response).ok())
            .flat_map(|response| {
                self.document
                    .field(response, "content")
                    .entries()
                    .map(|(media_type, _)| media_type)
            });
        let offered: Vec<_> = offered
            .chain(
                self.inherited("produces")
                    .items()
                    .iter()
                    .filter_map(Node::text),
            )
            .collect();
        let json = offered
            .iter()
            .find(|media_type| **media_type == "application/json");
        let json = json.or_else(|| {
            offered
                .iter()
                .find(|media_type| media_type.contains("json") && !media_type.contains('*'))
        })?;
        // Ask for one type where possible, since some APIs ignore a list. Add `*/*` only if the
        // operation also offers downloads.
        let only_json = offered
            .iter()
            .all(|media_type| media_type.contains("json") || media_type.contains("xml"));
        json.parse::<mime::Mime>().ok().map(|json| {
            if only_json {
                json.to_string()
            } else {
                format!("{json}, */*;q=0.1")
            }
        })
    }
}

impl<'d> Declared<'d> {
    fn new(node: &'d Node) -> Result<Self, String> {
        let place = node
            .at("in")
            .text()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let name = node.at("name").name().filter(|name| !name.is_empty());
        let name = name
            .or_else(|| (place == "body").then(|| place.clone()))
            .ok_or("a parameter has no name")?;
        if Location::parse(&place).is_none()
            && !matches!(&*place, "body" | "formdata" | "querystring")
        {
            return Err(format!(
                "the parameter {name:?} does not say where it goes: `in` is {place:?}"
            ));
        }
        Ok(Self { name, place, node })
    }

    /// The parameter's schema. Swagger writes it on the parameter itself.
    pub fn schema(&self) -> &'d Node {
        let content = self.node.at("content").entries().next();
        self.node
            .get("schema")
            .or(content.map(|(_, media)| media.at("schema")))
            .unwrap_or(self.node)
    }
}
