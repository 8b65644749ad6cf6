//! Absolute paths in prose, logs and code.

/// The folders that hold homes.
pub(crate) const HOMES: [&str; 6] = ["/home/", "/homes/", "/Users/", "/users/", r"\Users\", r"\Users\\"];
const ROOTS_HOME: &str = "/root";
const PACKAGES: [&str; 2] = ["site-packages", "dist-packages"];
/// What a path may follow directly, though it ends as a name does.
const LEADS: [&str; 8] = ["-I", "-L", "-B", "-o", "-isystem", "file://", r"\n", r"\t"];
/// The most spaces that a folder's name is taken to hold.
const MOST_SPACES: usize = 3;

pub(crate) fn leads_through_home(text: &str) -> bool {
    HOMES.iter().any(|homes| text.contains(homes))
        || text.match_indices("/root/").any(|(at, _)| !text[..at].ends_with(is_in_name))
}

pub(crate) fn shorten(text: &str, home: Option<&str>) -> String {
    let (mut shortened, mut copied, mut seen) = (String::with_capacity(text.len()), 0, 0);
    for at in memchr::memchr2_iter(b'/', b'\\', text.as_bytes()) {
        let Some(start) = (at >= seen).then(|| start_of(text, at)).flatten().filter(|&it| it >= copied)
        else {
            continue;
        };
        let (before, separator) = (&text[..start], char::from(text.as_bytes()[at]));
        seen = at + length_of(&text[at..], separator);
        let path = &text[start..seen];
        let parts = Vec::from_iter(path.split(separator).filter(|part| !part.is_empty()));
        let is_home = is_home(path, &parts) || Some(path.trim_end_matches('/')) == home;
        // `a /b` is a division.
        if is_home || parts.len() > 1 || (parts.len() == 1 && before.ends_with(['"', '\''])) {
            shortened.push_str(&text[copied..start]);
            if before.ends_with(is_in_name) && !has_lead(before) {
                shortened.push('/');
            }
            let package = parts.iter().rposition(|part| PACKAGES.contains(part)).map(|at| at + 1);
            let kept = &parts[package.unwrap_or(usize::MAX).min(parts.len() - 1)..];
            shortened.push_str(&if is_home { "~".into() } else { kept.join("/") });
            copied = seen;
        }
    }
    shortened + &text[copied..]
}

/// Where the path begins whose first separator is at `at`, if it is one.
fn start_of(text: &str, at: usize) -> Option<usize> {
    let (before, rest) = text.split_at(at);
    let stands_alone = |before: &str| !before.ends_with(is_in_name) || has_lead(before);
    let drive = before.strip_suffix(':').and_then(|it| it.strip_suffix(|c: char| c.is_ascii_uppercase()));
    if drive.is_some_and(stands_alone) && rest.trim_start_matches(['/', '\\']).starts_with(is_in_name) {
        return Some(at - 2);
    }
    if !rest.strip_prefix('/')?.starts_with(|c: char| c.is_alphanumeric() || "._".contains(c)) {
        return None;
    }
    if before.strip_suffix('~').is_some_and(stands_alone) {
        return Some(at - 1);
    }
    let ends_operand = before.ends_with(['/', ')', ']', '}', '<', '*']) && !has_lead(before);
    ((stands_alone(before) && !ends_operand) || HOMES.iter().any(|it| rest.starts_with(it))).then_some(at)
}

fn has_lead(before: &str) -> bool {
    LEADS.iter().any(|lead| {
        before.strip_suffix(lead).is_some_and(|rest| !(lead.starts_with('-') && rest.ends_with(is_in_name)))
    })
}

fn length_of(rest: &str, separator: char) -> usize {
    let mut end = word_length(rest, separator);
    while let Some(more) = rest_of_folder(&rest[..end], &rest[end..], separator) {
        end += more;
    }
    rest[..end].trim_end_matches('.').len()
}

/// The length of the words that go on with a path which stopped at a space in a folder's name.
fn rest_of_folder(path: &str, rest: &str, separator: char) -> Option<usize> {
    if path.rsplit(separator).next()?.contains('.') {
        return None;
    }
    let mut end = 0;
    for _ in 0..MOST_SPACES {
        let next = rest[end..].strip_prefix(' ').filter(|it| it.starts_with(char::is_alphanumeric))?;
        let word = &next[..word_length(next, separator)];
        end += 1 + word.len();
        if word.contains(separator) {
            return Some(end);
        }
    }
    None
}

fn word_length(text: &str, separator: char) -> usize {
    // MLIR, LLVM and PTX write what is not ASCII as `\C3` or `\303`.
    let is_escape = |at: usize| {
        let is_digit = |byte: &u8| byte.is_ascii_digit() || (b'A'..=b'F').contains(byte);
        text.as_bytes().get(at + 1..at + 3).is_some_and(|it| it[0] != b'0' && it.iter().all(is_digit))
    };
    let mut characters = text.char_indices();
    let end = characters.find(|&(at, c)| !(is_in_name(c) || c == separator || (c == '\\' && is_escape(at))));
    end.map_or(text.len(), |(at, _)| at)
}

fn is_home(path: &str, parts: &[&str]) -> bool {
    let holds_homes = |part: &str| HOMES.iter().any(|homes| homes.trim_matches(['/', '\\']) == part);
    path.trim_end_matches('/') == ROOTS_HOME || matches!(parts, [.., folder, _] if holds_homes(folder))
}

pub(crate) fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "._-+@%~#".contains(character)
}
