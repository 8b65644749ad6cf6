//! A program whose numbers are left open.

use recanon_tape::{Blank, Replay, Size};

use crate::program::{Argument, Buffer, Program};

/// Where a number goes.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Buffer(usize),
    Blocks { launch: usize },
    Argument { launch: usize, at: usize },
    BytesTouched { launch: usize, at: usize },
    BytesOfTouched { launch: usize, at: usize },
}

#[derive(Default)]
pub(crate) struct Blanks(Vec<(Place, Blank)>);

impl Blanks {
    pub(crate) fn leave(&mut self, place: Place, number: Size) {
        self.0.push((place, number.blank()));
    }
}

/// A program with blanks for the sizes of its buffers and grids, and for the numbers that its kernels are passed.
pub struct Draft {
    /// It has zeros in their places.
    pub(crate) program: Program,
    pub(crate) blanks: Blanks,
}

impl Draft {
    /// `replay` is of the tape that was recorded while this was made, or the default if there was none.
    pub fn filled(&self, replay: &Replay) -> Program {
        let mut program = self.program.clone();
        let Program { buffers, launches, .. } = &mut program;
        for &(place, blank) in &self.blanks.0 {
            let number = replay.fill(blank).cast_unsigned();
            match place {
                Place::Buffer(at) => buffers[at] = Buffer::Fresh(number),
                Place::Blocks { launch } => launches[launch].blocks = number as u32,
                Place::Argument { launch, at } => match &mut launches[launch].arguments[at] {
                    Argument::Bits32(bits) => *bits = number as u32,
                    other => *other = Argument::Bits64(number),
                },
                Place::BytesTouched { launch, at } => launches[launch].traffic[at].bytes = number,
                Place::BytesOfTouched { launch, at } => launches[launch].traffic[at].size = number,
            }
        }
        program
    }
}
