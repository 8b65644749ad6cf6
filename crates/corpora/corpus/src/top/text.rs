//! A ranking as a table for people.

use std::fmt;

use recanon_text::{bytes, count, first_of, percent, table, time};

use super::{Measure, Ranking, Row};

impl fmt::Display for Ranking<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weight = |weight: f64| {
            if self.by == Measure::Bytes { bytes(weight as u64) } else { time(weight) }
        };
        let of_steps = self.steps_us.map_or(1.0, |steps_us| self.total / steps_us);
        let row = |row: &Row| {
            let each = match (self.by, row.time_us, row.sol_us) {
                (Measure::Time, Some(taken), _) => time(taken),
                (Measure::Gap, Some(taken), Some(sol)) => format!("{} / {}", time(taken), time(sol)),
                _ => row.bytes.map(bytes).unwrap_or_default(),
            };
            let models = first_of(&row.models);
            let (name, runs) = (format!("{}@{}", row.dir, row.point), row.occurrences.to_string());
            let [share, cumulative] = [row.share, row.cumulative_share].map(|it| percent(it * of_steps));
            let each =
                if row.in_place && self.by != Measure::Bytes { format!("{each} in place") } else { each };
            [name, runs, each, weight(row.weight), share, cumulative, models]
        };
        let (each, total, what) = match self.by {
            Measure::Time => (">time", ">total", "run time"),
            Measure::Gap => (">time / SOL", ">lost", "time lost against SOL"),
            Measure::Bytes => (">bytes", ">total", "moved"),
        };
        let rows: Vec<_> = self.rows.iter().map(row).collect();
        let share = match (self.by, self.steps_us) {
            (Measure::Bytes, _) => ">share",
            (_, Some(_)) => ">of the whole steps",
            (_, None) => ">of captured kernels only",
        };
        let table = table(["point", ">runs", each, total, share, ">cumulative", "models"], &rows);
        let covered = percent(self.rows.last().map_or(0.0, |row| row.cumulative_share));
        let steps = self
            .steps_us
            .map(|it| format!(" in kernels, of {} in the whole steps", time(it)))
            .unwrap_or_default();
        let unused = match self.unused {
            0 => String::new(),
            unused => format!("; left out {} that no model uses", count(unused, "point")),
        };
        let (listed, ranked) = (rows.len(), count(self.ranked, "point"));
        let guess = |row: &Row| {
            Some(format!("\n{}@{} has guessed sizes: {}", row.dir, row.point, row.inputs().guesses_text()?))
        };
        let guesses: String = self.rows.iter().filter_map(guess).collect();
        write!(
            f,
            "{table}\n{listed} of {ranked}: {covered} of {} {what}{steps}{unused}{guesses}",
            weight(self.total)
        )
    }
}
