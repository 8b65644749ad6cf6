//! Launch shapes: which thread takes which elements.

use crate::domain::Domain;

/// How many threads exchange values without shared memory.
pub const WARP: i64 = 32;
pub(crate) const BLOCK: i64 = 256;
pub(crate) const LARGEST_BLOCK: i64 = 1024;
pub(crate) const MOST_SHARED_BYTES: i64 = 40 << 10;

/// How the work of a nest is dealt out.
#[derive(Clone, Debug)]
pub enum Shape {
    /// For a nest without reductions.
    Map(MapShape),
    /// For a nest with reductions over this domain.
    Fold(Domain, FoldShape),
}

/// A thread takes `chunks` runs of `lanes` neighbours.
#[derive(Clone, Copy, Debug)]
pub struct MapShape {
    /// The length of a run.
    pub lanes: i64,
    /// Without a tile, they are as far apart as can be.
    pub chunks: i64,
    /// For a nest that transposes.
    pub tile: Option<Tile>,
}

/// Makes a thread's chunks neighbours in a transposed input, so that it transposes them in its registers.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// How far apart that input's neighbours are in the nest's order.
    pub step: i64,
    /// The length of their runs.
    pub size: i64,
    /// How many successive threads continue each other in that input.
    pub abreast: i64,
}

/// A thread takes `chunks` blocks of `row_lanes` neighbouring rows by `column_lanes` neighbouring columns at a time.
#[derive(Clone, Copy, Debug)]
pub struct FoldShape {
    /// Above 1 only if the domain is across.
    pub row_lanes: i64,
    /// It divides the columns.
    pub column_lanes: i64,
    /// They are `column_threads` apart.
    pub chunks: i64,
    /// The threads of a block that have different rows.
    pub row_threads: i64,
    /// The threads of a block that share a row.
    pub column_threads: i64,
    /// Whether the chunks cover the row, so that its values stay in registers from phase to phase.
    pub is_resident: bool,
    pub(crate) shared_bytes: i64,
}

/// `a / b`, rounded up. Both must be positive.
pub fn ceil_div(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

impl MapShape {
    /// How many threads a nest of `count` elements takes.
    pub fn threads(&self, count: i64) -> i64 {
        match self.tile {
            None => count / (self.lanes * self.chunks),
            Some(Tile { size, abreast, .. }) => {
                count / (size * self.lanes) * ceil_div(size / self.chunks, abreast) * abreast
            }
        }
    }
}

impl FoldShape {
    /// How many blocks `domain` takes.
    pub fn blocks(&self, domain: &Domain) -> i64 {
        ceil_div(domain.rows / self.row_lanes, self.row_threads) * domain.splits
    }
}
