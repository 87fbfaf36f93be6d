//! Which failure messages match which rules' patterns.

use std::collections::{BTreeMap, BTreeSet};

use jobset_api::JobSetSpec;
use jobset_syntax::go_regex::{self, MAX_PATTERNS, Regex};

/// For each message, the positions of the rules that have a pattern which matches it.
pub type Matches = BTreeMap<String, BTreeSet<usize>>;

/// How many messages one step tries a pattern on.
const MESSAGES_PER_STEP: usize = 256;

/// Works [`Matches`] out in short steps, because a pattern may take a mebibyte and many milliseconds.
#[derive(Debug)]
pub struct Matching {
    /// Those still to compile, last first, each with its rule's position.
    patterns: Vec<(usize, String)>,
    /// The compiled pattern, its rule, and the next message to try it on.
    current: Option<(Regex, usize, usize)>,
    found: Vec<(String, BTreeSet<usize>)>,
}

/// Every pattern of a spec, with its rule's position.
pub fn patterns(spec: &JobSetSpec) -> impl Iterator<Item = (usize, &String)> {
    let rules = spec.failure_policy.iter().flat_map(|policy| &policy.rules).enumerate();
    rules.flat_map(|(position, rule)| rule.on_job_failure_message_patterns.iter().map(move |each| (position, each)))
}

impl Matching {
    /// For the messages that `known` lacks. `None` if there is nothing to work out.
    pub fn of<'a>(spec: &JobSetSpec, messages: impl Iterator<Item = &'a str>, known: &Matches) -> Option<Self> {
        patterns(spec).next()?;
        let unknown: BTreeSet<&str> = messages.filter(|message| !known.contains_key(*message)).collect();
        if unknown.is_empty() {
            return None;
        }
        let mut patterns: Vec<_> = patterns(spec).take(MAX_PATTERNS).map(|(rule, text)| (rule, text.clone())).collect();
        patterns.reverse();
        let found = unknown.into_iter().map(|message| (message.to_owned(), BTreeSet::new())).collect();
        Some(Self { patterns, current: None, found })
    }

    pub fn is_done(&self) -> bool {
        self.current.is_none() && self.patterns.is_empty()
    }

    pub fn step(&mut self) {
        if self.current.is_none()
            && let Some((rule, pattern)) = self.patterns.pop()
        {
            self.current = go_regex::compile(&pattern).ok().map(|regex| (regex, rule, 0));
        }
        let Some((regex, rule, next)) = &mut self.current else { return };
        for (message, rules) in self.found.iter_mut().skip(*next).take(MESSAGES_PER_STEP) {
            if regex.is_match(message) {
                rules.insert(*rule);
            }
        }
        *next += MESSAGES_PER_STEP;
        if *next >= self.found.len() {
            self.current = None;
        }
    }

    /// Takes whatever steps are left.
    pub fn finish(mut self) -> Matches {
        while !self.is_done() {
            self.step();
        }
        self.found.into_iter().collect()
    }
}
