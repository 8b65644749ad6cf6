//! A schedule as text: its launches, their nests, and what each task reads and writes.

use std::fmt::{self, Display, Formatter};

use recanon_loops::TensorId;

use crate::domain::Domain;
use crate::launches::Part;
use crate::options::Target;
use crate::schedule::Schedule;
use crate::shape::{EarlyLoads, FoldShape, MapShape, Shape, Strips, Tile};
use crate::task::Task;

fn write_tensors(f: &mut Formatter<'_>, title: &str, ids: impl Iterator<Item = TensorId>) -> fmt::Result {
    let names = Vec::from_iter(ids.map(|id| format!("t{id}")));
    if names.is_empty() { Ok(()) } else { writeln!(f, "    {title} {}", names.join(", ")) }
}

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let order = if self.is_across() { "across" } else { "along" };
        write!(f, "{} rows of {}, read {order}", self.rows, self.columns)?;
        if self.splits > 1 { write!(f, " in {} splits", self.splits) } else { Ok(()) }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Map(MapShape { lanes, chunks, tile, combines, .. }) => {
                write!(
                    f,
                    "a thread takes {chunks} x {lanes}{}",
                    if *combines { ", and combines them" } else { "" }
                )?;
                tile.iter().try_for_each(|Tile { step, size, abreast, band }| {
                    write!(f, ", turning runs of {size} that are {step} apart, {abreast} threads abreast")?;
                    band.iter().try_for_each(|band| write!(f, " in bands of {band}"))
                })
            }
            Shape::Strips(Strips { run, length, is_tiled, .. }) => {
                write!(f, "runs of {run} in {}strips of {length}", if *is_tiled { "tiled " } else { "" })
            }
            Shape::Fold(domain, shape) | Shape::Scan(domain, shape) => {
                let FoldShape { row_lanes, column_lanes, chunks, row_threads, column_threads, .. } = shape;
                domain.fmt(f)?;
                write!(
                    f,
                    "; {row_threads} x {column_threads} threads, each with {row_lanes} rows by {chunks} x {column_lanes} columns "
                )?;
                f.write_str(if shape.is_resident { "in registers" } else { "at a time" })?;
                let notes = [
                    shape.peel.as_ref().map(|_| "the ends of a row one by one".into()),
                    (shape.cluster > 1).then(|| format!("a cluster of {} blocks to a row", shape.cluster)),
                    shape.walkers.map(|walkers| format!("{walkers} blocks walk down the rows")),
                    shape.ahead.map(|_| "later rows are fetched early".into()),
                    (shape.early_loads == EarlyLoads::All).then(|| "all loads come first".into()),
                ];
                notes.iter().flatten().try_for_each(|note| write!(f, "; {note}"))
            }
        }?;
        f.write_str(if self.is_reversed() { "; from the end" } else { "" })
    }
}

impl Schedule {
    fn write_task(&self, f: &mut Formatter<'_>, task: &Task) -> fmt::Result {
        let Task { source, home, phase, .. } = *task;
        let verb = match task.reduction(&self.loops.tensors) {
            Some(_) if task.is_crossing => "sums the columns of",
            Some(_) => "reduces",
            None if task.is_scan(&self.loops.tensors) => "scans",
            None => "computes",
        };
        write!(f, "    {verb} t{source}")?;
        if task.is_per_row {
            write!(f, " for each row")?;
        } else if phase > 0 {
            write!(f, " in pass {}", phase + 1)?;
        }
        match self.is_needed[home] {
            true if self.owner(home) != home => writeln!(f, ", stored over t{}", self.owner(home)),
            true if home == source => writeln!(f, ", stored"),
            true => writeln!(f, ", stored in t{home}"),
            false => writeln!(f),
        }
    }

    fn write_part(&self, f: &mut Formatter<'_>, Part { nest, shape, streamed, .. }: &Part) -> fmt::Result {
        let domain = nest.domain.as_ref().filter(|_| matches!(shape, Shape::Strips(_)));
        writeln!(
            f,
            "  nest of {} elements: {}{shape}",
            nest.count,
            domain.map_or(String::new(), |it| format!("{it}; "))
        )?;
        write_tensors(f, "loads", nest.reads.iter().copied().filter(|&id| nest.loads(&self.roles, id)))?;
        write_tensors(f, "streams", streamed.iter().copied())?;
        let is_task = |id| nest.tasks.iter().any(|task| task.source == id);
        write_tensors(f, "inlines", nest.inlined.iter().copied().filter(|&id| !is_task(id)))?;
        nest.tasks.iter().try_for_each(|task| self.write_task(f, task))
    }
}

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (launch, group) in self.groups.iter().enumerate() {
            match self.options.target {
                Target::Cuda => writeln!(f, "launch {launch}, in blocks of {} threads", group.threads()),
                Target::Cpu => writeln!(f, "launch {launch}"),
            }?;
            group.parts.iter().try_for_each(|part| self.write_part(f, part))?;
        }
        Ok(())
    }
}
