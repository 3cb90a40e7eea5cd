//! `toolrack import`: a client's list of MCP servers as `[mcp.NAME]` tables.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::{Result, terminal};
use crate::extend::names::is_portable_char;

const KNOWN_KEYS: [&str; 10] = [
    "type",
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "headers",
    "disabled",
];
const SECRET_WORDS: &str = "key|token|secret|pass|pwd|auth|credential|cookie|header|bearer|dsn";

/// A flag whose next argument is likely to be a secret.
static SECRET_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)^(-[kpH]|-[\w-]*({SECRET_WORDS}|\bpat\b)[\w-]*)$"
    ))
});
/// A labelled value, or a URL with a password or a query.
static HOLDS_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?i)({SECRET_WORDS})[\w-]*\\?"?\s*[=:]|bearer |^[A-Z_]+=.|://[^/]*@|://.*\?."#
    ))
});
static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(--[a-z-]+|[A-Z]+_[A-Z_]+)="));
static LONG_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[A-Za-z0-9]{16,}|[0-9a-fA-F-]{32,}"));
/// How clients refer to a variable.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(?:env:)?([A-Z_][A-Z0-9_]*)\}"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(clap::Args)]
pub(super) struct Import {
    /// A client's JSON config, with `mcpServers` or `servers`
    file: PathBuf,
}

/// One server's table in the making.
struct Converter<'a> {
    name: &'a str,
    server: &'a Value,
    notes: &'a mut Vec<String>,
}

impl Import {
    pub(super) fn run(&self) -> Result<()> {
        let file = self.file.display();
        let bytes =
            std::fs::read(&self.file).map_err(|error| format!("cannot read {file}: {error}"))?;
        let root = jsonc_parser::cst::CstRootNode::parse(
            &encoding_rs::UTF_8.decode(&bytes).0,
            &Default::default(),
        );
        let config = root
            .map_err(|error| format!("{file} is not valid JSON: {error}"))?
            .to_serde_value()
            .unwrap_or_default();
        let places = [
            &config["mcpServers"],
            &config["servers"],
            &config["mcp"]["servers"],
        ];
        let servers = places
            .into_iter()
            .filter_map(Value::as_object)
            .find(|it| !it.is_empty());
        let servers = servers
            .ok_or_else(|| format!("{file} lists no server under `mcpServers` or `servers`"))?;
        let (mut tables, mut notes) = (Table::new(), Vec::new());
        tables.set_implicit(true);
        for (name, server) in servers {
            let mut key: String = name
                .chars()
                .map(|c| if is_portable_char(c) { c } else { '_' })
                .collect();
            while tables.contains_key(&key) {
                key.push('_');
            }
            match (Converter {
                name: &key,
                server,
                notes: &mut notes,
            })
            .table()
            {
                Ok(table) => tables[&key] = Item::Table(table),
                Err(why) => notes.push(format!("{key} is left out: {why}")),
            }
        }
        notes.extend(disagreements(servers));
        notes
            .iter()
            .for_each(|note| eprintln!("{}", terminal::harmless(note)));
        if tables.is_empty() {
            return Err(format!("no server of {file} can be mounted").into());
        }
        let mut document = DocumentMut::new();
        document["mcp"] = Item::Table(tables);
        // The empty line keeps the tables apart from a file that they are added to.
        terminal::print(&format!("\n{}", document.to_string().trim()))
    }
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// All mounts take their variables from one environment.
fn disagreements(servers: &Map<String, Value>) -> impl Iterator<Item = String> {
    let all = || servers.values().flat_map(|server| fields(&server["env"]));
    let names = all()
        .filter(|(name, value)| all().any(|other| other.0 == *name && other.1 != *value))
        .map(|(name, _)| name);
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(|name| {
        format!(r#"{name} differs between servers; for one of them, start its command with "env", "{name}=${{env:OTHER_NAME}}" and take {name} off its `env`"#)
    })
}

impl Converter<'_> {
    fn table(mut self) -> Result<Table, &'static str> {
        let (server, mut table) = (self.server, Table::new());
        let url = ["url", "serverUrl", "httpUrl"]
            .into_iter()
            .find_map(|key| server[key].as_str());
        match (server["command"].as_str(), url) {
            _ if server["disabled"] == true => return Err("it is disabled"),
            _ if server["type"] == "sse" => {
                return Err("it uses the old SSE transport; mount its streamable HTTP address");
            }
            (Some(program), _)
                if std::path::Path::new(program)
                    .file_stem()
                    .is_some_and(|it| it == "toolrack") =>
            {
                return Err("it is toolrack itself");
            }
            (Some(program), _) => self.command(program, &mut table),
            (None, Some(url)) => self.remote(url, &mut table),
            (None, None) => return Err("it has neither `command` nor `url`"),
        }
        for (key, _) in fields(server).filter(|(key, _)| !KNOWN_KEYS.contains(&key.as_str())) {
            self.notes
                .push(format!("{}: `{key}` is not carried over", self.name));
        }
        Ok(table)
    }

    fn command(&mut self, program: &str, table: &mut Table) {
        let arguments = self.server["args"].as_array().into_iter().flatten();
        let arguments =
            arguments.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        // Some clients take a whole command line as the program.
        let is_line = self.server.get("args").is_none() && !std::path::Path::new(program).exists();
        let words: Vec<_> = if is_line {
            program.split_whitespace().map(str::to_owned).collect()
        } else {
            std::iter::once(program.to_owned())
                .chain(arguments)
                .collect()
        };
        let mut command = Array::from_iter(words.first());
        for (position, [before, word]) in words.array_windows().enumerate() {
            let is_secret = SECRET_FLAG.is_match(before) && !word.starts_with('-');
            command.push(self.shown(word, is_secret, &format!("argument {}", position + 1)));
        }
        table["command"] = value(command);
        if let Some(folder) = self.server["cwd"].as_str() {
            table["cwd"] = value(self.shown(folder, false, "cwd"));
        }
        let names: Vec<_> = fields(&self.server["env"]).map(|(name, _)| name).collect();
        if names.iter().any(|name| *name == "PATH") {
            self.notes.push(format!(
                "{}: toolrack's own PATH is used to find and run it",
                self.name
            ));
        }
        let names: Vec<_> = names.into_iter().filter(|name| *name != "PATH").collect();
        if !names.is_empty() {
            self.notes.extend(
                names
                    .iter()
                    .map(|name| format!("{}: set {name} to its value under `env`", self.name)),
            );
            table["env"] = value(Array::from_iter(names));
        }
    }

    fn remote(&mut self, url: &str, table: &mut Table) {
        table["url"] = value(self.shown(url, false, "url"));
        let mut credentials = Array::new();
        for (header, text) in fields(&self.server["headers"]) {
            let text = text.as_str().unwrap_or_default();
            let token = text
                .strip_prefix("Bearer ")
                .filter(|_| header.eq_ignore_ascii_case("authorization"));
            let referred = REFERENCE
                .captures(token.unwrap_or(text))
                .filter(|it| it[0] == *token.unwrap_or(text));
            let variable = match referred {
                Some(found) => found[1].to_owned(),
                None if token.is_some() => self.variable("token"),
                None => self.variable(&format!("header {header}")),
            };
            credentials.push(match token {
                Some(_) => InlineTable::from_iter([("type", "bearer"), ("env", &variable)]),
                None => InlineTable::from_iter([
                    ("type", "header"),
                    ("name", header),
                    ("env", &variable),
                ]),
            });
        }
        if !credentials.is_empty() {
            table["auth"] = value(credentials);
        }
    }

    /// `text`, or a variable in its place if it may hold a secret.
    fn shown(&mut self, text: &str, is_secret: bool, what: &str) -> String {
        let literal = REFERENCE.replace_all(text, "");
        let is_random =
            |word: regex::Match<'_>| word.as_str().contains(|c: char| c.is_ascii_digit());
        let is_a_variables_value = fields(&self.server["env"])
            .filter_map(|(_, it)| it.as_str())
            .any(|it| it.len() >= 8 && literal.contains(it));
        let is_labelled = (is_secret || HOLDS_SECRET.is_match(text))
            && !literal.trim_end().is_empty()
            && !(literal != text && literal.ends_with(['=', ':', ' ']));
        if is_labelled || is_a_variables_value || LONG_WORD.find_iter(&literal).any(is_random) {
            // A flag's name is no secret, and shows what the variable is for.
            let flag = FLAG
                .find(text)
                .filter(|_| !is_secret)
                .map_or("", |it| it.as_str());
            let variable = self.variable(what);
            if let Some(note) = self.notes.last_mut().filter(|_| !flag.is_empty()) {
                *note += &format!(", after {flag}");
            }
            return format!("{flag}${{env:{variable}}}");
        }
        if literal.contains("${") {
            self.notes.push(format!(
                "{}: its {what} holds a placeholder of the client's; write the value in its place",
                self.name
            ));
        }
        REFERENCE.replace_all(text, "$${env:$1}").into_owned()
    }

    fn variable(&mut self, what: &str) -> String {
        let name = format!("{} {what}", self.name)
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = if name.starts_with(|c: char| c.is_ascii_digit()) {
            format!("_{name}")
        } else {
            name
        };
        self.notes
            .push(format!("{}: set {name} to its {what}", self.name));
        name
    }
}
