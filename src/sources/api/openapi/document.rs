//! A description and the files that it refers to. No I/O happens here.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, OnceLock};

use percent_encoding::percent_decode_str;
use serde_json::json;
use url::Url;

use super::node::Node;
use super::yaml;

const MAX_REFERENCE_CHAIN: usize = 32;

/// A Swagger 2.0 or OpenAPI 3 description.
#[derive(Debug)]
pub(in crate::sources::api) struct Document {
    pub(super) root: Node,
    pub(super) url: Url,
    /// The other files by URL, or why one is not there.
    files: HashMap<String, Result<Node, String>>,
    /// Every distinct `$ref`: `#pointer` into the root, or `url#pointer`.
    references: BTreeSet<Box<str>>,
    wanted: Vec<Url>,
    usable_patterns: Mutex<HashMap<String, bool>>,
    /// The names of the schemas that inherit from each schema with a discriminator, by its address.
    pub(super) heirs: OnceLock<HashMap<usize, Vec<String>>>,
}

impl Document {
    /// The description in `bytes`, whose references are relative to `url`.
    pub fn parse(bytes: &[u8], url: Url) -> Result<Self, String> {
        let mut root = parse(bytes)?;
        let version = root
            .at("openapi")
            .name()
            .or_else(|| root.at("swagger").name());
        match version {
            Some(version) if version.starts_with(['2', '3']) => {}
            None if root.at("paths").is_map() => {}
            Some(version) => {
                return Err(format!(
                    "version {version:.20} is not supported; Swagger 2.0 and OpenAPI 3 are"
                ));
            }
            None => {
                return Err(
                    "not an API description: it has no `openapi`, `swagger` or `paths` key"
                        .to_owned(),
                );
            }
        }
        let mut document = Self {
            root: Node::Null,
            url: url.clone(),
            files: HashMap::new(),
            references: BTreeSet::new(),
            wanted: Vec::new(),
            usable_patterns: Mutex::default(),
            heirs: OnceLock::new(),
        };
        document.anchor(&mut root, &url);
        document.root = root;
        Ok(document)
    }

    /// A file that is referred to and has not been added yet.
    pub(super) fn next_wanted(&mut self) -> Option<Url> {
        self.wanted.pop()
    }

    pub(super) fn add_file(&mut self, url: &Url, bytes: Result<Vec<u8>, String>) {
        let mut file = bytes.and_then(|bytes| parse(&bytes));
        if let Ok(file) = &mut file {
            self.anchor(file, url);
        }
        self.files.insert(url.to_string(), file);
    }

    /// Rewrites the references in `file` so that they resolve the same way from any file.
    fn anchor(&mut self, file: &mut Node, base: &Url) {
        let in_root = *base == self.url;
        file.for_each_reference(&mut |reference| {
            let (address, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            if !(in_root && address.is_empty())
                && let Ok(target) = base.join(address)
            {
                let address = if target == self.url {
                    ""
                } else {
                    target.as_str()
                };
                *reference = format!("{address}#{pointer}").into();
                if !address.is_empty() && !self.files.contains_key(address) {
                    self.files
                        .insert(address.to_owned(), Err("it was not read".to_owned()));
                    self.wanted.push(target);
                }
            }
            if !self.references.contains(reference) {
                self.references.insert(reference.clone());
            }
        });
    }

    /// What one `$ref` points at.
    pub(super) fn target(&self, reference: &str) -> Result<&Node, String> {
        let (address, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let shown = || self.shorten(address, pointer);
        let file = match self.files.get(address) {
            None if address.is_empty() => &self.root,
            Some(Ok(file)) => file,
            Some(Err(reason)) => {
                return Err(format!("cannot follow the reference {}: {reason}", shown()));
            }
            None => return Err(format!("the reference {} is not an address", shown())),
        };
        let found =
            pointer
                .split('/')
                .filter(|step| !step.is_empty())
                .try_fold(file, |node, step| {
                    let key = percent_decode_str(step)
                        .decode_utf8_lossy()
                        .replace("~1", "/")
                        .replace("~0", "~");
                    node.get(&key)
                        .or_else(|| node.get(step))
                        .or_else(|| node.items().get(key.parse::<usize>().ok()?))
                });
        found
            .or_else(|| self.anchored(pointer))
            .ok_or_else(|| format!("the reference {} points at nothing", shown()))
    }

    /// The named schema that carries this `$anchor`.
    fn anchored(&self, name: &str) -> Option<&Node> {
        let schemas = self
            .root
            .at("components")
            .at("schemas")
            .entries()
            .take_while(|_| !name.contains('/'));
        schemas
            .map(|(_, schema)| schema)
            .find(|schema| schema.at("$anchor").text() == Some(name))
    }

    fn shorten(&self, address: &str, pointer: &str) -> String {
        let relative = Url::parse(address)
            .ok()
            .and_then(|url| self.url.make_relative(&url));
        let shown = format!("{}#{pointer}", relative.as_deref().unwrap_or(address));
        format!("{:?}", shown.trim_end_matches('#'))
    }

    /// `node`, or what it refers to.
    pub(super) fn resolve<'d>(&'d self, mut node: &'d Node) -> Result<&'d Node, String> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match node.at("$ref").text() {
                Some(reference) => node = self.target(reference)?,
                None => return Ok(node),
            }
        }
        Err("its references go round in a circle".to_owned())
    }

    /// The value of `key`, followed if it is a reference; null if either is missing.
    pub(super) fn field<'d>(&'d self, node: &'d Node, key: &str) -> &'d Node {
        self.resolve(node.at(key)).unwrap_or(&Node::Null)
    }

    /// What is wrong with each reference that cannot be followed.
    pub fn broken_references(&self) -> impl Iterator<Item = String> {
        self.references
            .iter()
            .filter_map(|reference| self.target(reference).err())
    }

    /// Operations that the API calls, and that nobody can call on it.
    pub fn webhooks(&self) -> impl Iterator<Item = &str> {
        self.field(&self.root, "webhooks")
            .entries()
            .map(|(name, _)| name)
    }

    pub fn title(&self) -> Option<&str> {
        self.field(&self.root, "info")
            .at("title")
            .text()
            .filter(|title| !title.trim().is_empty())
    }

    /// Whether the validator can compile `pattern`. Descriptions borrow from many regex dialects.
    pub(super) fn can_enforce(&self, pattern: &str) -> bool {
        let mut known = self
            .usable_patterns
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        *known.entry(pattern.to_owned()).or_insert_with(|| {
            crate::extend::schema::Validator::new(&json!({ "pattern": pattern })).is_ok()
        })
    }
}

/// Reads JSON or YAML.
fn parse(bytes: &[u8]) -> Result<Node, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if !text.trim_start().starts_with('{') {
        return yaml::parse(&text).map_err(|problem| format!("not valid YAML: {problem}"));
    }
    // YAML also reads what JSON forbids but people write, such as a trailing comma.
    serde_json::from_str(&text)
        .or_else(|error| yaml::parse(&text).map_err(|_| format!("not valid JSON: {error}")))
}
