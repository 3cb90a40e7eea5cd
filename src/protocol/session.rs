//! A client's capabilities, and the session id that encodes them so that the server stores nothing.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::json::{Raw, parse};
use super::revision::Revision;

/// The bits below this one are those of [`Capability`].
const FIRST_EXTENSION_BIT: usize = 8;
/// This bit comes from the revision of a request, and not from what the client declares.
const MULTI_SELECT: u32 = 8;
const TASKS: u32 = 16;
const APPS: u32 = 32;
/// The id of MCP Apps.
pub const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";
pub(crate) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub(crate) const MAX_EXTENSIONS: usize = u32::BITS as usize - FIRST_EXTENSION_BIT;

/// A kind of request from the server that a client may support.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capability {
    /// Showing the user a form.
    Elicitation = 1,
    /// Asking the client's model.
    Sampling = 2,
    /// Listing the folders that the user has open.
    Roots = 4,
}

impl Capability {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    /// Its key among a client's capabilities.
    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }
}

/// What a client can do: a bit for each [`Capability`], and one for each extension of the server.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Capabilities(u32);

impl Capabilities {
    pub(crate) const EVERY_QUESTION: Self = Self(
        Capability::Elicitation as u32
            | Capability::Sampling as u32
            | Capability::Roots as u32
            | MULTI_SELECT,
    );

    pub(crate) fn in_revision(self, revision: Revision) -> Self {
        let bit = if revision >= Revision::V2025_11_25 {
            MULTI_SELECT
        } else {
            0
        };
        Self(self.0 & !MULTI_SELECT | bit)
    }

    pub(crate) fn has_tasks(self) -> bool {
        self.0 & TASKS != 0
    }

    pub(crate) fn has_apps(self) -> bool {
        self.0 & APPS != 0
    }

    /// Whether a form can have a field that takes several choices.
    pub(crate) fn has_multi_select(self) -> bool {
        self.0 & MULTI_SELECT != 0
    }

    pub(crate) fn has(self, capability: Capability) -> bool {
        self.0 & capability as u32 != 0
    }

    /// `position` is the extension's place among those of the server.
    pub(crate) fn has_extension(self, position: usize) -> bool {
        self.0 & 1 << (FIRST_EXTENSION_BIT + position) != 0
    }

    /// Keeps only the extensions, for a call that cannot send requests to the client.
    pub(crate) fn without_questions(self) -> Self {
        Self(self.0 & (u32::MAX << FIRST_EXTENSION_BIT | APPS))
    }
}

/// A client's capabilities as it sent them.
#[derive(Deserialize)]
#[serde(expecting = "an object", bound(deserialize = "'de: 'a"))]
pub(crate) struct Declared<'a> {
    elicitation: Option<Raw<'a>>,
    sampling: Option<Raw<'a>>,
    roots: Option<Raw<'a>>,
    extensions: Option<Raw<'a>>,
}

impl Declared<'_> {
    /// `offered` are the ids of the server's extensions.
    pub(crate) fn capabilities<'a>(
        &self,
        offered: impl Iterator<Item = &'a String>,
    ) -> Capabilities {
        let forms = (self.elicitation.as_deref())
            .filter(|modes| !modes.contains("\"url\"") || modes.contains("\"form\""));
        // Some clients declare a capability as a boolean.
        let bit = |value: Option<&str>, capability: Capability| match value {
            None | Some("false") => 0,
            Some(_) => capability as u32,
        };
        let mut bits = bit(forms, Capability::Elicitation)
            | bit(self.sampling.as_deref(), Capability::Sampling)
            | bit(self.roots.as_deref(), Capability::Roots);
        if let Some(Ok(declared)) = self
            .extensions
            .as_deref()
            .map(parse::<BTreeMap<String, Raw>>)
        {
            for (id, bit) in [(TASKS_EXTENSION, TASKS), (APPS_EXTENSION, APPS)] {
                bits |= bit * u32::from(declared.contains_key(id));
            }
            for (position, _) in offered
                .enumerate()
                .filter(|(_, id)| declared.contains_key(*id))
            {
                bits |= 1 << (FIRST_EXTENSION_BIT + position);
            }
        }
        Capabilities(bits)
    }
}

/// Everything that `initialize` negotiated. It is encoded in the session id and grants no
/// permissions, so a client that edits it only misreports its own details.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Session {
    /// Random, so that no other client can refer to this client's requests.
    pub id: u128,
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// A hash of the tool, prompt and resource lists at the time of `initialize`.
    pub menus: u64,
}

impl Session {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (id, rest) = text.split_at_checked(32)?;
        let (revision, rest) = rest.strip_prefix('_')?.split_at_checked(10)?;
        let (capabilities, menus) = rest.strip_prefix('_')?.split_once('_')?;
        Some(Self {
            id: u128::from_str_radix(id, 16).ok()?,
            revision: Revision::parse(revision).filter(|revision| !revision.is_stateless())?,
            capabilities: Capabilities(capabilities.parse().ok()?),
            menus: u64::from_str_radix(menus, 16).ok()?,
        })
    }
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            id,
            revision,
            capabilities,
            menus,
        } = self;
        write!(
            f,
            "{id:032x}_{}_{}_{menus:x}",
            revision.as_str(),
            capabilities.0
        )
    }
}
