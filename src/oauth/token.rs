//! What makes a JWT an access token for this server, and who it names.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, TokenData, Validation, get_current_timestamp};
use serde_json::{Map, Value};

use super::rights::Rights;
use crate::Caller;
use crate::extend::keep_token;

/// How far the issuer's clock and ours may differ.
const LEEWAY_SECONDS: u64 = 5;

#[derive(Debug, PartialEq)]
pub(super) enum Fault {
    /// No key that we know has signed it. The issuer may have a newer one.
    Signature,
    Other(&'static str),
}

impl Fault {
    pub(super) const NOT_A_JWT: Self = Self::Other("The token is not a signed JWT.");
    const EXPIRED: Self = Self::Other("The token has expired.");

    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Signature => "The token is not signed by a key of this server's issuer.",
            Self::Other(reason) => reason,
        }
    }

    fn of(error: &ErrorKind) -> Self {
        Self::Other(match error {
            ErrorKind::InvalidSignature => return Self::Signature,
            ErrorKind::ExpiredSignature => return Self::EXPIRED,
            ErrorKind::ImmatureSignature => "The token is not valid yet.",
            ErrorKind::InvalidIssuer => "The token is from another issuer.",
            ErrorKind::InvalidAudience => {
                "The token is for another audience than MCP_PUBLIC_URL or MCP_OAUTH_AUDIENCE."
            }
            ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => {
                "The token needs well-formed iss, aud and exp claims."
            }
            _ => return Self::NOT_A_JWT,
        })
    }
}

/// A token that passed every check when it was first seen.
pub(super) struct Verified {
    caller: Caller,
    expires: u64,
}

impl Verified {
    pub(super) fn caller(&self) -> Result<Caller, Fault> {
        match get_current_timestamp() <= self.expires.saturating_add(LEEWAY_SECONDS) {
            true => Ok(self.caller.clone()),
            false => Err(Fault::EXPIRED),
        }
    }
}

pub(super) struct Rules {
    validation: Validation,
    /// The clients whose tokens need no `aud`.
    pub client_ids: Vec<String>,
    pub rights: Rights,
}

impl Rules {
    pub(super) fn new(issuer: &str, audiences: impl Iterator<Item = String>) -> Self {
        super::signature::provide();
        let mut validation = Validation::default();
        validation.set_issuer(&[issuer]);
        validation.aud = Some(audiences.collect());
        // The library does not check a missing claim unless it is listed here.
        validation.set_required_spec_claims(&["iss", "exp"]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS;
        Self {
            validation,
            client_ids: Vec::new(),
            rights: Rights::default(),
        }
    }

    /// `algorithm` must be one that `key` is meant for.
    pub(super) fn verify(
        &self,
        token: &[u8],
        key: &DecodingKey,
        algorithm: Algorithm,
    ) -> Result<Verified, Fault> {
        let validation = Validation {
            algorithms: vec![algorithm],
            ..self.validation.clone()
        };
        let decoded = jsonwebtoken::decode::<Map<String, Value>>(token, key, &validation);
        let TokenData { header, claims, .. } = decoded.map_err(|error| Fault::of(error.kind()))?;
        // The library would also accept an `iss` that is a list containing our issuer.
        if !claims.get("iss").is_some_and(Value::is_string) {
            return Err(Fault::of(&ErrorKind::InvalidIssuer));
        }
        // The library passes over an `aud` that is missing or malformed.
        let is_for_us = match claims.get("aud") {
            Some(Value::String(_)) => true,
            Some(Value::Array(names)) => names.iter().all(Value::is_string),
            Some(_) => false,
            None => self
                .client_ids
                .iter()
                .any(|id| claims.get("client_id").is_some_and(|it| it == id)),
        };
        if !is_for_us {
            return Err(Fault::Other(
                "The token needs well-formed iss, aud and exp claims. To take one without aud, set MCP_OAUTH_CLIENT_IDS.",
            ));
        }
        // Such a token is worth nothing without a proof of possession, which we cannot check.
        if claims.contains_key("cnf") {
            return Err(Fault::Other(
                "The token is bound to a key (cnf), and this server takes only bearer tokens.",
            ));
        }
        super::kind::check(header.typ.as_deref(), &claims).map_err(Fault::Other)?;
        let subject = claims.get("sub").and_then(Value::as_str);
        let subject = (subject.filter(|subject| !subject.is_empty())).ok_or(Fault::Other(
            "The token names nobody: it needs a sub claim.",
        ))?;
        let expires = claims.get("exp").and_then(Value::as_f64).unwrap_or(0.0) as u64;
        let mut caller = Caller::from_token(subject.to_owned(), self.rights.of(&claims), claims);
        keep_token(&mut caller, &String::from_utf8_lossy(token));
        Ok(Verified { caller, expires })
    }
}
