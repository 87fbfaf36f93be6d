//! Taking a terminal's colours, cursor movements and backspaces out of a line.

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
const BELL: u8 = 0x07;

/// Gives what a terminal would show, in `buffer`, unless that is `text` as it is.
pub fn strip<'a>(mut text: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    memchr::memchr2(ESCAPE, BACKSPACE, text)?;
    buffer.clear();
    // A backspace only moves the cursor. What it has passed goes when something is written over it.
    let mut backspaces = 0;
    while let Some((first, rest)) = text.split_first() {
        text = match *first {
            ESCAPE => after_sequence(rest),
            BACKSPACE => {
                backspaces += 1;
                rest
            }
            byte => {
                let passed = std::mem::take(&mut backspaces);
                if !matches!(byte, b'\r' | b'\n') {
                    (0..passed).for_each(|_| erase_character(buffer));
                }
                buffer.push(byte);
                rest
            }
        };
    }
    Some(buffer)
}

/// `text` follows an escape character.
fn after_sequence(text: &[u8]) -> &[u8] {
    let (start, is_last): (usize, fn(&u8) -> bool) = match text.first() {
        Some(b'[') => (1, |byte| !(0x20..0x40).contains(byte)),
        // A window's title or a link. It ends with a bell, or with an escape character and a backslash.
        Some(b']') => (1, |byte| matches!(*byte, BELL | b'\\' | b'\n')),
        _ => (0, |byte| !(0x20..0x30).contains(byte)),
    };
    text[start..].iter().position(is_last).map_or(&[], |last| &text[start + last + 1..])
}

fn erase_character(shown: &mut Vec<u8>) {
    let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
    while shown.pop_if(|byte| *byte != b'\n').is_some_and(is_continuation) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_is_what_a_terminal_shows() {
        let table = [
            ("\x1b[1;31mstep 7\x1b[0m \x1b[?25l\x1b[2K\x1b[Aloss", "step 7 loss"),
            ("\x1b]8;;https://a\x1b\\link\x1b]0;title\x07\x1b(B!", "link!"),
            ("a\n\x08\x08 é9\x08\x0810", "a\n 10"),
            ("loss: 1\x08\x08\x08", "loss: 1"),
            ("cut \x1b[3", "cut "),
        ];
        for (text, expected) in table {
            assert_eq!(strip(text.as_bytes(), &mut Vec::new()), Some(expected.as_bytes()));
        }
        assert_eq!(strip(b"plain", &mut Vec::new()), None);
    }
}
