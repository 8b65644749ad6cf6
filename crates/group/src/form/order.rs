//! An order of the vertices that depends on the skeleton alone, up to its symmetries.
//!
//! Colours are refined from operands and users until they are stable. While some are still equal, one vertex
//! of a tied class is singled out and the colours are refined again. Equality of programs is judged on the
//! whole ordered skeleton, so a poor order can only miss a merge, never make a wrong one.

use super::skeleton::Vertex;

/// Vertex visits spent on breaking ties. Past it, the ties that remain go by position.
const BUDGET: usize = 1 << 22;

/// Part of the definition of `structure_hash`, so it must not change.
fn mix(a: u64, b: u64) -> u64 {
    let x = (a.rotate_left(23) ^ b).wrapping_add(0x9e37_79b9_7f4a_7c15).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 29)).wrapping_add(a).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 32)
}

fn colour_of(label: &str) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    label.as_bytes().chunks(8).map(word).fold(0, mix)
}

/// Among symmetric vertices, the one with the least `weight` goes first, and then the earliest.
pub(super) fn canonical<W: Ord>(vertices: &[Vertex], weights: impl FnOnce() -> Vec<W>) -> Vec<usize> {
    let colours = vertices.iter().map(|vertex| colour_of(&vertex.label)).collect();
    let mut colouring = Colouring { vertices, colours, order: (0..vertices.len()).collect(), visits: 0 };
    let weights = std::cell::LazyCell::new(weights);
    loop {
        colouring.refine();
        // The last vertex of a symmetric branch fixes all that feeds it, so small classes settle the most.
        let tied = colouring.classes().filter(|class| class.len() > 1).min_by_key(|class| class.len());
        let chosen =
            tied.and_then(|class| class.iter().copied().min_by_key(|&vertex| (&weights[vertex], vertex)));
        match chosen {
            Some(vertex) if colouring.visits < BUDGET => {
                colouring.colours[vertex] = mix(colouring.colours[vertex], 1)
            }
            _ => return colouring.order,
        }
    }
}

struct Colouring<'a> {
    vertices: &'a [Vertex],
    colours: Vec<u64>,
    /// Sorted by colour after each round.
    order: Vec<usize>,
    visits: usize,
}

impl Colouring<'_> {
    fn classes(&self) -> impl Iterator<Item = &[usize]> {
        self.order.chunk_by(|&a, &b| self.colours[a] == self.colours[b])
    }

    fn refine(&mut self) {
        let mut classes = 0;
        loop {
            self.round();
            let before = std::mem::replace(&mut classes, self.classes().count());
            if classes <= before || classes == self.vertices.len() || self.visits >= BUDGET {
                return;
            }
        }
    }

    /// Sums do not depend on the order of their terms, so ports alone tell operands and users apart.
    fn round(&mut self) {
        let colours = &mut self.colours;
        for (index, vertex) in self.vertices.iter().enumerate() {
            let operands = vertex.operands.iter().map(|&(port, operand)| mix(port.into(), colours[operand]));
            colours[index] = mix(colours[index], operands.fold(0, u64::wrapping_add));
        }
        let mut users = vec![0_u64; colours.len()];
        for (index, vertex) in self.vertices.iter().enumerate().rev() {
            colours[index] = mix(colours[index], users[index]);
            for &(port, operand) in &vertex.operands {
                users[operand] = users[operand].wrapping_add(mix(port.into(), colours[index]));
            }
        }
        self.order.sort_unstable_by_key(|&vertex| (colours[vertex], vertex));
        self.visits += colours.len();
    }
}
