//! Random ids and stable hashes.

/// A number that nobody can guess.
pub(crate) fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system gives random numbers");
    u128::from_le_bytes(bytes)
}

/// A hash that is the same on every replica, whichever compiler built it.
pub(crate) fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    let hash = hmac_sha256::Hash::hash(bytes.as_ref());
    u64::from_be_bytes(std::array::from_fn(|index| hash[index]))
}
