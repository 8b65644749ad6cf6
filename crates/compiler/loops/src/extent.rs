//! The axes of a reduction.

use recanon_tape::Size;

use crate::index::{Index, unflatten};
use crate::layout::Layout;

/// The indices that a reduction visits. The axes that it keeps make its rows, and those that it folds its columns.
#[derive(Clone, Debug)]
pub struct Extent {
    /// Its strides say in which order.
    pub layout: Layout,
    /// For each axis.
    pub folded: Vec<bool>,
}

impl Extent {
    fn order(&self, folded: bool) -> Vec<usize> {
        self.layout.order().into_iter().filter(|&dim| self.folded[dim] == folded).collect()
    }

    /// How many elements are folded into one.
    pub fn columns(&self) -> Size {
        let axes = self.layout.shape.iter().zip(&self.folded);
        axes.filter(|(_, folded)| **folded).map(|(size, _)| size).product()
    }

    /// The layout of the result, in which folded axes have size 1.
    pub fn kept(&self) -> Layout {
        let sizes = self
            .layout
            .shape
            .iter()
            .zip(&self.folded)
            .map(|(&size, &folded)| if folded { Size::ONE } else { size });
        Layout { shape: sizes.collect(), ..self.layout.clone() }.dense()
    }

    /// The index at which a row begins.
    pub fn row(&self, row: &Index) -> Vec<Index> {
        unflatten(row, &self.layout.shape, &self.order(false))
    }

    /// The index of a column in the row that begins at `start`.
    pub fn column(&self, start: &[Index], column: &Index) -> Vec<Index> {
        let within = unflatten(column, &self.layout.shape, &self.order(true));
        within.into_iter().zip(start).map(|(within, start)| within.plus(start, 1)).collect()
    }
}
