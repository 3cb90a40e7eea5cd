//! Telling an access token from the other JWTs that an issuer signs with the same keys.
//!
//! RFC 9068 marks one with `typ: at+jwt`, but most issuers have a mark of their own, or only
//! claims that their ID tokens lack.

use serde_json::{Map, Value};

/// Claims that only ID tokens, logout tokens and security events have.
const OF_OTHER_KINDS: [&str; 5] = ["at_hash", "c_hash", "s_hash", "rt_hash", "events"];
/// Claims that name a token's kind: Cognito's, Keycloak's, and those of smaller issuers.
const NAMING_THE_KIND: [&str; 4] = ["token_use", "typ", "token_type", "tokenName"];
/// What Entra (`appid`, `azpacr`), Okta (`cid`) and Auth0 (`gty`) put in access tokens alone.
const OF_ACCESS_TOKENS: [&str; 6] = ["scope", "scp", "appid", "azpacr", "cid", "gty"];

const OTHER_KIND: &str = "The token is an ID token or of another kind. Send the access token.";
const UNMARKED: &str = "Nothing shows that the token is an access token. It needs typ at+jwt, a scope, or the issuer's own mark.";

/// The error says why a token with this `typ` header and these claims is no access token.
pub(super) fn check(typ: Option<&str>, claims: &Map<String, Value>) -> Result<(), &'static str> {
    let typ = typ.unwrap_or("jwt").to_ascii_lowercase();
    let mut is_marked = match typ.trim_start_matches("application/") {
        "at+jwt" => true,
        "jwt" | "jose" => false,
        _ => return Err(OTHER_KIND),
    };
    for kind in NAMING_THE_KIND.iter().filter_map(|name| claims.get(*name)) {
        match kind.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("access" | "access_token" | "bearer") => is_marked = true,
            Some("jwt") => {}
            _ => return Err(OTHER_KIND),
        }
    }
    let has = |name: &str| claims.get(name).is_some_and(|value| !value.is_null());
    // An ID token is addressed to the client itself.
    let is_for_another = |client: &str| {
        let audience = claims.get("aud").unwrap_or(&Value::Null);
        let audiences = audience
            .as_array()
            .map_or(std::slice::from_ref(audience), Vec::as_slice);
        claims
            .get(client)
            .is_some_and(|client| client.is_string() && !audiences.contains(client))
    };
    // Older Keycloak and Azure AD B2C copy the ID token's `nonce` into the access token.
    let may_have_nonce = is_marked || (has("scp") && is_for_another("azp"));
    if OF_OTHER_KINDS.into_iter().any(has) || (has("nonce") && !may_have_nonce) {
        return Err(OTHER_KIND);
    }
    let is_access_token = is_marked
        || OF_ACCESS_TOKENS.into_iter().any(has)
        || is_for_another("client_id")
        || (has("permissions") && is_for_another("azp"));
    if is_access_token {
        Ok(())
    } else {
        Err(UNMARKED)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_taken(typ: &str, mut claims: Value) -> bool {
        claims["aud"] = json!("us");
        check(Some(typ), claims.as_object().unwrap()).is_ok()
    }

    #[test]
    fn a_null_claim_is_no_mark() {
        assert!(!is_taken(
            "JWT",
            json!({ "scope": null, "client_id": null })
        ));
    }

    #[test]
    fn each_issuers_access_token_is_taken() {
        for (issuer, typ, claims) in [
            ("RFC 9068", "application/AT+JWT", json!({})),
            (
                "Entra, a person",
                "JWT",
                json!({ "scp": "a", "azp": "app" }),
            ),
            (
                "Entra v1, a program",
                "JWT",
                json!({ "appid": "app", "roles": ["a"] }),
            ),
            (
                "Entra v2, a program",
                "JWT",
                json!({ "azp": "us", "azpacr": "1" }),
            ),
            (
                "B2C",
                "JWT",
                json!({ "scp": "a", "azp": "app", "nonce": "n" }),
            ),
            ("Okta", "JWT", json!({ "cid": "app", "scp": [] })),
            ("Auth0", "JWT", json!({ "azp": "app", "permissions": [] })),
            (
                "Auth0, a program",
                "JWT",
                json!({ "azp": "app", "gty": "client-credentials" }),
            ),
            ("Keycloak", "JWT", json!({ "typ": "Bearer", "nonce": "n" })),
            ("Cognito", "JWT", json!({ "token_use": "access" })),
        ] {
            assert!(is_taken(typ, claims), "{issuer}");
        }
    }

    #[test]
    fn a_token_of_another_kind_is_refused_whatever_else_it_has() {
        for (kind, typ, claims) in [
            (
                "a plain ID token",
                "JWT",
                json!({ "email": "a@b.example", "roles": ["a"] }),
            ),
            ("Google's ID token", "JWT", json!({ "azp": "app" })),
            (
                "an ID token that names its client",
                "JWT",
                json!({ "client_id": "us" }),
            ),
            (
                "an ID token with a scope",
                "JWT",
                json!({ "scope": "a", "nonce": "n" }),
            ),
            (
                "an ID token with a hash",
                "at+jwt",
                json!({ "scope": "a", "at_hash": "h" }),
            ),
            (
                "Cognito's ID token",
                "JWT",
                json!({ "scope": "a", "token_use": "id" }),
            ),
            (
                "Keycloak's ID token",
                "JWT",
                json!({ "scope": "a", "typ": "ID" }),
            ),
            (
                "Keycloak's refresh token",
                "JWT",
                json!({ "scope": "a", "typ": "Refresh" }),
            ),
            ("a logout token", "logout+jwt", json!({ "scope": "a" })),
            (
                "a security event",
                "JWT",
                json!({ "scope": "a", "events": {} }),
            ),
        ] {
            assert!(!is_taken(typ, claims), "{kind}");
        }
    }
}
