//! An explanation on one screen.

use std::fmt::{self, Display, Formatter};

use recanon_text::{bytes, count, first_of, percent, table, time};

use crate::{Explanation, Kernel, Program};

impl Explanation {
    /// The verdict, in a sentence or two.
    pub(crate) fn headline(&self) -> String {
        let Some(own) = self.inductor.time_us else {
            return format!("Inductor failed: {}", self.inductor.failure.as_deref().unwrap_or_default());
        };
        let kernels = count(self.inductor.kernels.len(), "kernel");
        let copy = self
            .copy_us
            .zip(self.bytes)
            .map_or(", and there is no copy to set it against".into(), |(copy, moved)| {
                format!(", {:.2} times a copy of its {}", own / copy, bytes(moved))
            });
        let limit = if self.causes.is_empty() && self.copy_us.is_some() {
            " That is the memory's limit."
        } else {
            ""
        };
        let native = self.native.time_us.map_or(String::new(), |it| format!(" recanon takes {}.", time(it)));
        format!("Inductor takes {} in {kernels}{copy}.{limit}{native}", time(own))
    }

    /// The titles and bodies of all that has something to say.
    pub(crate) fn sections(&self, is_detailed: bool) -> Vec<(&'static str, String)> {
        let own_us = self.inductor.time_us.unwrap_or(f64::NAN);
        let causes = Vec::from_iter(self.causes.iter().map(|it| {
            let place = it.kernels.first().map_or(String::new(), |it| format!("kernel {it}: "));
            let others = Vec::from_iter(it.kernels.iter().skip(1).map(usize::to_string));
            let also =
                if others.is_empty() { String::new() } else { format!("; also {}", others.join(", ")) };
            [
                it.cause.title().into(),
                time(it.time_us),
                percent(it.time_us / own_us),
                place + &it.evidence + &also,
            ]
        }));
        let rungs = Vec::from_iter(self.ladder.iter().map(|it| {
            let result = match (it.time_us, &it.failure) {
                (Some(us), _) => format!("{} ({:+.1}%)", time(us), 100.0 * (us / own_us - 1.0)),
                (_, Some(failure)) => format!("failed: {failure}"),
                _ => "the same code".into(),
            };
            [it.name.into(), it.option.clone(), result]
        }));
        let sections = [
            ("Causes", !causes.is_empty(), table(["cause", ">time", ">share", "evidence"], &causes)),
            ("Inductor's kernels", !self.inductor.kernels.is_empty(), self.inductor.listing(is_detailed)),
            ("recanon's kernels", true, self.native.listing(is_detailed)),
            ("The ladder", !rungs.is_empty(), table(["rung", "option", "time"], &rungs)),
        ];
        sections.into_iter().filter(|it| it.1).map(|(title, _, body)| (title, body)).collect()
    }
}

impl Program {
    fn listing(&self, is_detailed: bool) -> String {
        if let Some(failure) = &self.failure {
            return format!("None: {failure}");
        }
        if self.kernels.is_empty() {
            return "None are needed".into();
        }
        let known = |value: Option<u64>| value.map_or("-".into(), |it| it.to_string());
        let row = |(place, it): (usize, &Kernel)| {
            let moved =
                |number| if it.read_bytes + it.written_bytes == 0 { "-".into() } else { bytes(number) };
            [
                place.to_string(),
                time(it.time_us),
                moved(it.read_bytes),
                moved(it.written_bytes),
                moved(it.least_bytes),
                it.blocks.map_or("-".into(), |blocks| format!("{blocks} x {}", known(it.threads))),
                known(it.registers),
                known(it.spilled_bytes),
                it.occupancy.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share)),
                it.name.chars().take(if is_detailed { usize::MAX } else { 48 }).collect(),
            ]
        };
        let header = [
            ">",
            ">time",
            ">reads",
            ">writes",
            ">needed",
            ">grid",
            ">registers",
            ">spilled",
            ">occupancy",
            "name",
        ];
        let mut text = table(header, &Vec::from_iter(self.kernels.iter().enumerate().map(row)));
        for (place, it) in self.kernels.iter().enumerate() {
            let listed = |names: &[String]| match is_detailed {
                true => names.join(", "),
                false => first_of(&Vec::from_iter(names.iter().map(String::as_str))),
            };
            let shown = if is_detailed { usize::MAX } else { 1 };
            let lines = it.source_lines.iter().take(shown).cloned();
            let notes = [it.configuration.clone(), listed(&it.nodes)].into_iter().chain(lines);
            let notes = Vec::from_iter(notes.filter(|it| !it.is_empty()));
            if !notes.is_empty() {
                text += &format!("\n{place}: {}", notes.join(if is_detailed { "\n   " } else { "; " }));
            }
        }
        text
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}\n{}", self.name(), self.device, self.headline())?;
        for (title, body) in self.sections(f.alternate()) {
            write!(f, "\n\n{title}\n  {}", body.replace('\n', "\n  "))?;
        }
        let programs = [("Inductor's", &self.inductor), ("recanon's", &self.native)];
        let shows_code = f.alternate();
        for (whose, program) in programs.into_iter().filter(|_| shows_code) {
            for (place, kernel) in program.kernels.iter().enumerate().filter(|it| !it.1.code.is_empty()) {
                write!(f, "\n\n{whose} kernel {place}\n\n{}", kernel.code.trim())?;
            }
        }
        Ok(())
    }
}
