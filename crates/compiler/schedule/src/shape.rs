//! Launch shapes: which thread takes which elements.

use recanon_loops::Index;
use recanon_tape::{Size, ceil_div};

use crate::domain::Domain;

/// How many threads exchange values without shared memory.
pub const WARP: i64 = 32;
pub(crate) const BLOCK: i64 = 256;
pub(crate) const LARGEST_BLOCK: i64 = 1024;
pub(crate) const LARGEST_CLUSTER: i64 = 8;
pub(crate) const MOST_SHARED_BYTES: i64 = 40 << 10;

/// How the work of a nest is dealt out.
#[derive(Clone, Debug)]
pub enum Shape {
    /// For a nest without reductions.
    Map(MapShape),
    /// For a nest with reductions over this domain.
    Fold(Domain, FoldShape),
    /// For a nest that begins with a scan of this domain's rows.
    Scan(Domain, FoldShape),
    /// On the CPU, for any nest without a scan.
    Strips(Strips),
}

/// The elements that are neighbours in memory are taken in strips, each by a loop that the C compiler vectorizes.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    /// So many neighbours have addresses that grow in even steps. It divides them all.
    pub run: Size,
    /// The longest strip of a run.
    pub length: Size,
    /// Whether a strip is followed by that of the next run, as suits a transposed input.
    pub is_tiled: bool,
    /// About how many instructions all elements take.
    pub work: Size,
}

impl Strips {
    /// How many there are in `count` neighbours.
    pub fn among(&self, count: Size) -> Size {
        count / self.run * ceil_div(self.run, self.length)
    }
}

/// A thread takes `chunks` runs of `lanes` neighbours.
#[derive(Clone, Copy, Debug)]
pub struct MapShape {
    /// The length of a run.
    pub lanes: i64,
    /// Without a tile or a spacing, they are as far apart as can be.
    pub chunks: i64,
    /// The elements from one chunk to the next.
    pub spacing: Option<Size>,
    /// Whether the first block has the last elements.
    pub is_reversed: bool,
    /// For a nest that transposes.
    pub tile: Option<Tile>,
    /// For a scatter that adds: whether a thread first adds up those of its chunks that go to one place.
    pub combines: bool,
}

/// Makes a thread's chunks neighbours in a transposed input, so that it transposes them in its registers.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// How far apart that input's neighbours are in the nest's order.
    pub step: Size,
    /// The length of their runs.
    pub size: Size,
    /// How many successive threads continue each other in that input.
    pub abreast: i64,
    /// If only so many threads continue each other in the nest's order before the next part of the runs is taken.
    /// Both sides then use much of each page of memory while it is open.
    pub band: Option<i64>,
}

/// A thread takes `chunks` blocks of `row_lanes` neighbouring rows by `column_lanes` neighbouring columns at a time.
#[derive(Clone, Debug)]
pub struct FoldShape {
    /// It divides the rows.
    pub row_lanes: i64,
    /// It divides the columns, unless the rows are peeled.
    pub column_lanes: i64,
    /// They are [`FoldShape::crew`] apart.
    pub chunks: i64,
    /// The threads of a block that have different rows.
    pub row_threads: i64,
    /// The threads of a block that share a row.
    pub column_threads: i64,
    /// Whether the chunks cover the row, so that its values stay in registers from phase to phase.
    pub is_resident: bool,
    /// The blocks that share a row, and each other's shared memory.
    pub cluster: i64,
    /// If rows begin or end within a vector: the columns before the first whole one, but for a multiple of the lanes.
    /// Its variable is the row. Those columns and the last few are taken one by one.
    pub peel: Option<Index>,
    /// If the nest also sums its columns: the blocks, each of which walks down its share of the rows.
    pub walkers: Option<Size>,
    /// A thread has L2 fetch what lies so many of its blocks of rows further on.
    pub ahead: Option<Size>,
    /// A multiprocessor must have the registers for so many blocks.
    pub least_blocks: i64,
    /// Whether the first block has the last rows.
    pub is_reversed: bool,
    /// It costs registers.
    pub early_loads: EarlyLoads,
    pub(crate) shared_bytes: i64,
}

/// What is loaded before the first reduction although it is needed only after it, so that the waits overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EarlyLoads {
    /// Other blocks hide the wait.
    None,
    /// What there is one of for each row.
    OfRows,
    /// All that a resident row needs.
    All,
}

impl Shape {
    /// Whether the first block has the last share of the work.
    pub fn is_reversed(&self) -> bool {
        match self {
            Shape::Map(shape) => shape.is_reversed,
            Shape::Fold(_, shape) | Shape::Scan(_, shape) => shape.is_reversed,
            Shape::Strips(_) => false,
        }
    }
}

impl MapShape {
    pub(crate) fn new(lanes: i64, chunks: i64, tile: Option<Tile>) -> MapShape {
        MapShape { lanes, chunks, spacing: None, is_reversed: false, tile, combines: false }
    }

    /// How many threads a nest of `count` elements takes.
    pub fn threads(&self, count: Size) -> Size {
        match self.tile {
            None => count / (self.lanes * self.chunks),
            Some(Tile { step, size, abreast, band }) => {
                let rounded = |threads: Size, unit: i64| ceil_div(threads, unit) * unit;
                let inner = rounded(step / self.lanes, band.unwrap_or(1));
                count / (step * size) * inner * rounded(size / self.chunks, abreast)
            }
        }
    }
}

impl FoldShape {
    /// One thread takes a row, one element at a time.
    pub(crate) const SERIAL: FoldShape = FoldShape {
        row_lanes: 1,
        column_lanes: 1,
        chunks: 1,
        row_threads: 1,
        column_threads: 1,
        is_resident: false,
        cluster: 1,
        peel: None,
        walkers: None,
        ahead: None,
        least_blocks: 1,
        is_reversed: false,
        early_loads: EarlyLoads::None,
        shared_bytes: 0,
    };

    /// How many threads share a row, in all blocks of a cluster.
    pub fn crew(&self) -> i64 {
        self.column_threads * self.cluster
    }

    /// How many whole runs of lanes every row of `domain` has.
    pub fn vectors(&self, domain: &Domain) -> Size {
        let longest_head = self.peel.as_ref().map_or(Size::ZERO, |it| it.modulo(self.column_lanes).range().1);
        (domain.columns - longest_head) / self.column_lanes
    }

    /// How many blocks `domain` takes.
    pub fn blocks(&self, domain: &Domain) -> Size {
        let row_blocks = ceil_div(domain.rows / self.row_lanes, self.row_threads);
        self.walkers.unwrap_or(row_blocks * domain.splits * self.cluster)
    }
}
