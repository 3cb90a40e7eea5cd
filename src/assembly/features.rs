//! Refusing what belongs to a feature that the program was built without. Ignoring it could leave a
//! server open that was meant to ask for tokens.

use crate::StartError;

/// Each feature, whether it is built in, and the variables, flags and commands that need it.
const FEATURES: [(&str, bool, &str); 10] = [
    (
        "oauth",
        cfg!(feature = "oauth"),
        "MCP_OAUTH_ISSUER --oauth-issuer MCP_OAUTH_AUDIENCE --oauth-audience MCP_OAUTH_SCOPES --oauth-scopes \
         MCP_OAUTH_REQUIRED_SCOPES --oauth-required-scopes MCP_OAUTH_RIGHTS_CLAIM --oauth-rights-claim \
         MCP_OAUTH_CLIENT_IDS --oauth-client-ids",
    ),
    (
        "rate-limit",
        cfg!(feature = "rate-limit"),
        "MCP_RATE_LIMIT --rate-limit",
    ),
    (
        "toolbox",
        cfg!(feature = "toolbox"),
        "MCP_WORKSPACE_ROOT --workspace-root MCP_ALLOW_WRITE --allow-write MCP_DENY_PATHS --deny-paths \
         MCP_MAX_FILE_BYTES --max-file-bytes MCP_MAX_RESPONSE_BYTES --max-response-bytes \
         MCP_FETCH_TIMEOUT_MS --fetch-timeout-ms MCP_FETCH_ALLOW --fetch-allow MCP_FETCH_PROXY --fetch-proxy",
    ),
    (
        "api",
        cfg!(feature = "api"),
        "MCP_OPENAPI --openapi MCP_BASE_URL --base-url MCP_API_KEY_ENV --api-key-env MCP_API_SERVER --api-server \
         MCP_ALLOW_WRITES --allow-writes MCP_INCLUDE --include MCP_EXCLUDE --exclude MCP_ADDITIVE --additive",
    ),
    (
        "sources",
        cfg!(feature = "sources"),
        "MCP_CONFIG --config MCP_MENU --menu check --dry-run",
    ),
    (
        "scripts",
        cfg!(feature = "scripts"),
        "MCP_SCRIPTS --scripts MCP_MAX_CHILDREN --max-children --lang",
    ),
    (
        "audit",
        cfg!(feature = "audit"),
        "MCP_AUDIT_LOG --audit-log",
    ),
    ("mount", cfg!(feature = "mount"), "import"),
    ("dev", cfg!(feature = "dev"), "dev new init"),
    ("install", cfg!(feature = "install"), "install completions"),
];

fn left_out() -> impl Iterator<Item = (&'static str, &'static str)> {
    let features = FEATURES.into_iter().filter(|(_, is_built, _)| !is_built);
    features
        .flat_map(|(feature, _, names)| names.split_whitespace().map(move |name| (name, feature)))
}

/// The error for a variable, flag or command, if its feature is left out.
pub(crate) fn missing_feature(name: &str) -> Option<StartError> {
    let (_, feature) = left_out().find(|(known, _)| *known == name)?;
    let note = if feature == "sources" {
        " (or `api`, which includes it)"
    } else {
        ""
    };
    Some(StartError::new(format!(
        "{name} needs toolrack's `{feature}` feature{note}, and this program was built without it. Turn the feature on in Cargo.toml, or do without {name}."
    )))
}

pub(super) fn refuse_variables_of_missing_features() -> Result<(), StartError> {
    let mut names = left_out().map(|(name, _)| name);
    let set = names.find(|name| name.starts_with("MCP_") && std::env::var_os(name).is_some());
    set.and_then(missing_feature).map_or(Ok(()), Err)
}
