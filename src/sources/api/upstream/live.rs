//! Credentials that are worked out for each call.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::style::Location;
use super::tokens::Tokens;
use super::{Auth, Placement};
use crate::{Caller, Error, Result};

/// One byte more than a credential may have.
const MAX_FILE_BYTES: u64 = (16 << 10) + 1;

pub(in crate::sources::api) enum Live {
    /// With the last value, whose patterns for redaction are slow to make.
    File {
        secret: Secret,
        lead: String,
        placement: Placement,
        last: Mutex<Option<(String, Auth)>>,
    },
    Token(Box<Tokens>),
    /// The caller's subject, or another claim of theirs, in a header.
    Subject {
        header: String,
        claim: Option<String>,
    },
}

#[derive(Clone, PartialEq)]
pub(in crate::sources::api) enum Secret {
    Fixed(String),
    File(PathBuf),
}

impl Secret {
    /// A file is so small that reading it costs about as much as asking whether it has changed.
    pub fn read(&self) -> Result<String, String> {
        let path = match self {
            Self::Fixed(secret) => return Ok(secret.clone()),
            Self::File(path) => path,
        };
        let mut bytes = Vec::with_capacity(4096);
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let secret = encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned();
        if secret.is_empty()
            || secret.contains(char::is_control)
            || bytes.len() as u64 == MAX_FILE_BYTES
        {
            return Err(format!(
                "{} must hold one line of text, of at most 16 KB",
                path.display()
            ));
        }
        Ok(secret)
    }

    /// The path is for the log, and not for the caller.
    pub(super) fn read_for_call(&self) -> Result<String> {
        self.read().map_err(|why| {
            tracing::error!("A credential is missing: {why}");
            Error::upstream("This server cannot read its credential file, so nothing was sent. Its log says why.")
        })
    }
}

impl Live {
    pub fn placement(&self) -> Placement {
        match self {
            Self::File { placement, .. } => placement.clone(),
            Self::Token(_) => Placement::Bearer,
            Self::Subject { header, .. } => Placement::Named(Location::Header, header.clone()),
        }
    }

    pub fn lacks_token_url(&self) -> bool {
        matches!(self, Self::Token(tokens) if tokens.endpoint.url.get().is_none())
    }

    /// `caller` is `None` for a request of the server's own, such as for a description. `refused` are
    /// the credentials that have just got a 401.
    async fn get(&self, caller: Option<&Caller>, refused: &[Auth]) -> Result<Option<Auth>> {
        match (self, caller) {
            (Self::Token(tokens), _) => tokens.get(caller, refused).await,
            (
                Self::File {
                    secret,
                    lead,
                    placement,
                    last,
                },
                _,
            ) => {
                let (secret, mut last) = (
                    secret.read_for_call()?,
                    last.lock().unwrap_or_else(PoisonError::into_inner),
                );
                if last.as_ref().is_none_or(|(old, _)| *old != secret) {
                    *last = Some((
                        secret.clone(),
                        Auth::new(placement.clone(), &format!("{lead}{secret}"))?,
                    ));
                }
                Ok(last.as_ref().map(|(_, auth)| auth.clone()))
            }
            (Self::Subject { .. }, None) => Ok(None),
            (Self::Subject { claim, .. }, Some(caller)) => {
                let name = match claim {
                    Some(claim) => caller.claims().and_then(|all| all.get(claim)?.as_str()),
                    None => caller.subject(),
                };
                // A server would trim the spaces off, and take it for someone else's name.
                let auth = name
                    .filter(|it| it.trim() == *it)
                    .and_then(|name| Auth::new(self.placement(), name).ok());
                auth.map(|it| Some(it.public())).ok_or_else(|| {
                    let claim = claim.as_deref().unwrap_or("sub");
                    Error::refuse(format!("This tool acts as its caller, and you have no usable `{claim}`, so nothing was sent. Sign in as yourself, over HTTP."))
                })
            }
        }
    }
}

pub(in crate::sources::api) async fn get_all(
    all: &[Arc<Live>],
    caller: Option<&Caller>,
    refused: &[Auth],
) -> Result<Vec<Auth>> {
    let mut got = Vec::new();
    for live in all {
        got.extend(live.get(caller, refused).await?);
    }
    Ok(got)
}

/// Whether a request that got a 401 with `old` is worth sending again with `new`.
pub(in crate::sources::api) fn differ(old: &[Auth], new: &[Auth]) -> bool {
    !old.iter().map(Auth::value).eq(new.iter().map(Auth::value))
}

impl PartialEq for Live {
    fn eq(&self, other: &Self) -> bool {
        self.placement() == other.placement()
            && match (self, other) {
                (
                    Self::File { secret, lead, .. },
                    Self::File {
                        secret: other,
                        lead: other_lead,
                        ..
                    },
                ) => (secret, lead) == (other, other_lead),
                (Self::Token(a), Self::Token(b)) => a.endpoint == b.endpoint,
                (Self::Subject { claim, .. }, Self::Subject { claim: other, .. }) => claim == other,
                _ => false,
            }
    }
}

impl fmt::Display for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { placement, .. } => write!(f, "{placement}, from a file"),
            Self::Token(tokens) => {
                let whose = if tokens.endpoint.exchanges {
                    "each caller's"
                } else {
                    "its"
                };
                let url = tokens
                    .endpoint
                    .url
                    .get()
                    .map_or("", |url| &url[..url::Position::AfterPath]);
                write!(f, "a bearer token of {whose} own, from {url}")
            }
            Self::Subject { header, .. } => {
                write!(f, "the header `{header}`, which names the caller")
            }
        }
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
