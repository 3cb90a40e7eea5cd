//! State that a client carries for us: signed, expiring, and good for one purpose only.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use subtle::ConstantTimeEq;

use crate::error::StartError;
use crate::protocol::ids::random;

const MIN_KEY_BYTES: usize = 16;
const TAG_BYTES: usize = 32;

pub(crate) struct Seal {
    key: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Broken {
    Forged,
    Expired,
}

impl Seal {
    pub(crate) fn new(key: Option<&str>) -> Result<Self, StartError> {
        match key {
            Some(key) if key.len() < MIN_KEY_BYTES => Err(StartError::new(format!(
                "MCP_STATE_KEY needs at least {MIN_KEY_BYTES} characters; try `openssl rand -hex 32`"
            ))),
            Some(key) => Ok(Self { key: key.into() }),
            None => Ok(Self {
                key: [random(), random()].map(u128::to_le_bytes).concat(),
            }),
        }
    }

    /// `purpose` is signed but not carried, so the seal opens only for the same purpose.
    pub(crate) fn close(&self, state: &[u8], purpose: &str, expires: SystemTime) -> String {
        let expires = expires
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let signed = [&expires.to_le_bytes(), state].concat();
        BASE64.encode([self.tag(&signed, purpose).as_slice(), &signed].concat())
    }

    pub(crate) fn open(&self, sealed: &str, purpose: &str) -> Result<Vec<u8>, Broken> {
        let sealed = BASE64.decode(sealed).map_err(|_| Broken::Forged)?;
        let (tag, signed) = sealed.split_at_checked(TAG_BYTES).ok_or(Broken::Forged)?;
        let (expires, state) = signed.split_first_chunk().ok_or(Broken::Forged)?;
        if !bool::from(self.tag(signed, purpose).as_slice().ct_eq(tag)) {
            return Err(Broken::Forged);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        if now > Duration::from_secs(u64::from_le_bytes(*expires)) {
            return Err(Broken::Expired);
        }
        Ok(state.to_vec())
    }

    fn tag(&self, signed: &[u8], purpose: &str) -> [u8; TAG_BYTES] {
        let mut signer = hmac_sha256::HMAC::new(&self.key);
        signer.update((purpose.len() as u64).to_le_bytes());
        signer.update(purpose.as_bytes());
        signer.update(signed);
        signer.finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_a_minute() -> SystemTime {
        SystemTime::now() + Duration::from_secs(60)
    }

    #[test]
    fn opens_only_with_the_same_key_and_purpose_and_in_time() {
        let seal = Seal::new(None).unwrap();
        let sealed = seal.close(b"state", "ada", in_a_minute());
        assert_eq!(seal.open(&sealed, "ada").unwrap(), b"state");
        assert_eq!(seal.open(&sealed, "bob"), Err(Broken::Forged));
        assert_eq!(
            Seal::new(None).unwrap().open(&sealed, "ada"),
            Err(Broken::Forged)
        );

        let stale = seal.close(b"state", "ada", SystemTime::now() - Duration::from_secs(2));
        assert_eq!(seal.open(&stale, "ada"), Err(Broken::Expired));
    }

    #[test]
    fn any_changed_bit_or_cut_breaks_the_seal() {
        let seal = Seal::new(Some("a key of sixteen bytes")).unwrap();
        let bytes = BASE64
            .decode(seal.close(b"state", "", in_a_minute()))
            .unwrap();
        for bit in 0..bytes.len() * 8 {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(seal.open(&BASE64.encode(changed), ""), Err(Broken::Forged));
            assert_eq!(
                seal.open(&BASE64.encode(&bytes[..bit / 8]), ""),
                Err(Broken::Forged)
            );
        }
    }
}
