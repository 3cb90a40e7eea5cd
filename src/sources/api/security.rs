//! Which credential goes where, by the security schemes of a description.

use super::mapping::Credential;
use super::upstream::Placement;
use super::upstream::style::Location;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Scheme {
    pub name: String,
    pub form: Form,
}

/// The form in which a scheme takes its secret.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Form {
    AsItIs(Placement),
    /// A bearer token that an OAuth server has issued.
    AccessToken,
    /// In `Authorization`, after this word.
    AfterWord(String),
    /// A scheme, such as digest, whose header is computed rather than stored.
    Unsupported(String),
}

/// What an operation asks for.
#[derive(Debug, Clone, Default)]
pub(super) struct Security {
    /// Any one of these will do, with all of its schemes.
    pub alternatives: Vec<Vec<Scheme>>,
    /// Keys that the operation declares as optional parameters.
    pub optional: Vec<Scheme>,
    pub demand: Demand,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Demand {
    /// The description does not say, so `alternatives` are the schemes that it defines.
    #[default]
    Unstated,
    Required,
    Optional,
    /// The description as a whole says `security: []`, which linters make authors write.
    NoneByDefault,
    /// The operation itself says `security: []`.
    None,
}

/// The credentials that one operation gets.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash)]
pub(super) struct Grant {
    /// Each secret as it is sent, with its place.
    pub sent: Vec<(Placement, String)>,
    /// What the operation needs and does not get, and why.
    pub gaps: Vec<String>,
}

/// An API's credentials, each tied to a scheme where there could be doubt.
pub(super) struct Keyring {
    pub credentials: Vec<Credential>,
    /// Schemes that are only used as the second key of a pair, so a single credential is never
    /// assigned to them.
    second_keys: Vec<String>,
}

impl Security {
    /// A hand-written tool is not in the description, so a global `security: []` does not make it
    /// public.
    pub fn for_written_tool(mut self) -> Self {
        if self.demand == Demand::NoneByDefault {
            self.demand = Demand::Unstated;
        }
        self
    }

    /// Whether this parameter carries a credential, so that a caller must not set it.
    pub fn reserves(&self, location: Location, name: &str) -> bool {
        let mut schemes = self.alternatives.iter().flatten().chain(&self.optional);
        self.demand != Demand::None && schemes.any(|scheme| scheme.is_at(location, name))
    }
}

impl Scheme {
    fn slot(&self) -> (Location, &str) {
        match &self.form {
            Form::AsItIs(placement) => placement.slot(),
            _ => (Location::Header, "Authorization"),
        }
    }

    pub fn is_at(&self, location: Location, name: &str) -> bool {
        let slot = self.slot();
        slot.0 == location && slot.1.eq_ignore_ascii_case(name)
    }

    fn is_filled_by(&self, credential: &Credential) -> bool {
        match (&credential.placement, &credential.scheme) {
            (_, Some(name)) => *name == self.name,
            (Some(placement), None) => self.is_at(placement.slot().0, placement.slot().1),
            (None, None) => false,
        }
    }

    /// Formats and places `secret` for this scheme, or says why the scheme cannot use it.
    fn carry(&self, secret: &str) -> Result<(Placement, String), String> {
        let (name, header) = (&self.name, || {
            Placement::Named(Location::Header, "Authorization".to_owned())
        });
        match &self.form {
            Form::AsItIs(placement) => Ok((placement.clone(), secret.to_owned())),
            Form::AccessToken if secret.contains(':') && !secret.starts_with("Bearer ") => {
                Err(format!(
                    "the OAuth scheme `{name}` takes an access token, and the credential looks like a client's id and secret, so it is not sent. Get a token with them; if it is one, put `Bearer ` in front"
                ))
            }
            Form::AccessToken => Ok((Placement::Bearer, secret.to_owned())),
            Form::AfterWord(_) if secret.contains(' ') => Ok((header(), secret.to_owned())),
            Form::AfterWord(word) => Ok((header(), format!("{word} {secret}"))),
            Form::Unsupported(kind) => Err(format!(
                "the scheme `{name}` is {kind} authentication, which is not supported, so nothing is sent for it"
            )),
        }
    }

    /// Lower is better. A header keeps the key out of the API's access logs.
    fn rank(&self, secret: &str) -> u8 {
        match (&self.form, self.slot().0) {
            (Form::AsItIs(Placement::Basic), _) if secret.contains(':') => 0,
            (Form::AsItIs(Placement::Basic), _) => 4,
            (_, Location::Header) => 1,
            (_, Location::Query) => 2,
            _ => 3,
        }
    }
}

impl Keyring {
    /// `defined` are the description's schemes, and `paired` the names of those that some operation
    /// needs together. Credentials that name no place take the paired schemes in order.
    pub fn new(
        mut credentials: Vec<Credential>,
        defined: &[Scheme],
        paired: &[&str],
    ) -> Result<Self, String> {
        let names = || {
            defined
                .iter()
                .map(|scheme| format!("`{}`", scheme.name))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut named = credentials.iter().filter_map(|it| it.scheme.as_ref());
        // The name is not repeated, since it could be part of a secret that was pasted by mistake.
        if named.any(|name| defined.iter().all(|scheme| scheme.name != *name)) {
            return Err(format!(
                "the description has no security scheme of that name; it has: {}",
                names()
            ));
        }
        let mut open: Vec<_> = (defined.iter())
            .filter(|scheme| !credentials.iter().any(|it| scheme.is_filled_by(it)))
            .map(|scheme| scheme.name.clone())
            .collect();
        open.sort_by_key(|name| !paired.contains(&name.as_str()));
        let mut loose: Vec<_> = credentials.iter_mut().filter(|it| is_loose(it)).collect();
        if loose.len() > 1 {
            // Those that are left over have no scheme, and are not sent.
            for (index, credential) in loose.iter_mut().enumerate() {
                credential.scheme = Some(open.get(index).cloned().unwrap_or_default());
            }
        }
        open.retain(|name| paired.contains(&name.as_str()));
        Ok(Self {
            credentials,
            second_keys: open.into_iter().skip(1).collect(),
        })
    }

    pub fn grant(&self, security: &Security) -> Grant {
        let mut grant = Grant::default();
        if security.demand == Demand::None {
            return grant;
        }
        let has_schemes = !security.alternatives.is_empty();
        if security.demand != Demand::NoneByDefault || !has_schemes {
            let choices = security
                .alternatives
                .iter()
                .map(|it| self.meet(it, security.demand));
            grant = choices
                .min_by_key(|(score, _)| *score)
                .map(|(_, grant)| grant)
                .unwrap_or_default();
        }
        for credential in &self.credentials {
            let placement = credential.placement.clone();
            // If there is no security scheme, a credential is sent as a bearer token.
            let is_first = std::ptr::eq(credential, &self.credentials[0]);
            let placement = placement
                .or((!has_schemes && (is_first || is_loose(credential)))
                    .then_some(Placement::Bearer));
            let optional = security
                .optional
                .iter()
                .find(|it| it.is_filled_by(credential));
            let sent = (placement.map(|placement| (placement, credential.secret.clone())))
                .or_else(|| optional?.carry(&credential.secret).ok());
            grant
                .sent
                .extend(sent.filter(|sent| !grant.sent.contains(sent)));
        }
        grant
    }

    /// The credentials that can be sent for one alternative, and a sort key for how well they
    /// satisfy it.
    fn meet(&self, schemes: &[Scheme], demand: Demand) -> ((bool, bool, u8), Grant) {
        let mut loose = self.credentials.iter().find(|it| is_loose(it));
        let (mut grant, mut met, mut rank) = (Grant::default(), 0, 0);
        for scheme in schemes {
            let own = self.credentials.iter().find(|it| scheme.is_filled_by(it));
            let is_for_loose = !self.second_keys.contains(&scheme.name);
            let Some(credential) = own.or_else(|| loose.take_if(|_| is_for_loose)) else {
                if demand == Demand::Required {
                    let (location, name) = scheme.slot();
                    grant.gaps.push(format!(
                        "the credential `{}` (the {} `{name}`) is required, but none is set for it, so it will not be sent",
                        scheme.name,
                        location.word()
                    ));
                }
                continue;
            };
            // A credential that names its own place is sent there whatever the scheme.
            match credential
                .placement
                .is_none()
                .then(|| scheme.carry(&credential.secret))
            {
                Some(Err(gap)) => {
                    grant.gaps.push(gap);
                    continue;
                }
                sent => grant.sent.extend(sent.and_then(Result::ok)),
            }
            (met, rank) = (met + 1, rank.max(scheme.rank(&credential.secret)));
        }
        // An alternative that leaves the only unplaced credential unused comes after one that uses it.
        let rank = rank + 10 * u8::from(loose.is_some());
        ((met < schemes.len(), met == 0, rank), grant)
    }
}

/// Whether `credential` has no configured placement or scheme, so the description decides where it
/// goes.
fn is_loose(credential: &Credential) -> bool {
    credential.placement.is_none() && credential.scheme.is_none()
}
