//! Spells values as Python, so that text from a trace stays text.

use std::fmt::Write;

use tree_sitter::{Node, Parser, Tree};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else \
    except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// `text` as it stands between double quotes.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            '\n' => escaped.push_str("\\n"),
            _ if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => escaped.push(c),
            _ => _ = write!(escaped, "\\U{:08x}", u32::from(c)),
        }
    }
    escaped
}

pub(crate) fn string(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

pub(crate) fn float(value: f64) -> String {
    if value.is_finite() { format!("{value:?}") } else { format!("float(\"{value}\")").to_lowercase() }
}

pub(crate) fn boolean(value: bool) -> String {
    if value { "True" } else { "False" }.into()
}

pub(crate) fn tuple(items: &[String]) -> String {
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

/// An identifier close to `text`, which is also safe as a part of a path.
pub(crate) fn identifier(text: &str) -> String {
    let name: String =
        text.chars().take(200).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if is_identifier(&name) { name } else { format!("_{name}") }
}

/// Triton's dtype of this name: either `fp16` or `triton.language.float16`.
pub(crate) fn triton_dtype(name: &str) -> Option<String> {
    let name = name.trim_start_matches("triton.language.");
    let long = name.replacen("fp", "float", 1).replacen("bf16", "bfloat16", 1);
    let is_dtype = ["float", "bfloat", "int", "uint"].iter().any(|kind| {
        long.strip_prefix(kind).is_some_and(|bits| bits.starts_with(|c: char| c.is_ascii_digit()))
    });
    (is_dtype && is_identifier(&long)).then(|| format!("tl.{long}"))
}

pub(crate) fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    parser.parse(text, None)
}

/// The named children, without comments.
pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// `repr` spelt anew, if it holds only numbers, strings, dtypes, and tuples or lists of those.
pub(crate) fn literal(repr: &str) -> Option<String> {
    let tree = parse(repr).filter(|tree| !tree.root_node().has_error())?;
    let [statement] = children(tree.root_node())[..] else { return None };
    let [value] = children(statement)[..] else { return None };
    (value.byte_range() == (0..repr.len())).then(|| respelt(value, repr, 32))?
}

fn respelt(node: Node, repr: &str, depth: usize) -> Option<String> {
    let (text, depth) = (&repr[node.byte_range()], depth.checked_sub(1)?);
    let items =
        || children(node).into_iter().map(|item| respelt(item, repr, depth)).collect::<Option<Vec<_>>>();
    match node.kind() {
        "integer" | "float" | "true" | "false" | "none" => Some(text.into()),
        "string" if text.starts_with(['\'', '"']) && !text.contains(char::is_control) => Some(text.into()),
        "identifier" => text.parse().ok().map(float),
        "attribute" => triton_dtype(text),
        "unary_operator" if text.starts_with('-') => Some(format!("-{}", items()?.concat())),
        "tuple" => Some(tuple(&items()?)),
        "list" => Some(format!("[{}]", items()?.join(", "))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_literals_pass() {
        assert_eq!(
            literal("(1, -2.5, ('a',), None, -inf)").unwrap(),
            "(1, -2.5, ('a',), None, -float(\"inf\"))"
        );
        assert_eq!(literal("(triton.language.bfloat16, [])").unwrap(), "(tl.bfloat16, [])");
        for repr in ["(print(1),)", "(f'{x}',)", "(1, 2...", "(1,); x", "(os.sep,)", "(x,)", "", "import x"] {
            assert_eq!(literal(repr), None, "{repr}");
        }
    }

    #[test]
    fn any_text_is_one_string() {
        let mut random = fastrand::Rng::with_seed(6);
        let alphabet: Vec<char> = "\"'\\\n\r\0{}#aé\u{2028} ".chars().collect();
        for _ in 0..500 {
            let text: String =
                (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            assert_eq!(literal(&string(&text)), Some(string(&text)), "{text:?}");
            assert!(is_identifier(&identifier(&text)), "{text:?}");
        }
    }
}
