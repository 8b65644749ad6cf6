//! Counts, sizes, times and tables as people read them, so that every result spells them alike.
//!
//! ```
//! use recanon_text::{bytes, count, table};
//!
//! let rows = [[count(1, "point"), bytes(512)], [count(2, "launch"), bytes(1_500_000)]];
//! assert_eq!(table(["what", ">size"], &rows), "what          size\n1 point      512 B\n2 launches  1.5 MB");
//! ```

use std::error::Error;

/// `1 point`, `2 points`, `2 launches`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

/// `bert +2`: the first name, and how many follow it.
pub fn first_of(names: &[&str]) -> String {
    match names {
        [first, others @ ..] if !others.is_empty() => format!("{first} +{}", others.len()),
        at_most_one => at_most_one.concat(),
    }
}

/// An error and then each of its causes, after colons.
pub fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}

/// `512 B`, `1.5 MB`: powers of ten, as bandwidths are given.
pub fn bytes(number: u64) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB", "EB"].into_iter().zip(1..);
    let scaled = units.map(|(unit, power)| (unit, number as f64 / 1000_f64.powi(power)));
    match scaled.take_while(|(_, value)| *value >= 0.99995).last() {
        Some((unit, value)) => format!("{value:.1} {unit}"),
        None => format!("{number} B"),
    }
}

/// `12.5 us`, `1.25 ms`.
pub fn time(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} us"),
        ..1e6 => format!("{:.2} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}

/// `12.5%` for 0.125.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A block of Markdown that `code` cannot end.
pub fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n'))
}

/// Rows under a header, in columns. A heading that starts with `>` aligns its column to the right.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let titles = header.map(|title| title.trim_start_matches('>').to_string());
    let rows = || std::iter::once(&titles).chain(rows);
    let widths: [usize; N] =
        std::array::from_fn(|column| rows().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(header).zip(widths).map(|((cell, title), width)| {
            let padding = " ".repeat(width - cell.chars().count());
            if title.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string()
    };
    rows().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_takes_the_unit_that_it_rounds_to() {
        assert_eq!([999, 1000, 999_949, 999_950].map(bytes), ["999 B", "1.0 kB", "999.9 kB", "1.0 MB"]);
        assert_eq!([12.54, 1250.0, 2e6].map(time), ["12.5 us", "1.25 ms", "2.00 s"]);
    }

    #[test]
    fn names_after_the_first_are_counted() {
        assert_eq!([&[][..], &["a"], &["a", "b", "c"]].map(first_of), ["", "a", "a +2"]);
    }
}
