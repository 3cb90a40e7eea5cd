//! What a client can do, and the session id that carries it so that the server need not.

use std::fmt;

use serde::{Deserialize, Deserializer};

use super::revision::Revision;
use super::text::Raw;

/// A kind of question that a client may be able to answer.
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
    pub(crate) fn name(self) -> &'static str {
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

/// A set of [`Capability`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Capabilities(u8);

impl Capabilities {
    pub(crate) fn has(self, capability: Capability) -> bool {
        self.0 & capability as u8 != 0
    }
}

impl<'de> Deserialize<'de> for Capabilities {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Declared<'a> {
            #[serde(borrow)]
            elicitation: Option<Raw<'a>>,
            #[serde(borrow)]
            sampling: Option<Raw<'a>>,
            #[serde(borrow)]
            roots: Option<Raw<'a>>,
        }
        let declared = Declared::deserialize(from)?;
        let forms = declared
            .elicitation
            .filter(|modes| !modes.contains("\"url\"") || modes.contains("\"form\""));
        // Some clients declare a capability as a boolean.
        let bit = |value: Option<Raw<'_>>, capability: Capability| match value {
            Some(value) if &*value != "false" => capability as u8,
            _ => 0,
        };
        Ok(Self(
            bit(forms, Capability::Elicitation)
                | bit(declared.sampling, Capability::Sampling)
                | bit(declared.roots, Capability::Roots),
        ))
    }
}

/// All that a handshake settled. It travels in the session id and grants no authority: a client
/// that edits it only misdescribes itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Session {
    /// Random, so that no other client can name this one's requests.
    pub id: u128,
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// A hash of the menus at the time of the handshake.
    pub menus: u64,
}

impl Session {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (id, rest) = text.split_at_checked(32)?;
        let (revision, rest) = rest.strip_prefix('_')?.split_at_checked(10)?;
        let (capabilities, menus) = rest.strip_prefix('_')?.split_at_checked(1)?;
        Some(Self {
            id: u128::from_str_radix(id, 16).ok()?,
            revision: Revision::parse(revision).filter(|revision| !revision.is_stateless())?,
            capabilities: Capabilities(capabilities.parse().ok()?),
            menus: u64::from_str_radix(menus.strip_prefix('_')?, 16).ok()?,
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
