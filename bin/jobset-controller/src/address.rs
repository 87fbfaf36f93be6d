//! The addresses that servers listen on.

/// A host, where "" is every interface, and a port.
pub type Address = (String, u16);

/// `None` for "0", which turns the server off.
pub fn address(text: &str, default: &str) -> Result<Option<Address>, String> {
    let text = if text.is_empty() { default } else { text };
    let parsed = text
        .rsplit_once(':')
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).to_owned(), port.parse().ok()?)));
    if parsed.is_some() || text == "0" { Ok(parsed) } else { Err(format!("{text:?} must be HOST:PORT, :PORT or 0")) }
}
