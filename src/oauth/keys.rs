//! The keys that an issuer published at one moment, and a cache of the tokens verified with them.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use jsonwebtoken::jwk::{Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use lru::LruCache;
use serde::Deserialize;
use serde_json::Value;

use super::token::{Fault, Rules, Verified};
use crate::Caller;

/// Checking a signature takes longer than the rest of a call, so the results for the tokens that
/// were used last are kept.
const MAX_REMEMBERED_TOKENS: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

/// A JWK set. Its members are read one by one, so that a strange key does not spoil the rest.
#[derive(Deserialize)]
pub(super) struct Published {
    pub keys: Vec<Value>,
}

pub(super) struct KeySet {
    keys: Vec<Key>,
    pub fetched: Instant,
    /// This cache is dropped with the key set, so a token stops working when its key is withdrawn.
    verified: Mutex<LruCache<Box<[u8]>, Verified>>,
}

struct Key {
    id: Option<String>,
    /// The only algorithm that it may be used with, if the issuer names one.
    algorithm: Option<Algorithm>,
    public: DecodingKey,
}

impl Key {
    /// `None` unless it is a public key for signatures that we can check.
    fn read(jwk: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(jwk).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        let about = jwk.common;
        let is_for_signatures =
            matches!(about.public_key_use, None | Some(PublicKeyUse::Signature))
                && (about.key_operations).is_none_or(|it| it.contains(&KeyOperations::Verify));
        // Symmetric keys are refused, since anyone who can read a published one could sign with it.
        let is_secret = public.family() == AlgorithmFamily::Hmac;
        (is_for_signatures && !is_secret).then_some(Self {
            id: about.key_id,
            algorithm: about
                .key_algorithm
                .map(TryInto::try_into)
                .transpose()
                .ok()?,
            public,
        })
    }

    fn fits(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.public.family() == header.alg.family()
            && self.algorithm.is_none_or(|only| only == header.alg)
    }
}

impl KeySet {
    /// A set with no usable key is still accepted, and withdraws the previous keys.
    pub(super) fn new(Published { keys }: Published) -> Self {
        let keys: Vec<_> = keys.iter().filter_map(Key::read).collect();
        if keys.is_empty() {
            tracing::warn!("the OAuth issuer publishes no RSA, EC or Ed25519 key for signatures");
        }
        Self {
            keys,
            fetched: Instant::now(),
            verified: LruCache::sparse(MAX_REMEMBERED_TOKENS).into(),
        }
    }

    pub(super) fn check(&self, token: &[u8], rules: &Rules) -> Result<Caller, Fault> {
        let remembered = || self.verified.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(verified) = remembered().get(token) {
            return verified.caller();
        }
        let verified = self.verify(token, rules)?;
        let caller = verified.caller()?;
        remembered().put(token.into(), verified);
        Ok(caller)
    }

    /// Only the header's `kid` and `alg` are used, never a key or a URL that it carries.
    fn verify(&self, token: &[u8], rules: &Rules) -> Result<Verified, Fault> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Fault::NOT_A_JWT)?;
        (self.keys.iter().filter(|key| key.fits(&header)))
            .map(|key| rules.verify(token, &key.public, header.alg))
            .find(|outcome| !matches!(outcome, Err(Fault::Signature)))
            .unwrap_or(Err(Fault::Signature))
    }
}
