//! Hiding the credentials in a text.

use std::ops::Range;

/// What stands in place of a secret.
pub const MASK: &str = "***";

/// Parts of the names of the query parameters that carry a credential.
const CREDENTIAL_NAMES: [&str; 7] = ["token", "key", "sig", "secret", "pass", "credential", "auth"];

/// Where the URLs in a text have a user and a password, or a credential in their query.
pub fn credentials_in_urls(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for word in text.split_inclusive(|c: char| c.is_whitespace() || "\"<>".contains(c)) {
        let url = word.trim_end_matches(|c: char| c.is_whitespace() || "\"<>'),".contains(c));
        // A password that was not escaped may hold anything, so the user's part ends at the last `@`.
        if let (Some(scheme), Some(user_end)) = (url.find("://"), url.rfind('@'))
            && url.get(scheme + 3..user_end).is_some_and(|user| user.contains(':') || !user.contains('/'))
        {
            found.push(start + scheme + 3..start + user_end);
        }
        // Python's `requests` quotes a URL without its scheme and its host.
        if let Some((path, query)) = url.split_once('?').filter(|(path, _)| path.contains('/')) {
            found.extend(credentials_in_query(query, start + path.len() + 1));
        }
        start += word.len();
    }
    found
}

fn credentials_in_query(query: &str, mut start: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for parameter in query.split('&') {
        if let Some((name, _)) = parameter.split_once('=')
            && CREDENTIAL_NAMES.iter().any(|part| name.to_lowercase().contains(part))
        {
            found.push(start + name.len() + 1..start + parameter.len());
        }
        start += parameter.len() + 1;
    }
    found
}

/// The text with these parts masked. They may overlap.
pub fn masked(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut shown = String::with_capacity(text.len());
    let mut position = 0;
    for (number, secret) in secrets.into_iter().enumerate() {
        if number == 0 || secret.start > position {
            shown += &text[position..secret.start];
            shown += MASK;
        }
        position = position.max(secret.end);
    }
    shown + &text[position..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_credentials_of_a_url_are_masked() {
        let table = [
            ("for 'postgres://me:p@ss/word@db:5432/x'", "for 'postgres://***@db:5432/x'"),
            ("git+https://ghp_abc@host/repo é", "git+https://***@host/repo é"),
            ("with url: /a?X-Amz-Signature=9f&v=1 (why?)", "with url: /a?X-Amz-Signature=***&v=1 (why?)"),
            ("https://host/model@main, me@host://, key=1", "https://host/model@main, me@host://, key=1"),
        ];
        for (text, expected) in table {
            assert_eq!(masked(text, credentials_in_urls(text)), expected);
        }
    }
}
