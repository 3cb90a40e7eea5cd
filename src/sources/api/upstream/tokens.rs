//! Access tokens from a token endpoint: the server's own, or one for each caller (RFC 8693).

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::live::Secret;
use super::redact::REDACTED;
use super::{Auth, pool};
use crate::extend::{Budget, is_secure, kept_token};
use crate::http_client::{Allowance, body_within};
use crate::{Caller, Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 256 << 10;
/// A token is given up this long before it expires, or a tenth of its life if that is less.
const MARGIN: Duration = Duration::from_secs(30);
const UNSTATED_LIFE: Duration = Duration::from_mins(5);
const LONGEST_LIFE: Duration = Duration::from_hours(24);
/// The calls that waited for a failed request share its failure, and do not each make another.
const FAILURE_LIFE: Duration = Duration::from_secs(1);
const MAX_KEPT: usize = 2_000;
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

#[derive(PartialEq)]
pub(in crate::sources::api) struct Endpoint {
    /// If the config has none, a description gives it.
    pub url: OnceLock<Url>,
    pub exchanges: bool,
    pub client_id: String,
    pub secret: Secret,
    pub is_secret_in_body: bool,
    /// Such as the scope and the audience.
    pub fields: Vec<(&'static str, String)>,
}

/// An outcome, and until when it holds. It is locked while a token is fetched.
type Slot = tokio::sync::Mutex<Option<(Result<Auth, Failure>, Instant)>>;
type Failure = (fn(String) -> Error, String);

pub(in crate::sources::api) struct Tokens {
    pub endpoint: Endpoint,
    /// By the whole token that was exchanged, which is empty for the server's own. With the last use.
    slots: Mutex<HashMap<String, (Arc<Slot>, Instant)>>,
}

/// Refuses an address on the way to which secrets could be read.
pub(in crate::sources::api) fn endpoint_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(is_secure);
    url.ok_or_else(|| {
        Error::refuse("the token URL must start with https://, since secrets are sent to it")
    })
}

impl Tokens {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            slots: Mutex::default(),
        }
    }

    pub(super) async fn get(
        &self,
        caller: Option<&Caller>,
        refused: &[Auth],
    ) -> Result<Option<Auth>> {
        let traded = match caller.filter(|_| self.endpoint.exchanges) {
            None => "",
            Some(caller) => kept_token(caller).ok_or_else(|| {
                Error::refuse("This tool acts as its caller, and you have no access token, so nothing was sent. Sign in with OAuth.")
            })?,
        };
        let slot = self.slot(traded);
        let mut slot = slot.lock().await;
        let is_refused = |auth: &Auth| refused.iter().any(|it| it.value() == auth.value());
        slot.take_if(|(outcome, until)| {
            Instant::now() >= *until || outcome.as_ref().is_ok_and(is_refused)
        });
        let (outcome, _) = match &mut *slot {
            Some(kept) => kept,
            empty => empty.insert(Box::pin(self.endpoint.fetch(traded)).await),
        };
        match outcome {
            Ok(auth) => Ok(Some(auth.clone())),
            // A client that may only exchange has no token of its own, and a menu may be public.
            Err(_) if caller.is_none() && self.endpoint.exchanges => Ok(None),
            Err((error, message)) => Err(error(message.clone())),
        }
    }

    fn slot(&self, traded: &str) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((slot, used)) = slots.get_mut(traded) {
            *used = Instant::now();
            return slot.clone();
        }
        if slots.len() >= MAX_KEPT
            && let Some(stalest) = slots
                .iter()
                .min_by_key(|(_, (_, used))| *used)
                .map(|(key, _)| key.clone())
        {
            slots.remove(&stalest);
        }
        slots
            .entry(traded.to_owned())
            .or_insert((Arc::default(), Instant::now()))
            .0
            .clone()
    }
}

impl Endpoint {
    async fn fetch(&self, traded: &str) -> (Result<Auth, Failure>, Instant) {
        let asked = Instant::now();
        let outcome = tokio::time::timeout(TIME_LIMIT, self.ask(traded)).await;
        match outcome.unwrap_or_else(|_| {
            Err((
                Error::upstream_timeout,
                format!("did not answer within {TIME_LIMIT:?}"),
            ))
        }) {
            Ok((auth, life)) => (Ok(auth), asked + life - MARGIN.min(life / 10)),
            Err((error, what)) => {
                let url = self
                    .url
                    .get()
                    .map_or("", |url| &url[..url::Position::AfterPath]);
                (
                    Err((
                        error,
                        format!("The token endpoint {url} {what}, so the request was not sent."),
                    )),
                    Instant::now() + FAILURE_LIFE,
                )
            }
        }
    }

    async fn ask(&self, traded: &str) -> Result<(Auth, Duration), Failure> {
        let failure = |what: String| -> Failure { (Error::upstream, what) };
        let secret = self
            .secret
            .read_for_call()
            .map_err(|_| failure("needs a secret whose file cannot be read".into()))?;
        let url = self
            .url
            .get()
            .ok_or_else(|| failure("is not known; give `token_url`".into()))?;
        let broken = |error: reqwest::Error| {
            failure(format!(
                "could not be reached ({})",
                Error::from(error.without_url())
            ))
        };
        let mut request = pool::client_for(url).map_err(broken)?.post(url.clone());
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let mut fields: Vec<(&str, &str)> = match traded {
            "" => vec![("grant_type", "client_credentials")],
            token => vec![
                (
                    "grant_type",
                    "urn:ietf:params:oauth:grant-type:token-exchange",
                ),
                ("subject_token", token),
                ("subject_token_type", ACCESS_TOKEN),
                ("requested_token_type", ACCESS_TOKEN),
            ],
        };
        fields.extend(
            self.fields
                .iter()
                .map(|(name, value)| (*name, value.as_str())),
        );
        if self.is_secret_in_body {
            fields.extend([
                ("client_id", self.client_id.as_str()),
                ("client_secret", &secret),
            ]);
        } else {
            request = request.basic_auth(encoded(&self.client_id), Some(encoded(&secret)));
        }
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        let request = request
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        let mut response = request.body(form).send().await.map_err(broken)?;
        let allowance = Allowance {
            bytes: MAX_ANSWER_BYTES,
            budget: &Budget::standalone(),
            deadline: Instant::now() + TIME_LIMIT,
        };
        let (body, _) = body_within(&mut response, allowance)
            .await
            .map_err(|_| failure("gave an answer that cannot be read".into()))?;
        let (status, answer) = (
            response.status(),
            serde_json::from_slice::<Value>(&body).unwrap_or_default(),
        );
        let is_bearer = answer["token_type"]
            .as_str()
            .is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        match answer["access_token"]
            .as_str()
            .filter(|_| status.is_success())
            .map(Auth::bearer)
        {
            // The API must never see the caller's own token.
            Some(Ok(_)) if answer["access_token"] == traded => {
                Err(failure("gave the caller's own token back".into()))
            }
            Some(Ok(auth)) if is_bearer => {
                let seconds = answer["expires_in"]
                    .as_f64()
                    .or_else(|| answer["expires_in"].as_str()?.parse().ok());
                let life = seconds.map_or(UNSTATED_LIFE, |it| {
                    Duration::try_from_secs_f64(it.min(LONGEST_LIFE.as_secs_f64()))
                        .unwrap_or_default()
                });
                Ok((auth, life))
            }
            _ if status.is_success() => Err(failure("gave no bearer token".into())),
            _ => {
                let said = ["error", "error_description"]
                    .map(|key| answer[key].as_str())
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(": ");
                let basic = Auth::basic(&encoded(&self.client_id), &encoded(&secret))
                    .map(|it| it.value().replace("Basic ", ""))
                    .unwrap_or_default();
                let hidden = [traded, &basic, &secret, &encoded(&secret)];
                let said = hidden
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .fold(said, |said, secret| said.replace(secret, REDACTED));
                Err(failure(
                    format!("answered {status} ({said:.300})").replace(" ()", ""),
                ))
            }
        }
    }
}
