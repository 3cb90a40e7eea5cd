//! Which paths inside the root the tools may not access.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::spelling::{as_windows_opens, could_shorten, fold, fold_path, short_name};
use crate::extend::Protected;
use crate::{Error, Result};

/// `.gitignore` patterns in lower case, matched against absolute paths.
const CREDENTIALS: &str = "
    .env* *.env .dev.vars .git .git-credentials **/.config/git/credentials .htpasswd
    .bash_history .zsh_history

    .ssh .gnupg id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx

    .aws .azure .kube .oci kubeconfig *.kubeconfig .s3cfg .boto .vault-token rclone.conf
    **/.config/gcloud **/.config/gh **/.config/doctl **/.docker/config.json .dockercfg
    **/containers/auth.json credentials.json application_default_credentials.json
    .terraformrc credentials.tfrc.json *.tfstate *.tfstate.backup .pgpass .my.cnf
    *.tfvars *.tfvars.json terraform.rc pgpass.conf .pg_service.conf .mylogin.cnf .databrickscfg
    secrets.yaml secrets.yml secrets.json secrets.toml secret.yaml secret.yml secret.json .secrets
    *.secrets.yaml *.secrets.yml *.secrets.json credentials.yaml credentials.yml credentials.toml
    client_secret*.json service-account*.json service_account*.json .vault_pass* local.settings.json

    .netrc _netrc .npmrc .yarnrc .yarnrc.yml .pypirc pip.conf nuget.config
    **/.cargo/credentials **/.cargo/credentials.toml **/.gem/credentials **/.bundle/config
    **/.m2/settings.xml **/.gradle/gradle.properties **/.composer/auth.json
    **/composer/auth.json **/pypoetry/auth.toml

    mcp.json .mcp.json mcp_config.json *mcp_settings.json claude_desktop_config.json .claude.json
    **/.claude/settings.json **/.claude/settings.local.json **/.claude/.credentials.json
    **/.codex/config.toml **/.codex/auth.json
    **/.gemini/settings.json **/.gemini/oauth_creds.json
    opencode.json opencode.jsonc .opencode.json **/opencode/auth.json **/opencode/mcp-auth.json
";

static BUILT_IN: LazyLock<Gitignore> = LazyLock::new(|| {
    compile(CREDENTIALS.split_whitespace()).expect("the built-in patterns are valid")
});

/// Matches a key's header only with key material after it, so that text about keys can still be
/// read.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[[:ascii:]]{0,200}?[A-Za-z0-9+/]{60}")
        .expect("the pattern is valid")
});

/// The built-in deny list, overridden by the user's patterns. Paths are relative to the root.
#[derive(Debug)]
pub(super) struct DenyList {
    changes: Gitignore,
    folded_root: PathBuf,
    /// The server's own secret files.
    pub(super) protected: OnceLock<Protected>,
}

impl DenyList {
    pub(super) fn new(root: &Path, patterns: &[String]) -> Result<Self> {
        let changes = compile(patterns.iter().map(|pattern| pattern.trim()))
            .map_err(|error| Error::refuse(format!("MCP_DENY_PATHS: {error}")))?;
        Ok(Self {
            changes,
            folded_root: fold_path(root),
            protected: OnceLock::new(),
        })
    }

    /// Whether `path` or a folder above it is denied.
    pub(super) fn denies(&self, path: &Path, is_dir: bool) -> bool {
        path.ancestors()
            .take_while(|step| !step.as_os_str().is_empty())
            .any(|step| self.denies_entry(step, is_dir || step != path))
    }

    /// Whether an entry is denied, given that its folder is allowed.
    pub(super) fn denies_entry(&self, path: &Path, is_dir: bool) -> bool {
        let path = fold_path(path);
        self.lists(&path, is_dir)
            || self.is_hidden(&path)
            || original_of(&path).is_some_and(|original| {
                self.lists(original, is_dir) && !self.changes.matched(&path, is_dir).is_whitelist()
            })
            || as_windows_opens(&path).is_some_and(|path| self.lists(&path, is_dir))
    }

    /// A rotated copy, such as `audit.log.1` or `audit.log-20270104`, counts too.
    fn is_hidden(&self, path: &Path) -> bool {
        let is_it = |file: &Path| {
            let (file, path) = (fold_path(file), self.folded_root.join(path));
            let ending = path
                .as_os_str()
                .as_encoded_bytes()
                .strip_prefix(file.as_os_str().as_encoded_bytes());
            matches!(ending, Some([] | [b'.' | b'-', b'0'..=b'9', ..]))
        };
        self.protected
            .get()
            .is_some_and(|protected| protected.hides(is_it))
    }

    fn lists(&self, path: &Path, is_dir: bool) -> bool {
        let listed = |path: &Path| {
            let path = path.strip_prefix("/").unwrap_or(path);
            BUILT_IN.matched(path, true).is_ignore()
        };
        match self.changes.matched(path, is_dir) {
            Match::Ignore(_) => true,
            Match::Whitelist(_) => false,
            // A server started inside `.aws` must not serve it.
            Match::None => {
                listed(&self.folded_root.join(path))
                    || may_stand_for_credentials(path)
                    || (path.parent() == Some(Path::new("")) && listed(&self.folded_root))
            }
        }
    }

    /// A private key's file can have any name, so keys are also detected by their content.
    pub(super) fn denies_text(&self, path: &Path, text: &[u8]) -> bool {
        static WORDS: LazyLock<Finder> = LazyLock::new(|| Finder::new("PRIVATE KEY"));
        WORDS.find(text).is_some()
            && PRIVATE_KEY.is_match(text)
            && !self.changes.matched(fold_path(path), false).is_whitelist()
    }
}

/// The file that `path` is a backup of, going by the endings that editors and people add.
fn original_of(path: &Path) -> Option<&Path> {
    let endings = ["~", ".bak", ".backup", ".old", ".orig", ".save"];
    let text = path.to_str()?;
    endings
        .iter()
        .find_map(|ending| text.strip_suffix(ending))
        .filter(|rest| !rest.is_empty() && !rest.ends_with('/'))
        .map(Path::new)
}

/// Whether the name could be Windows' short name for a file of the built-in list.
fn may_stand_for_credentials(path: &Path) -> bool {
    let short = path.file_name().and_then(|name| short_name(name.to_str()?));
    short.is_some_and(|short| {
        let names = CREDENTIALS
            .split_whitespace()
            .flat_map(|pattern| pattern.trim_start_matches("**/").split('/'));
        // Windows makes no short name for a name that is already in 8.3 form.
        let has_short_name = |name: &&str| {
            name.starts_with('.')
                || name.contains('*')
                || name
                    .split('.')
                    .enumerate()
                    .any(|(index, part)| part.len() > [8, 3, 0][index.min(2)])
        };
        names
            .filter(has_short_name)
            .any(|name| could_shorten(name, short))
    })
}

fn compile<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    // A mistyped rule must stop start-up, since it would otherwise silently protect nothing.
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        // `./secrets` means nothing in a .gitignore, but is a natural thing to write.
        let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
        builder.add_line(None, &fold(anchored.as_deref().unwrap_or(pattern)))?;
    }
    builder.build()
}
