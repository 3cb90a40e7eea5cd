//! Hints that tell a client how careful to be with a tool.

use serde::Serialize;

/// What calling a tool does to the world. Clients use these hints to decide when to ask the user.
///
/// ```
/// use toolrack::Annotations;
///
/// const SEARCHES_THE_WEB: Annotations = Annotations::READ_ONLY.open_world(true);
/// const OVERWRITES_A_FILE: Annotations = Annotations::DESTRUCTIVE.idempotent(true);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Annotations {
    #[serde(rename = "readOnlyHint")]
    read_only: bool,
    #[serde(rename = "destructiveHint")]
    destructive: bool,
    #[serde(rename = "idempotentHint")]
    idempotent: bool,
    #[serde(rename = "openWorldHint")]
    open_world: bool,
}

impl Annotations {
    /// Changes nothing.
    pub const READ_ONLY: Self = Self {
        read_only: true,
        idempotent: true,
        ..Self::ADDITIVE
    };

    /// Adds things, but never deletes or overwrites.
    pub const ADDITIVE: Self = Self {
        read_only: false,
        destructive: false,
        idempotent: false,
        open_world: false,
    };

    /// May delete or overwrite.
    pub const DESTRUCTIVE: Self = Self {
        destructive: true,
        ..Self::ADDITIVE
    };

    /// What clients assume of a tool that says nothing: the worst.
    pub const UNKNOWN: Self = Self::DESTRUCTIVE.open_world(true);

    /// Whether repeating a call has no further effect.
    #[must_use]
    pub const fn idempotent(self, idempotent: bool) -> Self {
        Self { idempotent, ..self }
    }

    /// Whether the tool reaches things outside the server's own domain, such as the web.
    #[must_use]
    pub const fn open_world(self, open_world: bool) -> Self {
        Self { open_world, ..self }
    }

    /// Whether the tool changes nothing.
    pub const fn is_read_only(self) -> bool {
        self.read_only
    }
}
