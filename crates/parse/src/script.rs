//! Mends the scripts that PyTorch writes for bug reports, which are often not valid Python.
//!
//! Every line keeps its number, so that errors point into the file as it is.

use std::borrow::Cow;

/// Lines that only set PyTorch up, and may hold the `repr` of any object; its complaints; and the fence of a report.
const IGNORED: [&str; 6] =
    ["torch._", "torch.fx.experimental.", "torch.compiler.config.", "os.environ", "ERROR: ", "```"];

/// Whether `source` declares its inputs as `fx_graph_runnable.py` and the minifier's files do.
pub(crate) fn is_script(source: &str) -> bool {
    memchr::memmem::find(source.as_bytes(), b"def load_args(").is_some()
}

pub(crate) fn mend(source: Cow<'_, str>) -> Cow<'_, str> {
    if !is_script(&source) {
        return source;
    }
    let mut mended = String::with_capacity(source.len());
    let mut lines = source.split('\n').peekable();
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        let indent = &line[..line.len() - code.len()];
        if is_submodule(code, lines.peek().unwrap_or(&"")) {
            mended.extend([indent, "pass"]);
            let mut open = depth(code);
            while open > 0
                && let Some(inner) = lines.next()
            {
                open += depth(inner);
                mended.push('\n');
            }
        } else if let Some(name) = undumped_input(code).filter(|_| !indent.is_empty()) {
            mended.extend([indent, "reader.unsupported('", name, "')"]);
        } else if let Some((size, value)) = equation(line) {
            mended.extend([size, " ==", value]);
        } else if !(IGNORED.iter().any(|start| line.starts_with(start)) && depth(line) == 0) {
            mended.push_str(line);
        }
        mended.push('\n');
    }
    mended.into()
}

/// How many more brackets `line` opens than it closes.
fn depth(line: &str) -> isize {
    line.matches(['(', '[', '{']).count() as isize - line.matches([')', ']', '}']).count() as isize
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// A submodule is set to its `repr`: `self.body = <lambda>()`, `self.0 = Module()`, or a call whose `next` line is
/// `(name): Inner()`.
fn is_submodule(code: &str, next: &str) -> bool {
    let Some((name, value)) = code.strip_prefix("self.").and_then(|rest| rest.split_once(" = ")) else {
        return false;
    };
    let class = value.split_once('(').map_or("", |(class, _)| class);
    let inner = next.trim_start().strip_prefix('(').and_then(|rest| rest.split_once("): "));
    value.starts_with('<')
        || name.starts_with(|c: char| c.is_ascii_digit())
        || inner.is_some_and(|(inner, _)| is_name(inner))
        || (is_name(class) && class.starts_with(char::is_uppercase) && class != "Parameter")
}

/// Older releases leave only a comment for an input that they cannot describe, such as a random generator.
fn undumped_input(code: &str) -> Option<&str> {
    let (name, _) = code.strip_prefix("# ")?.split_once(" was unsupported type for dumping")?;
    is_name(name).then_some(name)
}

/// The sides of a line such as `4*s5 = 28`, which gives the value of a size that is no plain symbol.
fn equation(line: &str) -> Option<(&str, &str)> {
    let (size, value) = line.rsplit_once(" = ").filter(|(_, value)| value.trim().parse::<i64>().is_ok())?;
    let is_size = size.parse::<i64>().is_ok() || size.contains(['*', '+', '-', '/', '%', '(']);
    let is_other = size.starts_with([' ', '\t']) || size.contains(['=', '[', '\'', '"', '#']);
    (is_size && !is_other).then_some((size, value))
}
