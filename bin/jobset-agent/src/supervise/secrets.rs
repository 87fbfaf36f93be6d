//! Masking the worker's secrets in the text that leaves its pod.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jobset_agent_core::setup::SECRET_PREFIX;
use jobset_syntax::masking::{MASK, credentials_in_urls, masked};

/// A shorter value, such as `1` or `on`, would match all over a log, and hide nothing.
const SHORTEST: usize = 4;
/// A Secret holds no more than this.
const MAX_FILE: u64 = 1 << 20;
const MAX_DEPTH: usize = 8;
const READ_EVERY: Duration = Duration::from_secs(5);

/// Every secret value that the worker has had. One that has been rotated may still be valid.
#[derive(Default)]
pub struct Secrets {
    paths: Vec<PathBuf>,
    values: BTreeSet<String>,
    read_at: Option<Instant>,
}

impl Secrets {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let copies = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(SECRET_PREFIX));
        let values = copies.map(|(_, value)| value.to_string_lossy().into_owned()).collect();
        let mut secrets = Self { paths, values, read_at: None };
        secrets.read_files();
        secrets
    }

    #[cfg(test)]
    pub fn of(values: &[&str]) -> Self {
        Self { values: values.iter().map(|value| (*value).to_owned()).collect(), ..Self::default() }
    }

    /// The kubelet renews the files while the pod runs.
    pub fn read_files_if_due(&mut self) {
        if self.read_at.is_none_or(|at| at.elapsed() >= READ_EVERY) {
            self.read_files();
        }
    }

    pub fn read_files(&mut self) {
        self.read_at = Some(Instant::now());
        for path in &self.paths {
            read_into(&mut self.values, path, MAX_DEPTH);
        }
    }

    pub fn mask(&self, text: &str) -> String {
        masked(text, self.find_in(text))
    }

    /// A part of a line, or the mask if it has any part of a secret.
    pub fn mask_part<'a>(&self, line: &'a str, part: Range<usize>) -> &'a str {
        let is_secret = self.find_in(line).iter().any(|secret| secret.start < part.end && part.start < secret.end);
        if is_secret { MASK } else { &line[part] }
    }

    fn find_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = credentials_in_urls(text);
        for piece in self.values.iter().flat_map(|value| pieces(value)) {
            found.extend(text.match_indices(piece).map(|(start, _)| start..start + piece.len()));
        }
        found
    }
}

/// What a program may print of a value: a line of it, or one credential out of a file that has several.
fn pieces(value: &str) -> impl Iterator<Item = &str> {
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
    let words = value.split(|c: char| c.is_whitespace() || "\"'=,:@".contains(c));
    // Field names such as `password` are no secret, and error messages need them.
    let is_random = |word: &&str| word.len() >= 16 || (word.len() >= 6 && word.contains(|c: char| c.is_ascii_digit()));
    lines.chain(words.filter(is_random))
}

fn read_into(values: &mut BTreeSet<String>, path: &Path, depth: usize) {
    let Ok(metadata) = path.metadata() else { return };
    if metadata.is_file() && metadata.len() <= MAX_FILE {
        values.extend(std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    } else if metadata.is_dir() && depth > 0 {
        // The kubelet keeps the real files in a folder whose name begins with two dots, and links to them.
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with(".."));
        // A ServiceAccount's token comes with its namespace and the cluster's certificate, which are no secrets.
        let is_public = |entry: &std::fs::DirEntry| path.ends_with("serviceaccount") && entry.file_name() != "token";
        for entry in visible.filter(|entry| !is_public(entry)) {
            read_into(values, &entry.path(), depth - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_their_lines_and_the_credentials_in_them_are_masked() {
        let netrc = "machine hub\nlogin me password made-up-9";
        let secrets = Secrets::of(&["hf_madeup\n", "1", "-----BEGIN-----\nbWFkZS11cA\n", netrc]);
        let table = [
            ("401 for hf_madeup, hf_madeup", "401 for ***, ***"),
            ("bad key 'bWFkZS11cA' at step 1", "bad key '***' at step 1"),
            ("wrong password made-up-9", "wrong password ***"),
            ("GET https://me:other@hub/a?sig=abc&page=2", "GET https://***@hub/a?sig=***&page=2"),
        ];
        for (text, expected) in table {
            assert_eq!(secrets.mask(text), expected);
        }
        assert_eq!(
            [secrets.mask_part("loss hf_madeup", 5..7), secrets.mask_part("0.5 hf_madeup", 0..3)],
            [MASK, "0.5"]
        );
    }

    #[test]
    fn a_file_that_is_rotated_is_masked_in_both_versions() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("nested")).unwrap();
        std::fs::write(folder.path().join("nested/token"), "first").unwrap();
        let mut secrets = Secrets::new(vec![folder.path().to_owned()]);
        std::fs::write(folder.path().join("nested/token"), "second").unwrap();
        secrets.read_files();
        assert_eq!(secrets.mask("first, second, third"), "***, ***, third");
    }
}
