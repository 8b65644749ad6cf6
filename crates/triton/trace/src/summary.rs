//! What is said when logs have been parsed.

use std::path::Path;

use recanon_text::{count, table};
use serde_json::{Value, json};

use crate::{ParseReport, ParsedFile};

impl ParseReport {
    /// One sentence on what was written to `out`.
    pub fn sentence(&self, out: &Path) -> String {
        let compilations = count(self.total(|file| file.compilations), "compilation");
        let (launches, files) =
            (count(self.total(|file| file.launches), "launch"), count(self.files.len(), "file"));
        format!("Wrote {compilations} and {launches} to {files} in {}", out.display())
    }

    /// A line for each log that was read, and a table of the files that were written.
    pub fn listing(&self) -> String {
        let row = |file: &ParsedFile| {
            let [a, b, c] = [file.compilations, file.stand_ins, file.launches].map(|count| count.to_string());
            [file.path.display().to_string(), a, b, c]
        };
        let logs = String::from_iter(self.logs.iter().map(|log| format!("Read {}\n", log.display())));
        logs + &table(
            ["file", ">compilations", ">stand-ins", ">launches"],
            &Vec::from_iter(self.files.iter().map(row)),
        )
    }

    /// All of it, for files that were written to `out`.
    pub fn to_json(&self, out: &Path) -> Value {
        let files = self.files.iter().map(|file| {
            json!({
                "path": file.path.to_string_lossy(),
                "compilations": file.compilations,
                "stand_ins": file.stand_ins,
                "launches": file.launches,
                "other_events": file.other_events,
            })
        });
        json!({
            "version": 1,
            "out": out.to_string_lossy(),
            "compilations": self.total(|file| file.compilations),
            "launches": self.total(|file| file.launches),
            "damaged": self.damaged,
            "logs": self.logs.iter().map(|log| log.to_string_lossy()).collect::<Vec<_>>(),
            "files": files.collect::<Vec<_>>(),
            "warnings": self.diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>(),
        })
    }

    fn total(&self, of: fn(&ParsedFile) -> usize) -> usize {
        self.files.iter().map(of).sum()
    }
}
