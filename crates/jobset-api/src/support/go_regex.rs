//! Go's regex syntax, translated for the `regex` crate.
//!
//! The two differ in which characters are literal and in what the Perl classes cover, so every
//! literal is written out as a code point and every class is spelt in full.

use std::fmt::Write;

use regex::{Regex, RegexBuilder};

const SIZE_LIMIT: usize = 1 << 20;
const MAX_REPEAT: u32 = 1000;

/// Compiles a pattern, or says why it cannot be used.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    let too_big = || "it is larger than 1 MiB when compiled".to_owned();
    if pattern.len() > SIZE_LIMIT / 8 {
        return Err(too_big());
    }
    let mut translator = Translator { rest: pattern, out: String::new(), just_repeated: false };
    translator.run()?;
    RegexBuilder::new(&translator.out).size_limit(SIZE_LIMIT).build().map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => too_big(),
        // Only the last line: the others quote the translation, which the user never wrote.
        other => other.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned(),
    })
}

enum Escape {
    Literal(u32),
    Class(String),
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    just_repeated: bool,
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
                if std::mem::replace(&mut self.just_repeated, true) {
                    return Err("one repetition operator follows another".to_owned());
                }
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
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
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
        if [min, max]
            .iter()
            .any(|count| !count.is_empty() && !count.parse().is_ok_and(|count: u32| count <= MAX_REPEAT))
        {
            return Err(format!("a repeat count is above {MAX_REPEAT}"));
        }
        self.rest = &after[1..];
        Ok(Some(format!("{{{inside}}}")))
    }

    /// After a `(`. Nothing is captured, so names need only be well formed.
    fn group(&mut self) -> Result<(), String> {
        if self.skip("?P<") || self.skip("?<") {
            let name = self.take_until('>')?;
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err("a group's name is not a word".to_owned());
            }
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
                let code = u32::from_str_radix(&digits, 16).ok().filter(|_| !digits.starts_with('+'));
                Escape::Literal(code.ok_or_else(invalid)?)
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
        let mut first = true;
        while std::mem::take(&mut first) || !self.skip("]") {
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
