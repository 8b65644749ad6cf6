//! Lines and tables for a terminal or in Markdown, in which text from a file stays text.

use recanon_scrub::Scrubber;

/// How a page is written.
#[derive(Clone, Copy, Debug)]
pub enum Markup<'a> {
    /// For a terminal.
    Plain,
    /// It is posted, so it is scrubbed.
    Markdown(&'a Scrubber),
}

impl Markup<'_> {
    pub(super) fn is_markdown(self) -> bool {
        matches!(self, Markup::Markdown(_))
    }

    pub(super) fn scrub(self, text: &str) -> String {
        match self {
            Markup::Plain => text.into(),
            Markup::Markdown(scrubber) => scrubber.scrub(text),
        }
    }

    /// One line, as it is to be shown.
    pub fn text(self, text: &str) -> String {
        let mut escaped = String::new();
        for character in self.scrub(text).chars() {
            if self.is_markdown() && r"\`*_[]<>|&~$".contains(character) {
                escaped.push('\\');
            }
            escaped.push(if character.is_whitespace() { ' ' } else { character });
        }
        escaped
    }

    pub(super) fn list(self, items: impl Iterator<Item = String>) -> String {
        let bullet = if self.is_markdown() { "- " } else { "" };
        items.map(|item| format!("{bullet}{}", self.text(&item))).collect::<Vec<_>>().join("\n")
    }

    /// A title, to be followed by a line break.
    pub fn heading(self, title: &str) -> String {
        if self.is_markdown() { format!("### {}\n", self.text(title)) } else { self.text(title) }
    }

    pub(super) fn diff(self, diff: &str) -> String {
        if !self.is_markdown() || diff.is_empty() {
            return diff.into();
        }
        format!("\n{}", recanon_text::fenced("diff", &self.scrub(diff)))
    }

    /// The first `limit` of `rows` under a title, or nothing if there are none. `header` is as for [`recanon_text::table`].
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
            Markup::Plain => format!("{title}\n{}\n{more}", recanon_text::table(header, &shown)),
            Markup::Markdown(_) => format!("### {title}\n\n{}\n{more}", markdown_table(header, &shown)),
        };
        (!shown.is_empty()).then(|| table.trim_end().into())
    }
}

fn markdown_table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let titles = header.map(|title| title.trim_start_matches('>').into());
    let rules = header.map(|title| if title.starts_with('>') { "--:" } else { "---" }.into());
    [titles, rules].iter().chain(rows).map(|row| format!("| {} |\n", row.join(" | "))).collect()
}
