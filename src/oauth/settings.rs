//! The OAuth settings, which say whose tokens are accepted.

use crate::StartError;

/// Whose tokens are taken. The other settings need the issuer, so that losing it opens nothing.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "oauth-settings")]
#[command(next_help_heading = "OAuth", about = None, long_about = None)]
#[non_exhaustive]
pub struct Settings {
    /// Take the JWT access tokens of this authorization server; needs --public-url
    #[arg(long = "oauth-issuer", env = "MCP_OAUTH_ISSUER", value_name = "URL")]
    pub issuer: Option<String>,

    /// Also take tokens with this `aud`, if the issuer cannot put the public URL there
    #[arg(
        long = "oauth-audience",
        env = "MCP_OAUTH_AUDIENCE",
        value_name = "NAME"
    )]
    pub audience: Option<String>,

    /// Scopes that every token must hold, comma-separated
    #[arg(long = "oauth-required-scopes", env = "MCP_OAUTH_REQUIRED_SCOPES")]
    #[arg(value_name = "SCOPES", value_delimiter = ',')]
    pub required_scopes: Vec<String>,

    /// Scopes that clients ask for at sign-in, comma-separated [default: all that are required anywhere]
    #[arg(long = "oauth-scopes", env = "MCP_OAUTH_SCOPES")]
    #[arg(value_name = "SCOPES", value_delimiter = ',')]
    pub scopes: Vec<String>,

    /// The claim that holds a person's rights, such as roles or realm_access.roles; a scope then grants none
    #[arg(
        long = "oauth-rights-claim",
        env = "MCP_OAUTH_RIGHTS_CLAIM",
        value_name = "CLAIM"
    )]
    pub rights_claim: Option<String>,

    /// Take tokens that have no `aud` if they are for one of these clients, comma-separated (Cognito)
    #[arg(long = "oauth-client-ids", env = "MCP_OAUTH_CLIENT_IDS")]
    #[arg(value_name = "IDS", value_delimiter = ',')]
    pub client_ids: Vec<String>,
}

impl Settings {
    /// The settings without white space around any value, and with each scope by itself.
    pub(super) fn checked(&self) -> Result<Self, StartError> {
        let words = |name: &str, given: &[String]| {
            let words: Vec<_> = given
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(str::to_owned)
                .collect();
            let is_unfit = |c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\');
            let fault = if given.is_empty() {
                return Ok(words);
            } else if words.is_empty() {
                // This is most likely a variable that failed to expand, which must not turn
                // authentication off.
                "is empty; give it a value or unset it"
            } else if self.issuer.is_none() {
                "needs MCP_OAUTH_ISSUER (--oauth-issuer) too"
            } else if name.ends_with("SCOPES") && words.iter().any(|word| word.contains(is_unfit)) {
                "must be printable ASCII with no quote or backslash"
            } else {
                return Ok(words);
            };
            Err(StartError::new(format!("{name} {fault}")))
        };
        let text = |name, given: &Option<String>| {
            words(name, given.as_slice()).map(|_| given.as_ref().map(|it| it.trim().to_owned()))
        };
        Ok(Self {
            issuer: text("MCP_OAUTH_ISSUER", &self.issuer)?,
            audience: text("MCP_OAUTH_AUDIENCE", &self.audience)?,
            required_scopes: words("MCP_OAUTH_REQUIRED_SCOPES", &self.required_scopes)?,
            scopes: words("MCP_OAUTH_SCOPES", &self.scopes)?,
            rights_claim: text("MCP_OAUTH_RIGHTS_CLAIM", &self.rights_claim)?,
            client_ids: words("MCP_OAUTH_CLIENT_IDS", &self.client_ids)?,
        })
    }
}
