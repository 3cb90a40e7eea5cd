//! Passing one call on, with all that goes back and forth while it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::calls::Origin;
use super::inbox::{Event, Question};
use super::link::{Call, Link, Request, TIME_TO_CATCH_UP, Wire, failure, shared_capabilities};
use super::lock;
use super::supervisor::Mount;
use crate::extend::relay::{
    APPS_EXTENSION, Exchange, Members, MirroredParam, Resumed, error_of, members, parse_value,
    push_member,
};
use crate::{Capability, Error, Questions, Reply, Result};

/// As long as toolrack waits for any answer.
const TIME_TO_ANSWER: Duration = Duration::from_secs(600);
const MAX_PARKED: usize = 1_000;
/// How often a server may send a call back with no question, to have it made again.
const MAX_BOUNCES: usize = 8;
const ANSWER_KEY: &str = "question";

/// One method of a mounted server, for one of its entries.
pub(super) struct Target {
    pub mount: Arc<Mount>,
    pub method: &'static str,
    pub asks: Arc<AtomicBool>,
    pub mirrored: Vec<MirroredParam>,
}

impl Target {
    /// `subject` is the name or URI in `params`. `read` gets the members of the result.
    pub async fn call(
        &self,
        subject: Option<&str>,
        params: &[(&str, &str)],
        questions: &Questions,
        read: impl Fn(&Members<'_>) -> Result<Reply>,
    ) -> Result<Reply> {
        let exchange = Exchange(questions);
        let mut resumed = exchange.resume();
        for _ in 0..MAX_BOUNCES {
            let call = match resumed.carried["ticket"].as_u64() {
                Some(ticket) => self.unpark(ticket, &resumed.answers)?,
                None => self.send(subject, params, &resumed, exchange).await?,
            };
            let Some(text) = self.outcome(call, exchange).await? else {
                resumed = Resumed::default();
                continue;
            };
            let result = members(&text)
                .ok_or_else(|| failure(self.mount.name(), "gave a result that is not an object"))?;
            match result
                .iter()
                .find(|(key, _)| &**key == "resultType")
                .map(|(_, kind)| &**kind)
            {
                None | Some(r#""complete""#) => return read(&result),
                Some(r#""input_required""#) => {}
                Some(_) => {
                    return Err(failure(
                        self.mount.name(),
                        "gave a kind of result that is not passed on",
                    ));
                }
            }
            let mut result = parse_value(&text)?;
            let carried = json!({ "state": result["requestState"] });
            match result["inputRequests"].take() {
                Value::Object(requests) if !requests.is_empty() => {
                    return Err(exchange.ask(requests, carried, || ()));
                }
                _ if carried["state"].is_string() => {
                    resumed = Resumed {
                        carried,
                        answers: Map::new(),
                    }
                }
                _ => break,
            }
        }
        Err(failure(
            self.mount.name(),
            "keeps sending the call back without a result",
        ))
    }

    async fn send(
        &self,
        subject: Option<&str>,
        params: &[(&str, &str)],
        resumed: &Resumed,
        exchange: Exchange<'_>,
    ) -> Result<Call> {
        let turn = if self.asks.load(Relaxed) {
            Some(self.mount.turn.clone().lock_owned().await)
        } else {
            None
        };
        let link = self.mount.link().await?;
        let questions = exchange.0;
        let state = resumed
            .carried
            .get("state")
            .filter(|it| it.is_string())
            .map(Value::to_string);
        let answers = (!resumed.answers.is_empty()).then(|| json!(resumed.answers).to_string());
        let mut params = params.to_vec();
        params.extend(state.as_deref().map(|it| ("requestState", it)));
        params.extend(answers.as_deref().map(|it| ("inputResponses", it)));
        let is_http = matches!(link.wire, Wire::Http(_));
        let mut request = Request {
            method: self.method,
            params: &params,
            meta: meta(&link, exchange),
            capabilities: link.is_stateless().then(|| capabilities(questions)),
            wants_progress: questions.wants_progress(),
            subject,
            origin: Some(Origin {
                client: exchange.client(),
                asks: self.asks.clone(),
                _turn: turn,
            }),
            budget: is_http.then(|| (questions.budget().clone(), questions.ends_at())),
            caller: is_http.then(|| questions.caller().clone()),
            ..Request::default()
        };
        if is_http && link.is_stateless() && !self.mirrored.is_empty() {
            let arguments = params
                .iter()
                .find(|(key, _)| *key == "arguments")
                .map_or("{}", |it| it.1);
            let arguments = parse_value(arguments).unwrap_or_default();
            request.headers.extend(
                self.mirrored
                    .iter()
                    .filter_map(|it| it.header_for(&arguments)),
            );
        }
        questions.note_upstream_request(|| {
            format!(
                "{} {} at mcp.{}",
                self.method,
                subject.unwrap_or_default(),
                link.name
            )
        });
        Ok(link.send(request))
    }

    /// The text of the result, or `None` if the call was not run and can be sent again.
    async fn outcome(&self, call: Call, exchange: Exchange<'_>) -> Result<Option<String>> {
        loop {
            match call.inbox.next().await {
                Event::Result(text) => {
                    // Waiting must not cost a call that has run its result.
                    if exchange.0.time_left() > 2 * TIME_TO_CATCH_UP {
                        call.link.catch_up().await;
                    }
                    return Ok(Some(text));
                }
                Event::Error(text) => return Err(error_of(&text)),
                Event::Failed(error) => return Err(error),
                Event::Expired => return Ok(None),
                Event::Question(question) => return Err(self.park(call, question, exchange)),
                Event::Log(params) => exchange.log(parse_value(&params).unwrap_or_default()),
                Event::Progress(params) => {
                    let params = parse_value(&params).unwrap_or_default();
                    if let Some(done) = params["progress"].as_f64() {
                        exchange.0.progress(
                            done,
                            params["total"].as_f64(),
                            params["message"].as_str().unwrap_or_default(),
                        );
                    }
                }
            }
            // The client's stream is written only when this future gives way.
            tokio::task::yield_now().await;
        }
    }

    /// A handshake server asks in the middle of a call. That call stays open here while the client
    /// answers, so that it is not run again.
    fn park(&self, mut call: Call, question: Question, exchange: Exchange<'_>) -> Error {
        call.unanswered = Some(question.id);
        let mut parked = lock(&self.mount.parked);
        let (Ok(ticket), true) = (getrandom::u64(), parked.len() < MAX_PARKED) else {
            return failure(self.mount.name(), "has too many questions open");
        };
        parked.insert(ticket, call);
        drop(parked);
        let mount = Arc::downgrade(&self.mount);
        let give_up = move || {
            drop(
                mount
                    .upgrade()
                    .and_then(|it| lock(&it.parked).remove(&ticket)),
            )
        };
        let in_the_end = give_up.clone();
        self.mount.runtime.spawn(async move {
            tokio::time::sleep(TIME_TO_ANSWER).await;
            in_the_end();
        });
        let request = json!({ "method": question.method, "params": parse_value(&question.params).unwrap_or_default() });
        exchange.ask(
            Map::from_iter([(ANSWER_KEY.to_owned(), request)]),
            json!({ "ticket": ticket }),
            give_up,
        )
    }

    fn unpark(&self, ticket: u64, answers: &Map<String, Value>) -> Result<Call> {
        let answer = answers
            .get(ANSWER_KEY)
            .ok_or_else(|| Error::invalid("inputResponses", format!("must hold `{ANSWER_KEY}`")))?;
        let call = lock(&self.mount.parked).remove(&ticket);
        let mut call = call.ok_or_else(|| Error::refuse("That question has been answered already, or is no longer open. The call was not run again."))?;
        if let Some(id) = call.unanswered.take() {
            call.answer(&id, Ok(answer));
        }
        Ok(call)
    }
}

/// The caller's `_meta`, without what describes their hop.
fn meta(link: &Link, exchange: Exchange<'_>) -> String {
    let mut meta = String::new();
    for (key, value) in exchange.meta().and_then(members).unwrap_or_default() {
        let is_of_the_hop = key
            .strip_prefix("io.modelcontextprotocol/")
            .is_some_and(|it| {
                [
                    "protocolVersion",
                    "clientCapabilities",
                    "clientInfo",
                    "logLevel",
                ]
                .contains(&it)
            });
        if !is_of_the_hop && !["progressToken", "traceparent"].contains(&&*key) {
            push_member(&mut meta, &key, &value);
        }
    }
    if let Some(traceparent) = exchange.0.traceparent() {
        push_member(&mut meta, "traceparent", &json!(traceparent).to_string());
    }
    if let Some(level) = link
        .is_stateless()
        .then(|| exchange.0.log_level())
        .flatten()
    {
        push_member(
            &mut meta,
            "io.modelcontextprotocol/logLevel",
            &json!(level).to_string(),
        );
    }
    meta
}

fn capabilities(questions: &Questions) -> String {
    let mut declared = "{".to_owned();
    for kind in Capability::ALL
        .into_iter()
        .filter(|it| questions.can_answer(*it))
    {
        push_member(&mut declared, kind.name(), "{}");
    }
    if questions.client_supports(APPS_EXTENSION) {
        push_member(
            &mut declared,
            "extensions",
            &shared_capabilities()["extensions"].to_string(),
        );
    }
    declared + "}"
}
