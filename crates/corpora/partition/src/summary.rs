//! A report as one sentence.

use std::fmt;

use recanon_text::count;

use crate::{ModelReport, Report};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = |of: fn(&ModelReport) -> usize| self.models.iter().map(of).sum::<usize>();
        write!(
            f,
            "Cut {} of {} into {}, {} of them distinct",
            count(total(|model| model.graphs), "graph"),
            count(self.models.len(), "model"),
            count(total(|model| model.occurrences as usize), "region"),
            total(|model| model.regions)
        )
    }
}
