//! Go's regex syntax, translated for the `regex` crate.
//!
//! The two differ in which characters are literal and in what the Perl classes cover, so every
//! literal is written out as a code point and every class is spelt in full.

use std::fmt::Write;
use std::ops::Range;

pub use regex::Regex;
use regex::RegexBuilder;

/// How many patterns one JobSet may have.
pub const MAX_PATTERNS: usize = 256;
const MAX_TEXT: usize = 4 << 10;
const SIZE_LIMIT: usize = 1 << 20;
const MAX_REPEAT: u32 = 1000;
/// Each is looked up and case-folded before the size is known, and this many would not fit anyway.
const MAX_UNICODE_CLASSES: usize = 64;
const TOO_BIG: &str = "it is larger than 1 MiB when compiled";

/// A pattern that has been translated, which is quick, and not yet compiled.
pub struct Pattern {
    translated: String,
    is_costly: bool,
}

impl Pattern {
    /// Reads a pattern, or says why it cannot be used.
    pub fn parse(pattern: &str) -> Result<Self, String> {
        if pattern.len() > MAX_TEXT {
            return Err("it is longer than 4 KiB".to_owned());
        }
        let mut translator = Translator { rest: pattern, ..Translator::default() };
        translator.run()?;
        if translator.unicode_classes > MAX_UNICODE_CLASSES {
            return Err(TOO_BIG.to_owned());
        }
        let is_costly = translator.unicode_classes > 0 || translator.copies > 64 || pattern.len() > 512;
        Ok(Self { translated: translator.out, is_costly })
    }

    /// Whether compiling it may take tens of milliseconds.
    pub fn is_costly(&self) -> bool {
        self.is_costly
    }

    /// Compiles it, or says why it cannot be used.
    pub fn compile(&self) -> Result<Regex, String> {
        RegexBuilder::new(&self.translated).size_limit(SIZE_LIMIT).build().map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => TOO_BIG.to_owned(),
            // Only the last line: the others quote the translation, which the user never wrote.
            other => other.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned(),
        })
    }
}

/// Compiles a pattern, or says why it cannot be used.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    Pattern::parse(pattern)?.compile()
}

/// If `text` matches, the name and the place of each named group that took part.
pub fn named_groups<'a>(regex: &'a Regex, text: &str) -> Option<Vec<(&'a str, Range<usize>)>> {
    let found = regex.captures(text)?;
    let group = |name: &'a str| Some((written_name(name), found.name(name)?.range()));
    Some(regex.capture_names().flatten().filter_map(group).collect())
}

/// The names of its groups, as the pattern has them.
pub fn group_names(regex: &Regex) -> impl Iterator<Item = &str> {
    regex.capture_names().flatten().map(written_name)
}

fn written_name(translated: &str) -> &str {
    translated.split_once('_').map_or(translated, |(_, name)| name)
}

enum Escape {
    Literal(u32),
    Class(String),
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: String,
    just_repeated: bool,
    unicode_classes: usize,
    /// The product of the counted repeats, which bounds how often any part is compiled.
    copies: u32,
}

impl Translator<'_> {
    fn run(&mut self) -> Result<(), String> {
        while let Some(next) = self.take() {
            let repeat = match next {
                '*' | '+' | '?' => Some(next.to_string()),
                '{' => self.counted_repeat()?,
                _ => None,
            };
            if let Some(repeat) = repeat {
                if self.just_repeated {
                    return Err("one repetition operator follows another".to_owned());
                }
                self.just_repeated = true;
                self.out += &repeat;
                if self.skip("?") {
                    self.out.push('?');
                }
                continue;
            }
            self.just_repeated = false;
            match next {
                '\\' => self.escape_outside_class()?,
                '[' => self.class()?,
                '(' => self.group()?,
                ')' | '|' | '.' | '^' | '$' => self.out.push(next),
                literal => self.literal(literal.into()),
            }
        }
        Ok(())
    }

    fn take(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn take_until(&mut self, end: char) -> Result<String, String> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| format!("a closing {end} is missing"))?;
        self.rest = rest;
        Ok(taken.to_owned())
    }

    fn literal(&mut self, code: u32) {
        let _ = write!(self.out, "\\x{{{code:x}}}");
    }

    /// After a `{`. Anything but a well-formed count leaves the brace a literal.
    fn counted_repeat(&mut self) -> Result<Option<String>, String> {
        let end = self.rest.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(self.rest.len());
        let (inside, after) = self.rest.split_at(end);
        let (min, max) = inside.split_once(',').unwrap_or((inside, ""));
        let is_count =
            |text: &str| text == "0" || (text.starts_with(|c| ('1'..='9').contains(&c)) && !text.contains(','));
        if !after.starts_with('}') || !is_count(min) || !(max.is_empty() || is_count(max)) {
            return Ok(None);
        }
        let most = if max.is_empty() { min } else { max };
        let most = most.parse().unwrap_or(u32::MAX).max(min.parse().unwrap_or(u32::MAX));
        if most > MAX_REPEAT {
            return Err(format!("a repeat count is above {MAX_REPEAT}"));
        }
        self.copies = self.copies.max(1).saturating_mul(most.max(1));
        self.rest = &after[1..];
        Ok(Some(format!("{{{inside}}}")))
    }

    /// After a `(`. Only named groups are captured.
    fn group(&mut self) -> Result<(), String> {
        if self.skip("?P<") || self.skip("?<") {
            let name = self.take_until('>')?;
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err("a group's name is not a word".to_owned());
            }
            // Go allows a name twice, and one that begins with a digit. The prefix makes both valid here.
            let position = self.out.len();
            let _ = write!(self.out, "(?P<g{position}_{name}>");
            return Ok(());
        } else if self.skip("?") {
            let end = self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len());
            if !self.rest[end..].starts_with([':', ')']) {
                return Err("(? must be followed by the flags i, m, s or U; there is no look-around".to_owned());
            }
            let (flags, rest) = self.rest.split_at(end + 1);
            self.rest = rest;
            let _ = write!(self.out, "(?{}", if flags == ")" { ":)" } else { flags });
            return Ok(());
        }
        self.out += "(?:";
        Ok(())
    }

    fn escape_outside_class(&mut self) -> Result<(), String> {
        for (go, ours) in [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")] {
            if self.skip(go) {
                self.out += ours;
                return Ok(());
            }
        }
        if self.skip("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            quoted.chars().for_each(|literal| self.literal(literal.into()));
            return Ok(());
        }
        match self.escape()? {
            Escape::Literal(code) => self.literal(code),
            Escape::Class(class) => self.out += &class,
        }
        Ok(())
    }

    /// After a backslash: what means the same inside and outside a class.
    fn escape(&mut self) -> Result<Escape, String> {
        let next = self.take().ok_or("it ends with a backslash")?;
        let invalid = || format!("\\{next} is not a valid escape here");
        let perl = |members| Escape::Class(format!("[{}{members}]", if next.is_uppercase() { "^" } else { "" }));
        Ok(match next {
            'd' | 'D' => perl("0-9"),
            'w' | 'W' => perl("0-9A-Za-z_"),
            's' | 'S' => perl(r"\t\n\f\r "),
            'p' | 'P' => {
                let name = if self.skip("{") { self.take_until('}')? } else { self.take().ok_or_else(invalid)?.into() };
                self.unicode_classes += 1;
                let negated = name.starts_with('^') != (next == 'P');
                let name = name.strip_prefix('^').unwrap_or(&name);
                if !name.chars().all(|c| c.is_ascii_alphabetic() || "_- ".contains(c)) {
                    return Err(invalid());
                }
                Escape::Class(format!("\\{}{{{name}}}", if negated { 'P' } else { 'p' }))
            }
            // A lone digit other than 0 would be a back-reference.
            '0'..='7' if next == '0' || self.rest.starts_with(|c: char| c.is_digit(8)) => {
                let more = self.rest.chars().take(2).take_while(|c| c.is_digit(8)).count();
                let digits = format!("{next}{}", &self.rest[..more]);
                self.rest = &self.rest[more..];
                Escape::Literal(u32::from_str_radix(&digits, 8).map_err(|_| invalid())?)
            }
            'x' => {
                let digits = if self.skip("{") {
                    self.take_until('}')?
                } else {
                    [self.take(), self.take()].into_iter().collect::<Option<_>>().ok_or_else(invalid)?
                };
                if digits.starts_with('+') {
                    return Err(invalid());
                }
                Escape::Literal(u32::from_str_radix(&digits, 16).map_err(|_| invalid())?)
            }
            'a' => Escape::Literal(7),
            't' => Escape::Literal(9),
            'n' => Escape::Literal(10),
            'v' => Escape::Literal(11),
            'f' => Escape::Literal(12),
            'r' => Escape::Literal(13),
            _ if next.is_ascii() && !next.is_ascii_alphanumeric() => Escape::Literal(next.into()),
            _ => return Err(invalid()),
        })
    }

    /// After a `[`.
    fn class(&mut self) -> Result<(), String> {
        self.out.push('[');
        if self.skip("^") {
            self.out.push('^');
        }
        // A bracket that comes first is a member.
        let members_start = self.out.len();
        while self.out.len() == members_start || !self.rest.starts_with(']') {
            if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                if !known.split(' ').any(|each| each == name.strip_prefix('^').unwrap_or(name)) {
                    return Err("unknown [:class:]".to_owned());
                }
                let _ = write!(self.out, "[:{name}:]");
                self.rest = rest;
                continue;
            }
            match self.class_member()? {
                Escape::Class(class) => self.out += &class,
                Escape::Literal(low) => {
                    self.literal(low);
                    if !self.rest.starts_with("-]") && self.skip("-") {
                        let Escape::Literal(high) = self.class_member()? else {
                            return Err("a range ends in a class".to_owned());
                        };
                        self.out.push('-');
                        self.literal(high);
                    }
                }
            }
        }
        self.take();
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Result<Escape, String> {
        match self.take().ok_or("a closing ] is missing")? {
            '\\' => self.escape(),
            literal => Ok(Escape::Literal(literal.into())),
        }
    }
}
