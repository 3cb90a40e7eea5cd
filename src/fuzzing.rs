//! What the targets in `fuzz/` run. Each function takes any bytes, and panics if a parser breaks a
//! promise. The tests below give them their seeds, and seeded mutations of those.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::handler::arguments::Contract;
use crate::handler::{Requester, Round};
use crate::prelude::*;
use crate::protocol::{Session, UriTemplate};
use crate::server::seal::Seal;
use crate::server::{Event, Exchange, Peer};
use crate::{Entry, Server};

/// An input that is parsed directly.
#[derive(Deserialize, Serialize, JsonSchema, Validate, PartialEq, Debug)]
#[garde(allow_unvalidated)]
struct Flat {
    #[garde(length(chars, min = 1, max = 8))]
    name: String,
    #[garde(range(min = 1, max = 100))]
    limit: Option<u32>,
    big: Option<i64>,
    ratio: Option<f64>,
    deep: Option<bool>,
    tags: Option<Vec<String>>,
    mode: Option<Mode>,
}

#[derive(Deserialize, Serialize, JsonSchema, PartialEq, Debug)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Fast,
    Exact,
}

/// An input that is not.
#[derive(Deserialize, Serialize, JsonSchema, Validate, PartialEq, Debug)]
#[garde(allow_unvalidated)]
struct Nested {
    #[garde(dive)]
    flat: Option<Flat>,
    children: Option<Vec<Nested>>,
    counts: Option<std::collections::BTreeMap<String, u8>>,
}

struct Echo;

impl Tool for Echo {
    type Input = Flat;
    type Output = Flat;

    async fn ask(input: &mut Flat, questions: &Questions) -> Result<()> {
        match input.deep {
            Some(true) => questions.confirm("sure", "Sure?"),
            _ => Ok(()),
        }
    }

    async fn call(input: Flat, context: &Context) -> Result<Flat> {
        context.progress(1.0, None, &input.name);
        Ok(input)
    }
}

impl Resource for Echo {
    const URI: &'static str = "echo://{name}/{limit}";
    type Input = Flat;
    type Output = Flat;

    async fn read(input: Flat, _: &Context) -> Result<Flat> {
        Ok(input)
    }
}

/// Whatever a client sends, it is sent only JSON-RPC, each message on one line.
pub fn message(bytes: &[u8]) {
    static SERVER: LazyLock<(Runtime, Server)> = LazyLock::new(|| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().build().unwrap();
        let builder = Server::builder().offer(Entry::tool::<Echo>());
        let server = runtime.block_on(builder.offer(Entry::resource::<Echo>()).build());
        (runtime, server.unwrap())
    });
    let _timers = SERVER.0.enter();
    let bytes = bytes.to_vec();
    let mut exchange = Exchange::new(|outbox| async move {
        let peer = Peer {
            requester: Requester::default(),
            session: Some(Session::parse(&format!("{:032x}_2025-03-26_7_0", 1)).unwrap()),
            mirror: None,
            outbox: &outbox,
            takes_stream: true,
        };
        SERVER.1.dispatch(&bytes, &peer).await
    });
    // What waits for the client, such as a question or a lasting stream, is left there.
    while let Some(event) = exchange.next().now_or_never() {
        match event {
            Event::Message(message) => check_sent(&message),
            Event::End(response) => return response.iter().for_each(|it| check_sent(&it.body)),
        }
    }
}

fn check_sent(bytes: &[u8]) {
    let text = str::from_utf8(bytes).unwrap();
    assert!(!text.contains(['\n', '\r']), "{text}");
    assert!(
        text.trim_start_matches('[')
            .starts_with(r#"{"jsonrpc":"2.0","#),
        "{text}"
    );
    serde_json::from_str::<serde::de::IgnoredAny>(text).expect(text);
}

/// What a handler is given obeys the schema, so it passes again and unchanged.
pub fn arguments(bytes: &[u8]) {
    static FLAT: LazyLock<Contract> = LazyLock::new(Contract::derived::<Flat>);
    static NESTED: LazyLock<Contract> = LazyLock::new(Contract::derived::<Nested>);
    let text = String::from_utf8_lossy(bytes);
    check_arguments::<Flat>(&FLAT, &text);
    check_arguments::<Nested>(&NESTED, &text);
}

fn check_arguments<T>(contract: &Contract, text: &str)
where
    T: crate::Input + Serialize + PartialEq + std::fmt::Debug,
{
    match contract.parse::<T>(text) {
        Ok(input) => {
            // The untyped way never takes the short cut, so this holds the two ways together.
            let repaired = Value::from(contract.parse_untyped(text).expect(text));
            assert_eq!(contract.parse::<T>(&repaired.to_string()).unwrap(), input);
        }
        Err(error) => assert!(error.code().starts_with("invalid_"), "{error}"),
    }
}

/// A session id survives a round trip, and only what was sealed opens.
pub fn state(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(session) = Session::parse(&text) {
        assert_eq!(Session::parse(&session.to_string()), Some(session));
    }
    if let Ok(round) = serde_json::from_slice::<Round>(bytes) {
        serde_json::from_value::<Round>(json!(round)).unwrap();
    }
    let seal = Seal::new(None).unwrap();
    assert!(seal.open(&text, "").is_err());
    let sealed = seal.close(bytes, &text, SystemTime::now() + Duration::from_secs(600));
    assert_eq!(seal.open(&sealed, &text).unwrap(), bytes);
    assert!(seal.open(&sealed, &format!("{text}.")).is_err());
}

/// An exact answer, typed back in, gives itself.
pub fn calculator(bytes: &[u8]) {
    use crate::toolbox::calculator::evaluate;
    match evaluate(&String::from_utf8_lossy(bytes)) {
        Ok(answer) if answer.exact && answer.result.len() < 200 => {
            assert_eq!(evaluate(&answer.result).unwrap().result, answer.result);
        }
        Ok(answer) => assert!(!answer.result.is_empty()),
        Err(error) => assert_eq!(error.code(), "refused", "{error}"),
    }
}

/// The first line is a template and the rest a URI. A URI that fits fills every variable.
pub fn uri_template(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (template, uri) = text.split_once('\n').unwrap_or((&text, &text));
    let Ok(template) = UriTemplate::parse(template) else {
        return;
    };
    if let Some(values) = template.read(uri) {
        for name in template.variables() {
            assert_ne!(values[name], "");
        }
    }
}

/// Every imported operation has a name and a schema that clients take.
pub fn openapi(bytes: &[u8]) {
    let mut names = std::collections::HashSet::new();
    for (name, schema) in crate::sources::api::openapi::import_bytes(bytes).unwrap_or_default() {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        assert!(
            (1..=48).contains(&name.len()) && name.chars().all(is_legal),
            "{name}"
        );
        assert_eq!(schema["type"], "object", "{name}");
        assert!(names.insert(name));
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    const MUTATIONS: usize = 100;

    fn survives(target: &str, run: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds");
        let seeds = std::fs::read_to_string(folder.join(target).with_extension("txt")).unwrap();
        let seeds: Vec<_> = seeds
            .lines()
            .map(|it| it.replace("<newline>", "\n"))
            .collect();
        assert!(!seeds.is_empty());
        let mut random = fastrand::Rng::with_seed(7);
        for seed in &seeds {
            run(seed.as_bytes());
            for _ in 0..MUTATIONS {
                let mut range_in = |text: &str| {
                    let start = random.usize(..text.len());
                    start..text.len().min(start + random.usize(..12))
                };
                let mut bytes = seed.clone().into_bytes();
                bytes.splice(range_in(seed), seed.as_bytes()[range_in(seed)].to_vec());
                run(&bytes);
            }
        }
    }

    macro_rules! survive_their_seeds {
        ($($target:ident),*) => {$(
            #[test]
            fn $target() {
                survives(stringify!($target), super::$target);
            }
        )*};
    }

    survive_their_seeds!(message, arguments, state, calculator, uri_template, openapi);
}
