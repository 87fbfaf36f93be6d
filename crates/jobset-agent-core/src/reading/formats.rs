//! The lines in which the common trainers tell of their steps and their checkpoints.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};

/// Where a worker's steps come from. Once one has given a step, those before it in this list are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A tqdm bar with no title, which is what Transformers draws.
    PlainBar,
    DeepSpeed,
    Keras,
    Lightning,
    /// Its log lines, or its reports in Kubeflow Trainer's protocol.
    Transformers,
    MaxText,
    Torchtitan,
    Megatron,
    Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Step(Source),
    /// The same, in a bar. One that stands at 0 has only been drawn.
    Bar(Source),
    /// It gives the epoch or the total of the steps that follow.
    Heading,
    /// A checkpoint is complete.
    Save,
}

pub(super) struct Format {
    pub(super) meaning: Meaning,
    /// Every such line has this, so that most lines need no regex, and most regexes are never compiled.
    keyword: &'static str,
    /// Its groups are `step`, `total`, `epoch`, and `figures` for the part that has the metrics.
    pattern: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

const fn format(meaning: Meaning, keyword: &'static str, pattern: &'static str) -> Format {
    Format { meaning, keyword, pattern, compiled: OnceLock::new() }
}

pub(super) static FORMATS: [Format; 18] = {
    use Meaning::{Bar, Heading, Save, Step};
    [
        format(Step(Source::Megatron), "iteration ", r"[^,] iteration +(?<step>\d+)/ *(?<total>\d+) \|(?<figures>.*)"),
        // NeMo 2. NeMo 1 draws Lightning's bar.
        format(
            Step(Source::Megatron),
            "iteration ",
            r"Training epoch \d+, iteration (?<step>\d+)/(?<total>\d+) \|(?<figures>.*)",
        ),
        format(Step(Source::Torchtitan), "step: ", r"(?:^|[^a-z ]) *step: +(?<step>\d+) +(?<figures>loss: .*)"),
        format(Step(Source::MaxText), "step: ", r"completed step: (?<step>\d+),(?<figures>.*)"),
        format(Step(Source::DeepSpeed), ", skipped=", r"step=(?<step>\d+), skipped=\d+,(?<figures>.*)"),
        // With tqdm, and then with Rich.
        format(
            Bar(Source::Lightning),
            "Epoch ",
            r"Epoch (?<epoch>\d+):[ :]*(?:\d*%?\|[^|]*\| *)?(?<step>\d+)(?:/(?<total>\d+)|/\?|it) \[(?<figures>.*)",
        ),
        format(
            Bar(Source::Lightning),
            "Epoch ",
            r"Epoch (?<epoch>\d+)(?:/-?\d+)? [^0-9]+(?<step>\d+)/(?:(?<total>\d+)|--) +\d+:\d\d(?<figures>.*)",
        ),
        format(Heading, "Epoch ", r"^Epoch (?<epoch>\d+)/\d+ *$"),
        format(
            Bar(Source::Keras),
            " - loss: ",
            r"^ *(?<step>\d+)/(?:(?<total>\d+)|Unknown) .*?(?:s/step|ETA: )(?<figures>.*)",
        ),
        format(
            Bar(Source::PlainBar),
            "%|",
            r"^ *\d+%\|[^|]*\| *(?<step>\d+)/(?<total>\d+) \[[^\]]*(?:it/s|s/it)(?<figures>[^\]]*)",
        ),
        format(Step(Source::Transformers), "'loss': ", r"\{(?<figures>'loss': .*)"),
        // torchtitan and MaxText give their totals once, at the start.
        format(Heading, "total steps ", r"Trainer is initialized .*total steps (?<total>\d+)"),
        format(Heading, "param steps: ", r"Config param steps: (?<total>\d+)"),
        // Megatron and NeMo; torchtitan; Orbax, for MaxText; DeepSpeed and Keras.
        format(
            Save,
            "successfully",
            r"(?:successfully saved checkpoint (?:from|at) iteration +|checkpoint save for step )(?<step>\d+)",
        ),
        format(Save, "Finished saving", r"Finished saving the checkpoint in "),
        format(
            Save,
            "Finished saving",
            r"Finished saving checkpoint (?:\(finalized tmp dir\) )?to `[^`]*/(?<step>\d+)/?`",
        ),
        format(Save, " is ready now", r"Checkpoint (?:global_step(?<step>\d+)|[^ ]+) is ready now!"),
        format(Save, "finished saving", r"^Epoch \d+: finished saving model to "),
    ]
};

/// Finds the lines of a chunk that may be of a known format.
pub(super) static KEYWORDS: LazyLock<Option<regex::bytes::Regex>> = LazyLock::new(|| {
    let all: Vec<String> = FORMATS.iter().map(|format| regex::escape(format.keyword)).collect();
    regex::bytes::Regex::new(&all.join("|")).ok()
});

fn compiled(pattern: &str) -> Option<Regex> {
    // Unicode's digits would make each regex several times as large.
    RegexBuilder::new(&pattern.replace(r"\d", "[0-9]")).dfa_size_limit(64 << 10).build().ok()
}

impl Format {
    pub(super) fn matches(&self, line: &str) -> bool {
        line.contains(self.keyword) && self.regex().is_some_and(|regex| regex.is_match(line))
    }

    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| compiled(self.pattern)).as_ref()
    }

    /// The name and the place of each figure in a line that matches.
    pub(super) fn figures(&self, line: &str) -> Vec<(String, Range<usize>)> {
        let Some(found) = self.regex().and_then(|regex| regex.captures(line)) else { return Vec::new() };
        let group = |name: &str| Some((name.to_owned(), found.name(name)?.range()));
        let mut all: Vec<_> = ["step", "total", "epoch"].into_iter().filter_map(group).collect();
        all.extend(found.name("figures").into_iter().flat_map(|figures| metrics_in(line, figures.range())));
        all
    }
}

/// The losses, norms, learning rates and accuracies among pairs such as `lm loss: 7.25` and `'lr': '1e-4'`.
/// The first loss of the training itself is named `loss`.
fn metrics_in(line: &str, part: Range<usize>) -> Vec<(String, Range<usize>)> {
    const TELLING: [&str; 5] = ["loss", "norm", "lr", "learning", "acc"];
    static PAIR: LazyLock<Option<Regex>> = LazyLock::new(|| {
        compiled(
            r"([A-Za-z][A-Za-z0-9_/ ]*)'?[:=] *['\[]?([-+]?(?:\d[0-9.]*(?:[eE][-+]?\d+)?|[nN]a[nN]|NAN|[iI]nf|INF))",
        )
    });
    let mut all: Vec<(String, Range<usize>)> = Vec::new();
    for pair in PAIR.iter().flat_map(|pair| pair.captures_iter(&line[part.clone()])) {
        let (name, Some(value)) = (pair[1].trim().replace(' ', "_"), pair.get(2)) else { continue };
        if TELLING.iter().any(|word| name.contains(word)) && !name.contains("scale") {
            all.push((name, part.start + value.start()..part.start + value.end()));
        }
    }
    let is_of_training = |name: &str| name.contains("loss") && !name.contains("val_");
    if all.iter().all(|(name, _)| name != "loss")
        && let Some((name, _)) = all.iter_mut().find(|(name, _)| is_of_training(name))
    {
        "loss".clone_into(name);
    }
    all
}
