//! Ranking operations for a query.
//!
//! Counting shared words is not enough, since dozens of operations mention "create" and
//! "customer". The best one also does what the verb says, to the resource that the query names,
//! and is about little else.

use std::collections::HashMap;

use super::terms::{Intent, is_command, meaningful, resources, stem};
use crate::sources::Heading;

// The weight of a word, by where it appears in the operation.
const IN_NAME_OR_PATH: f32 = 1.0;
const IN_SUMMARY: f32 = 0.8;
const IN_TAG: f32 = 0.6;
const IN_DESCRIPTION: f32 = 0.3;
/// The weight of a near match, such as `repo` for `repository`, or a typo.
const NEAR_MATCH: f32 = 0.7;

// The parts of a score.
const WORDS: f32 = 4.0;
const INTENT: f32 = 1.5;
const FOCUS: f32 = 1.0;
const EXACT: f32 = 100.0;
/// The weights that `focus` uses, in the order of a profile's `subjects`.
const SUBJECT_WEIGHTS: [f32; 4] = [0.8, 0.6, 0.6, 0.5];

pub(super) struct Index {
    /// For each stem, the operations that have it, and its weight there.
    postings: HashMap<String, Vec<(usize, f32)>>,
    profiles: Vec<Profile>,
}

struct Profile {
    name: String,
    endpoint: String,
    by_endpoint: Intent,
    /// The intent according to the operation's own verbs, since `PUT /pins/{id}` may well mean
    /// "add".
    by_verb: Option<Intent>,
    /// Stems of what the operation is about: its last path segment, its path, name and summary.
    subjects: [Vec<String>; 4],
    last_segment: String,
    handicap: f32,
}

impl Index {
    pub fn new<'a>(headings: impl Iterator<Item = &'a Heading>) -> Self {
        let mut index = Self {
            postings: HashMap::new(),
            profiles: Vec::new(),
        };
        for (position, heading) in headings.enumerate() {
            let path = resources(&heading.path).collect::<Vec<_>>().join(" ");
            let fields = [
                (&heading.description, IN_DESCRIPTION),
                (&heading.tags.join(" "), IN_TAG),
                (&heading.summary, IN_SUMMARY),
                (&heading.name, IN_NAME_OR_PATH),
                (&path, IN_NAME_OR_PATH),
            ];
            // Later fields weigh more, and overwrite.
            let weights: HashMap<_, _> = fields
                .into_iter()
                .flat_map(|(text, weight)| meaningful(text).map(move |word| (stem(word), weight)))
                .collect();
            for (stem, weight) in weights {
                index
                    .postings
                    .entry(stem)
                    .or_default()
                    .push((position, weight));
            }
            index.profiles.push(Profile::new(heading, &path));
        }
        index
    }

    /// The positions of the operations that match `query`, best first.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let mut words: Vec<_> = meaningful(query).collect();
        let verb = words
            .iter()
            .position(|word| Intent::of_word(word).is_some());
        let intent = verb
            .and_then(|verb| Intent::of_word(words[verb]))
            .or(is_command(query).then_some(Intent::Act));
        let verb = verb
            .filter(|_| words.len() > 1)
            .map(|verb| stem(words.remove(verb)));
        let wants_many = words.last().is_some_and(|word| {
            word.ends_with('s') && stem(word) == stem(word.trim_end_matches('s'))
        });
        let intent = intent.map(|intent| {
            if intent == Intent::Get && wants_many {
                Intent::List
            } else {
                intent
            }
        });

        let (coverage, asked) = self.coverage(&words);
        let with_verb = verb.as_ref().and_then(|verb| self.postings.get(verb));
        let mut scored = Vec::new();
        for (position, (profile, coverage)) in self.profiles.iter().zip(coverage).enumerate() {
            let is_exact = [&profile.name, &profile.endpoint]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(query));
            if coverage > 0.0 || is_exact {
                let has_verb = with_verb.is_some_and(|found| {
                    found
                        .binary_search_by_key(&position, |(position, _)| *position)
                        .is_ok()
                });
                // `POST /invoices/{id}/send` does what "send an invoice" says, whatever its method.
                let is_the_action = verb.as_ref() == Some(&profile.last_segment);
                let (serves, focus) = match is_the_action {
                    true => (1.0, profile.focus(&asked) + SUBJECT_WEIGHTS[0]),
                    false => (profile.serves(intent), profile.focus(&asked)),
                };
                let score = WORDS * coverage + INTENT * serves + FOCUS * focus - profile.handicap;
                scored.push((
                    score + f32::from(has_verb) * 0.1 + f32::from(is_exact) * EXACT,
                    position,
                ));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, position)| position).collect()
    }

    /// The share of `words` that each operation has, with rare words counting for more, and the
    /// stems that the words matched.
    fn coverage(&self, words: &[&str]) -> (Vec<f32>, Vec<&str>) {
        let count = self.profiles.len();
        let (mut coverage, mut total, mut asked) = (vec![0.0; count], f32::EPSILON, Vec::new());
        for (position, word) in words.iter().enumerate() {
            // Paths run words together: `configmaps`.
            let neighbours = [position.checked_sub(1), Some(position)]
                .into_iter()
                .flatten();
            let joined: Vec<_> = neighbours
                .filter_map(|first| Some(stem(&words.get(first..first + 2)?.concat())))
                .collect();
            let mut best = vec![0.0_f32; count];
            for (known, likeness) in self.readings(&stem(word), &joined) {
                asked.push(known);
                for &(operation, weight) in &self.postings[known] {
                    best[operation] = best[operation].max(weight * likeness);
                }
            }
            let frequency = best.iter().filter(|weight| **weight > 0.0).count();
            if frequency > 0 {
                let rarity = (1.0 + count as f32 / frequency as f32).ln().sqrt();
                coverage
                    .iter_mut()
                    .zip(best)
                    .for_each(|(sum, weight)| *sum += weight * rarity);
                total += rarity;
            }
        }
        (coverage.into_iter().map(|sum| sum / total).collect(), asked)
    }

    /// The indexed stems that `stem` may mean, each with a confidence.
    fn readings(&self, stem: &str, joined: &[String]) -> impl Iterator<Item = (&str, f32)> {
        let is_known = self.postings.contains_key(stem);
        self.postings.keys().filter_map(move |known| {
            let (short, long) = if known.len() < stem.len() {
                (&**known, stem)
            } else {
                (stem, &**known)
            };
            let abbreviates = short.len() >= 3
                && long.starts_with(short)
                && (!is_known || long.len() >= short.len() + 4);
            let is_slip = !is_known
                && short.len() >= 5
                && long.len() - short.len() <= 1
                && strsim::osa_distance(short, long) == 1;
            match known == stem || joined.contains(known) {
                true => Some((&**known, 1.0)),
                false => (abbreviates || is_slip).then_some((&**known, NEAR_MATCH)),
            }
        })
    }
}

impl Profile {
    fn new(heading: &Heading, path: &str) -> Self {
        let nouns = |text: &str| {
            meaningful(text)
                .filter(|word| Intent::of_word(word).is_none())
                .map(stem)
                .collect::<Vec<_>>()
        };
        // `PostCustomers` only repeats its method, which says nothing new.
        let own_verbs = meaningful(&heading.name)
            .filter(|word| !word.eq_ignore_ascii_case(heading.method.as_str()));
        let by_verb = meaningful(&heading.summary)
            .take(1)
            .chain(own_verbs)
            .find_map(Intent::of_word);
        let is_minor =
            heading.deprecated || matches!(heading.method.as_str(), "HEAD" | "OPTIONS" | "TRACE");
        let by_endpoint = Intent::of_endpoint(heading);
        let last_segment = resources(&heading.path).next_back().unwrap_or_default();
        // A PUT or DELETE of a whole collection is seldom what is meant.
        let is_bulk = matches!(by_endpoint, Intent::Update | Intent::Delete)
            && !heading.path.trim_end_matches('/').ends_with('}');
        Self {
            name: heading.name.clone(),
            endpoint: heading.endpoint(),
            by_endpoint,
            last_segment: stem(last_segment),
            by_verb,
            subjects: [last_segment, path, &heading.name, &heading.summary].map(nouns),
            handicap: f32::from(is_minor) * 0.5 + f32::from(is_bulk) * 0.1,
        }
    }

    fn serves(&self, wanted: Option<Intent>) -> f32 {
        // With no verb to go by, a read is the safer guess.
        let Some(wanted) = wanted else {
            return self.by_endpoint.serves(Intent::List) * 0.1;
        };
        let by_endpoint = self.by_endpoint.serves(wanted);
        self.by_verb.map_or(by_endpoint * 0.9, |verb| {
            let by_verb = verb.serves(wanted);
            0.8 * by_verb.max(by_endpoint) + 0.2 * by_verb.min(by_endpoint)
        })
    }

    /// The share of the operation's subject words that the query contains.
    fn focus(&self, asked: &[&str]) -> f32 {
        let share = |stems: &Vec<String>| {
            stems
                .iter()
                .filter(|stem| asked.contains(&stem.as_str()))
                .count() as f32
                / stems.len().max(1) as f32
        };
        self.subjects
            .iter()
            .map(share)
            .zip(SUBJECT_WEIGHTS)
            .map(|(share, weight)| share * weight)
            .sum()
    }
}
