//! Ranking operations for a query.
//!
//! Counting shared words is not enough, since dozens of operations mention "create" and
//! "customer". The best one also does what the verb says, and is about little else. Each rule here
//! helps on requests that the weights were not tuned on; docs/performance.md has the method.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::terms::{Intent, meaningful, resources, stem, synonyms};
use super::topics::topic_of;
use crate::extend::schema::items;
use crate::sources::{Heading, words};

// The weight of a word, by where it is in the operation. The weights of its places add up.
const IN_NAME: f32 = 1.0;
const IN_SUMMARY: f32 = 1.0;
const IN_DESCRIPTION: f32 = 1.6;
const IN_ARGUMENT_NAME: f32 = 0.3;
const IN_CHOICE: f32 = 0.3;
const IN_ARGUMENT_TEXT: f32 = 0.1;
/// As in BM25, a word counts half at this weight, and never more than fully.
const HALF_WEIGHT: f32 = 0.5;

// How much a word counts for one that is only like it.
const ABBREVIATION: f32 = 0.7;
const SYNONYM: f32 = 0.5;

// The parts of a score, beside the share of the query's words that the operation has.
const INTENT: f32 = 0.6;
const FOCUS: f32 = 0.05;
const SAME_TOPIC: f32 = 0.1;
const WHOLE_COLLECTION: f32 = -0.03;
const EXACT: f32 = 100.0;

const MAX_CHOICES: usize = 30;

pub(super) struct Index {
    /// For each stem, the operations that have it, and how much it counts there.
    postings: HashMap<String, Vec<(usize, f32)>>,
    profiles: Vec<Profile>,
}

struct Profile {
    name: String,
    endpoint: String,
    topic: String,
    by_endpoint: Intent,
    /// The intent according to the operation's own verbs, since `PUT /pins/{id}` may well mean "add".
    by_verb: Option<Intent>,
    deletes: bool,
    /// A PUT or DELETE of a whole collection is seldom what is meant.
    is_bulk: bool,
    /// Stems of what the operation is about: its last path segment, and its summary.
    subjects: [Vec<String>; 2],
}

impl Index {
    /// Each operation comes with the schema of its arguments.
    pub fn new<'a>(operations: impl Iterator<Item = (&'a Heading, Value)>) -> Self {
        let (mut postings, mut profiles) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        // Large APIs repeat the same texts in hundreds of operations.
        let mut known = HashMap::<String, Vec<String>>::new();
        for (position, (heading, schema)) in operations.enumerate() {
            let mut fields = [
                IN_ARGUMENT_NAME,
                IN_CHOICE,
                IN_ARGUMENT_TEXT,
                IN_NAME,
                IN_SUMMARY,
                IN_DESCRIPTION,
            ]
            .map(|weight| (weight, Vec::new()));
            collect_arguments(&schema, 0, &mut fields);
            for (field, text) in
                fields[3..]
                    .iter_mut()
                    .zip([&heading.name, &heading.summary, &heading.description])
            {
                field.1.push(text);
            }
            for text in fields.iter().flat_map(|(_, texts)| texts) {
                if !known.contains_key(*text) {
                    known.insert((*text).to_owned(), meaningful(text).map(stem).collect());
                }
            }
            let mut weights = HashMap::<&String, f32>::new();
            for (weight, texts) in &fields {
                let stems: HashSet<_> = texts.iter().flat_map(|text| &known[*text]).collect();
                stems
                    .into_iter()
                    .for_each(|stem| *weights.entry(stem).or_default() += weight);
            }
            for (stem, weight) in weights {
                postings
                    .entry(stem.clone())
                    .or_default()
                    .push((position, weight / (weight + HALF_WEIGHT)));
            }
            profiles.push(Profile::new(heading));
        }
        Self { postings, profiles }
    }

    /// The positions of the wanted operations that match `query`, best first.
    pub fn rank(&self, query: &str, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let words = words::split(query);
        let asks_to_delete = words
            .iter()
            .any(|word| Intent::of_word(word) == Some(Intent::Delete));
        let intent = match words.first().and_then(|word| Intent::of_word(word)) {
            // As in "get rid of".
            Some(Intent::Get) if words.get(1) == Some(&"rid") => Some(Intent::Delete),
            intent => intent.or((words.len() > 1).then_some(Intent::Act)),
        };
        let (coverage, asked) = self.coverage(query);
        let wanted: Vec<_> = (self.profiles.iter().zip(coverage).enumerate())
            .filter(|(position, _)| is_wanted(*position))
            .collect();
        // An operation with none of the words may still be the one, if its neighbours have them.
        let mut best_of_topic = HashMap::<&str, f32>::new();
        for (_, (profile, coverage)) in &wanted {
            let best = best_of_topic.entry(&profile.topic).or_default();
            *best = best.max(*coverage);
        }
        let mut scored = Vec::new();
        for (position, (profile, coverage)) in wanted {
            let is_exact = [&profile.name, &profile.endpoint]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(query));
            let words = coverage
                + SAME_TOPIC * best_of_topic[&*profile.topic]
                + EXACT * f32::from(is_exact);
            if words > 0.0 {
                let score = words
                    + INTENT * profile.serves(intent)
                    + FOCUS * profile.focus(&asked)
                    + WHOLE_COLLECTION * f32::from(profile.is_bulk);
                scored.push((
                    score,
                    position,
                    !profile.deletes || asks_to_delete || is_exact,
                ));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A model tends to take the first match, so that is never a delete that it did not ask for.
        match scored.iter().position(|(_, _, may_lead)| *may_lead) {
            Some(first) => scored[..=first].rotate_right(1),
            None => scored.clear(),
        }
        scored
            .into_iter()
            .map(|(_, position, _)| position)
            .collect()
    }

    /// The share of the query's words that each operation has, with rare words counting for more,
    /// and the stems that the words matched.
    fn coverage(&self, query: &str) -> (Vec<f32>, HashSet<&str>) {
        let count = self.profiles.len();
        let (mut coverage, mut total, mut asked) = (vec![0.0; count], f32::EPSILON, HashSet::new());
        for word in meaningful(query) {
            let mut best = vec![0.0_f32; count];
            for (known, likeness) in self.readings(&stem(word)) {
                asked.insert(known);
                for &(operation, weight) in &self.postings[known] {
                    best[operation] = best[operation].max(weight * likeness);
                }
            }
            let frequency = best.iter().filter(|weight| **weight > 0.0).count();
            if frequency > 0 {
                let rarity = (1.0 + count as f32 / (frequency as f32 + 0.5)).ln();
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
    fn readings(&self, stem: &str) -> Vec<(&str, f32)> {
        let (is_known, synonyms) = (self.postings.contains_key(stem), synonyms(stem));
        let likeness = |known: &String| {
            let (short, long) = if known.len() < stem.len() {
                (&**known, stem)
            } else {
                (stem, &**known)
            };
            let abbreviates = short.len() >= 3
                && long.starts_with(short)
                && (!is_known || long.len() >= short.len() + 4);
            if known == stem {
                Some(1.0)
            } else if synonyms.contains(&known) {
                Some(SYNONYM)
            } else {
                abbreviates.then_some(ABBREVIATION)
            }
        };
        self.postings
            .keys()
            .filter_map(|known| Some((&**known, likeness(known)?)))
            .collect()
    }
}

/// Adds names, choices and descriptions to the first three fields.
fn collect_arguments<'a>(schema: &'a Value, depth: usize, fields: &mut [(f32, Vec<&'a str>)]) {
    fields[1].1.extend(
        items(&schema["enum"])
            .iter()
            .take(MAX_CHOICES)
            .filter_map(Value::as_str),
    );
    for inner in items(&schema["anyOf"]).iter().chain(schema.get("items")) {
        collect_arguments(inner, depth, fields);
    }
    for (name, field) in schema["properties"]
        .as_object()
        .filter(|_| depth < 2)
        .into_iter()
        .flatten()
    {
        fields[0].1.push(name);
        if depth == 0 {
            fields[2].1.extend(field["description"].as_str());
        }
        collect_arguments(field, depth + 1, fields);
    }
}

impl Profile {
    fn new(heading: &Heading) -> Self {
        let nouns = |text| {
            meaningful(text)
                .filter(|word| Intent::of_word(word).is_none())
                .map(stem)
                .collect()
        };
        // `PostCustomers` only repeats its method, which says nothing new.
        let in_name =
            meaningful(&heading.name).filter(|word| !word.eq_ignore_ascii_case(&heading.method));
        let verbs: Vec<_> = meaningful(&heading.summary)
            .take(1)
            .chain(in_name)
            .filter_map(Intent::of_word)
            .collect();
        let by_endpoint = Intent::of_endpoint(heading);
        Self {
            name: heading.name.clone(),
            endpoint: heading.endpoint(),
            topic: topic_of(heading).to_owned(),
            by_endpoint,
            by_verb: verbs.first().copied(),
            deletes: !heading.read_only
                && (by_endpoint == Intent::Delete || verbs.contains(&Intent::Delete)),
            is_bulk: matches!(by_endpoint, Intent::Update | Intent::Delete)
                && !heading.path.trim_end_matches('/').ends_with('}'),
            subjects: [
                resources(&heading.path).next_back().unwrap_or_default(),
                &heading.summary,
            ]
            .map(nouns),
        }
    }

    fn serves(&self, wanted: Option<Intent>) -> f32 {
        let Some(wanted) = wanted else { return 0.0 };
        let by_endpoint = self.by_endpoint.serves(wanted);
        let by_verb = self.by_verb.map_or(by_endpoint, |verb| verb.serves(wanted));
        0.8 * by_verb.max(by_endpoint) + 0.2 * by_verb.min(by_endpoint)
    }

    /// The share of the operation's subject words that the query contains.
    fn focus(&self, asked: &HashSet<&str>) -> f32 {
        let share = |stems: &Vec<String>| {
            stems
                .iter()
                .filter(|stem| asked.contains(stem.as_str()))
                .count() as f32
                / stems.len().max(1) as f32
        };
        self.subjects.iter().map(share).sum()
    }
}
