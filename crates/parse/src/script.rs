//! Mends the scripts that PyTorch writes for bug reports, which are often not valid Python.
//!
//! Every line keeps its number, so that errors point into the file as it is.

use std::borrow::Cow;

/// Lines that only set PyTorch up. They hold the `repr` of any object, such as `<function f at 0x7f00>`.
const SETTINGS: [&str; 6] = [
    "torch._",
    "torch.fx.experimental.",
    "torch.compiler.config.",
    "os.environ",
    "ERROR: ",
    "isolate_fails_code_str = None",
];

/// Whether `source` declares its inputs as `fx_graph_runnable.py` and the minifier's files do.
pub(crate) fn is_script(source: &str) -> bool {
    memchr::memmem::find(source.as_bytes(), b"def load_args(").is_some()
}

pub(crate) fn mend(source: Cow<'_, str>) -> Cow<'_, str> {
    if !is_script(&source) {
        return source;
    }
    let mut mended = String::with_capacity(source.len());
    let mut lines = source.split('\n');
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        let indent = &line[..line.len() - code.len()];
        if is_submodule(code) {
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
        } else if !(SETTINGS.iter().any(|start| line.starts_with(start)) && depth(line) == 0) {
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

/// A submodule is set to its `repr`: `self.body = <lambda>()`, or `self.0 = Module(` and more lines.
fn is_submodule(code: &str) -> bool {
    let Some((_, value)) = code.strip_prefix("self.").and_then(|rest| rest.split_once(" = ")) else {
        return false;
    };
    let class = value.split_once('(').map_or("", |(class, _)| class);
    let is_class = class.starts_with(char::is_uppercase) || value.ends_with("()") || value.ends_with('(');
    value.starts_with('<') || (is_name(class) && is_class && !["Parameter", "tensor"].contains(&class))
}

/// Older releases leave only a comment for an input that they cannot describe, such as a random generator.
fn undumped_input(code: &str) -> Option<&str> {
    let (name, _) = code.strip_prefix("# ")?.split_once(" was unsupported type for dumping")?;
    is_name(name).then_some(name)
}

/// The sides of a line such as `4*s5 = 28`, which gives the value of a size that is no plain symbol.
fn equation(line: &str) -> Option<(&str, &str)> {
    let (size, value) = line.rsplit_once(" = ").filter(|(_, value)| value.trim().parse::<i64>().is_ok())?;
    let is_expression =
        !is_name(size) && size.parse::<i64>().is_err() && size.contains(['*', '+', '-', '/', '%', '(']);
    let is_constant = size.parse::<i64>().is_ok();
    ((is_expression || is_constant)
        && !size.starts_with([' ', '\t', '#'])
        && !size.contains(['=', '[', '\'', '"', '#']))
    .then_some((size, value))
}
