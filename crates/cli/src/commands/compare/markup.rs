//! Lines and tables for a terminal or in Markdown, in which text from a file stays text.

use crate::ui;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Markup {
    Plain,
    Markdown,
}

impl Markup {
    pub(super) fn text(self, text: &str) -> String {
        let mut escaped = String::new();
        for character in text.chars() {
            if self == Markup::Markdown && r"\`*_[]<>|&~$".contains(character) {
                escaped.push('\\');
            }
            escaped.push(if character.is_whitespace() { ' ' } else { character });
        }
        escaped
    }

    pub(super) fn list(self, items: impl Iterator<Item = String>) -> String {
        let bullet = if self == Markup::Markdown { "- " } else { "" };
        items.map(|item| format!("{bullet}{}", self.text(&item))).collect::<Vec<_>>().join("\n")
    }

    /// The first `limit` of `rows` under a title, or nothing if there are none. `header` is as for [`ui::table`].
    pub(super) fn table<const N: usize>(
        self,
        title: &str,
        header: [&str; N],
        mut rows: impl Iterator<Item = [String; N]>,
        limit: usize,
    ) -> Option<String> {
        let shown = Vec::from_iter(rows.by_ref().take(limit).map(|row| row.map(|cell| self.text(&cell))));
        let more = match rows.count() {
            0 => String::new(),
            more => format!("and {more} more (`-n 0` lists all)"),
        };
        let table = match self {
            Markup::Plain => format!("{title}\n{}\n{more}", ui::table(header, &shown)),
            Markup::Markdown => format!("### {title}\n\n{}\n{more}", markdown_table(header, &shown)),
        };
        (!shown.is_empty()).then(|| table.trim_end().into())
    }
}

fn markdown_table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let titles = header.map(|title| title.trim_start_matches('>').into());
    let rules = header.map(|title| if title.starts_with('>') { "--:" } else { "---" }.into());
    [titles, rules].iter().chain(rows).map(|row| format!("| {} |\n", row.join(" | "))).collect()
}
