//! The values of Python's number and string tokens.

use std::borrow::Cow;

pub(super) fn integer(token: &str) -> Option<i64> {
    token.parse().ok().or_else(|| {
        let token = token.replace('_', "").to_ascii_lowercase();
        let (sign, digits) = token.strip_prefix('-').map_or((1, token.as_str()), |digits| (-1, digits));
        let prefixed =
            [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
        let (digits, radix) = prefixed.map_or((digits, 10), |(_, radix)| (&digits[2..], radix));
        Some(sign * i64::from_str_radix(digits, radix).ok()?)
    })
}

pub(super) fn float(token: &str) -> Option<f64> {
    token.parse().or_else(|_| token.replace('_', "").parse()).ok()
}

/// Nothing for bytes, f-strings and escapes by Unicode name.
pub(super) fn string(token: &str) -> Option<Cow<'_, str>> {
    let (prefix, quoted) = token.split_at(token.find(['"', '\''])?);
    let quotes = if quoted.starts_with("\"\"\"") || quoted.starts_with("'''") { 3 } else { 1 };
    let content = quoted.get(quotes..quoted.len().checked_sub(quotes)?)?;
    match prefix {
        "" | "u" | "U" if content.contains('\\') => unescape(content).map(Cow::Owned),
        "" | "u" | "U" | "r" | "R" => Some(content.into()),
        _ => None,
    }
}

fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let escape = after.chars().next()?;
        let (digits, radix) = match escape {
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            '0'..='7' => {
                (0..after.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count(), 8)
            }
            'N' => return None,
            _ => {
                match "abfnrtv\\'\"".find(escape) {
                    Some(index) => text.push(b"\x07\x08\x0c\n\r\t\x0b\\'\""[index].into()),
                    None if escape == '\n' => {}
                    None => text.extend(['\\', escape]),
                }
                rest = &after[escape.len_utf8()..];
                continue;
            }
        };
        text.push(char::from_u32(u32::from_str_radix(after.get(digits.clone())?, radix).ok()?)?);
        rest = &after[digits.end..];
    }
    Some(text + rest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tokens_have_the_values_that_python_gives_them() {
        assert_eq!(super::integer("-0x_ff"), Some(-255));
        assert_eq!(super::integer("-9223372036854775808"), Some(i64::MIN));
        assert_eq!(super::integer("9223372036854775808"), None);
        assert_eq!(super::float("1_0.e-1"), Some(1.0));
        assert_eq!(super::string(r"'a\x41\101\u00e9\n\q\''").unwrap(), "aAAé\n\\q'");
        assert_eq!(super::string(r"r'\n'").unwrap(), "\\n");
        assert_eq!(super::string("f'{x}'"), None);
    }
}
