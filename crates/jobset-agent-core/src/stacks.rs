//! Where each rank of a run is, and which one stands out. The controller and `kubectl jobset stacks` both group here.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jobset_api::RankGroup;
use jobset_syntax::one_line;
use serde::{Deserialize, Serialize};

/// Of one pod.
pub const MAX_RANKS: usize = 64;
const MAX_STACKS: usize = 16;
const MAX_NAME: usize = 64;
const MAX_PLACE: usize = 160;
const MAX_FRAMES: usize = 64;
/// Parts of the paths of Python's own files, and of installed packages.
const LIBRARIES: [&str; 4] = ["/site-packages/", "/dist-packages/", "/lib/python", "<frozen "];
/// Parts of the names of the functions in which a rank waits for its peers.
const COLLECTIVES: [&str; 7] = ["reduce", "gather", "barrier", "broadcast", "all_to_all", "backward", "block_until"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub path: String,
    pub line: i32,
}

/// The ranks of one pod that are at the same place. It holds names and lines, and never values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stack {
    pub ranks: Vec<i64>,
    /// A fingerprint of all its frames.
    pub id: u64,
    /// The same for the script that it runs.
    pub script: u64,
    /// The innermost function, and the innermost line of the user's own code: "`all_reduce` (train.py:88)".
    pub place: String,
    /// It did not stay there while it was watched.
    pub is_moving: bool,
    /// Innermost first. Only `kubectl jobset stacks` is given them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<String>,
}

fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Frame {
    fn is_of_a_library(&self) -> bool {
        LIBRARIES.iter().any(|part| self.path.contains(part))
    }

    fn file(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

impl Stack {
    /// `frames` begin with the innermost. `mask` takes secrets out of a name, before it is cut to size.
    pub fn of(rank: i64, frames: &[Frame], is_moving: bool, mask: impl Fn(&str) -> String) -> Option<Self> {
        let shown = |name: &str| one_line(&mask(name), MAX_NAME);
        let innermost = frames.first()?;
        let mut own = frames.iter().filter(|frame| !frame.is_of_a_library());
        let script = own.clone().next_back().or(frames.last()).map(Frame::file);
        let own = own.next().unwrap_or(innermost);
        let in_words = |frame: &Frame| {
            format!("{} ({}:{})", shown(&frame.function), one_line(&mask(&frame.path), MAX_PLACE), frame.line)
        };
        // Nodes may have the same code in different folders.
        let all: Vec<_> = frames.iter().map(|frame| (&frame.function, frame.file(), frame.line)).collect();
        Some(Self {
            ranks: vec![rank],
            id: fingerprint(&all),
            script: fingerprint(&script),
            place: format!("`{}` ({}:{})", shown(&innermost.function), shown(own.file()), own.line),
            is_moving,
            frames: frames.iter().take(MAX_FRAMES).map(in_words).collect(),
        })
    }

    fn is_in_a_collective(&self) -> bool {
        COLLECTIVES.iter().any(|name| self.place.contains(name))
    }
}

/// Makes one of the stacks that are alike.
pub fn merged(all: impl IntoIterator<Item = Stack>) -> Vec<Stack> {
    let mut merged: Vec<Stack> = Vec::new();
    for stack in all {
        match merged.iter_mut().find(|each| each.id == stack.id) {
            Some(alike) => {
                alike.ranks.extend(stack.ranks);
                alike.is_moving &= stack.is_moving;
            }
            None => merged.push(stack),
        }
    }
    merged
}

/// Cuts one pod's stacks to what the controller keeps.
pub fn sanitize(stacks: &mut Vec<Stack>) {
    stacks.retain(|stack| !stack.ranks.is_empty());
    stacks.truncate(MAX_STACKS);
    stacks.shrink_to_fit();
    for stack in stacks {
        stack.ranks = stack.ranks.iter().copied().take(MAX_RANKS).collect();
        stack.place = one_line(&stack.place, MAX_PLACE);
        stack.frames = Vec::new();
    }
}

/// The ranks of a run that are at the same place.
pub struct Group<'a, Pod> {
    pub stack: &'a Stack,
    /// In order.
    pub ranks: Vec<i64>,
    /// The pod of the first that was seen there.
    pub pod: Pod,
    /// At least one of them stayed there while it was watched.
    pub is_waiting: bool,
    /// It is one rank, and the others wait for it.
    pub is_odd: bool,
}

/// The largest group comes first.
pub fn groups<'a, Pod>(stacks: impl IntoIterator<Item = (Pod, &'a Stack)>) -> Vec<Group<'a, Pod>> {
    let mut by_id: HashMap<u64, Group<'a, Pod>> = HashMap::new();
    for (pod, stack) in stacks {
        let new = || Group { stack, ranks: Vec::new(), pod, is_waiting: false, is_odd: false };
        let group = by_id.entry(stack.id).or_insert_with(new);
        group.ranks.extend(&stack.ranks);
        group.is_waiting |= !stack.is_moving;
    }
    let mut all: Vec<_> = by_id.into_values().collect();
    for group in &mut all {
        group.ranks.sort_unstable();
    }
    all.sort_by_key(|group| (std::cmp::Reverse(group.ranks.len()), group.ranks.first().copied(), group.stack.id));
    if let Some(odd) = odd_one(&all) {
        all[odd].is_odd = true;
    }
    all
}

/// The stages of a pipeline wait in different places by design, and a coordinator runs a script of its own.
/// So a rank stands out only if it alone is apart from the others that run its script.
fn odd_one<Pod>(all: &[Group<'_, Pod>]) -> Option<usize> {
    let script = all.first()?.stack.script;
    let peers = || all.iter().enumerate().filter(|(_, group)| group.stack.script == script);
    let has_company = all[0].ranks.len() > 1;
    let is_apart =
        |group: &Group<'_, Pod>| group.ranks.len() == 1 && (has_company || !group.stack.is_in_a_collective());
    let mut apart = peers().filter(|(_, group)| is_apart(group));
    let (odd, _) = apart.next().filter(|_| apart.next().is_none())?;
    let mut others = peers().filter(|(position, _)| *position != odd).peekable();
    (others.peek().is_some() && others.all(|(_, group)| group.is_waiting)).then_some(odd)
}

impl<Pod> Group<'_, Pod> {
    /// As the status has it. The pod and the node are given only for a rank that is alone.
    pub fn summary(&self, pod: &str, node: Option<&str>) -> RankGroup {
        let is_alone = self.ranks.len() == 1;
        let mut summary = RankGroup::default();
        summary.count = self.ranks.len().try_into().unwrap_or(i64::MAX);
        summary.ranks = self.ranges();
        summary.place = Some(self.stack.place.clone());
        summary.pod = is_alone.then(|| pod.to_owned());
        summary.node = node.filter(|_| is_alone).map(str::to_owned);
        summary.stands_out = self.is_odd;
        summary
    }

    /// Such as `0-516,518-1023`, cut short if it is long.
    fn ranges(&self) -> String {
        let runs = self.ranks.chunk_by(|one, next| one.checked_add(1) == Some(*next));
        let in_words = |run: &[i64]| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        };
        one_line(&runs.take(MAX_NAME).map(in_words).collect::<Vec<_>>().join(","), MAX_NAME)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(function: &str, path: &str, line: i32) -> Frame {
        Frame { function: function.to_owned(), path: path.to_owned(), line }
    }

    #[test]
    fn a_rank_stands_out_only_if_it_is_alone_and_the_others_wait() {
        // Each word is a rank's function. With `~` it is moving, and with `@` it runs another script.
        let table = [
            ("all_reduce all_reduce load all_reduce", "0-1,3 2!"),
            ("all_reduce ~spin all_reduce", "0,2 1!"),
            ("recv recv send send load", "0-1 2-3 4!"),
            ("all_reduce load", "0 1!"),
            ("@serve all_reduce all_reduce load", "1-2 0 3!"),
            ("recv recv send send", "0-1 2-3"),
            ("all_reduce all_reduce load save", "0-1 2 3"),
            ("~step ~step load", "0-1 2"),
            ("@serve all_reduce all_reduce", "1-2 0"),
            ("load save", "0 1"),
            ("load", "0"),
        ];
        for (ranks, expected) in table {
            let stack = |(rank, word): (i64, &str)| {
                let script = if word.starts_with('@') { "other.py" } else { "train.py" };
                Stack::of(
                    rank,
                    &[frame(word.trim_matches(['~', '@']), script, 1)],
                    word.starts_with('~'),
                    str::to_owned,
                )
            };
            let stacks: Vec<Stack> = (0..).zip(ranks.split(' ')).filter_map(stack).collect();
            let groups = groups(stacks.iter().map(|stack| ((), stack)));
            let words: Vec<_> = groups.iter().map(|it| it.ranges() + if it.is_odd { "!" } else { "" }).collect();
            assert_eq!(words.join(" "), expected, "{ranks}");
        }
    }

    #[test]
    fn a_place_has_the_users_own_line_and_is_bounded_and_plain() {
        let mut frames = vec![frame("all_reduce", "/opt/site-packages/torch/c10d.py", 2810)];
        frames.extend(std::iter::repeat_n(frame("step", "/app/train.py", 88), 10_000));
        let stack = Stack::of(0, &frames, false, str::to_owned).unwrap();
        assert_eq!((stack.place.as_str(), stack.frames.len()), ("`all_reduce` (train.py:88)", MAX_FRAMES));
        let strange =
            Stack::of(0, &[frame("a\x1b[2J\nsecret", "b.py", 1)], false, |name| name.replace("secret", "***"));
        assert_eq!(strange.unwrap().place, "`a [2J ***` (b.py:1)");
    }
}
