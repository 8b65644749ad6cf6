//! Philox4x32-7, the twin of `kernels/philox.cuh`.

/// The fewest that pass BigCrush, by the authors' report. With their default of 10 a GPU cannot keep up with
/// its memory.
const ROUNDS: usize = 7;

/// The random bits of one argument: 128 for each block number, in any order.
#[derive(Clone, Copy)]
pub(super) struct Random {
    pub seed: u64,
    pub argument: u32,
}

impl Random {
    #[inline(always)]
    pub fn block(self, number: u64) -> [u32; 4] {
        let counter = [number as u32, (number >> 32) as u32, self.argument, 0];
        philox(counter, [self.seed as u32, (self.seed >> 32) as u32])
    }

    /// Half a block: the 64 bits that belong to one position.
    #[inline(always)]
    pub fn wide(self, position: u64) -> u64 {
        halves(self.block(position / 2))[(position % 2) as usize]
    }
}

#[inline(always)]
pub(super) fn halves([a, b, c, d]: [u32; 4]) -> [u64; 2] {
    [u64::from(b) << 32 | u64::from(a), u64::from(d) << 32 | u64::from(c)]
}

#[inline(always)]
fn philox(mut x: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..ROUNDS {
        let (first_low, first_high) = x[0].carrying_mul(0xD251_1F53, 0);
        let (second_low, second_high) = x[2].carrying_mul(0xCD9E_8D57, 0);
        x = [second_high ^ x[1] ^ key[0], second_low, first_high ^ x[3] ^ key[1], first_low];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    x
}

#[cfg(test)]
mod tests {
    use super::philox;

    #[test]
    fn gives_the_known_answers_of_random123() {
        assert_eq!(philox([0; 4], [0; 2]), [0x5f6f_b709, 0x0d89_3f64, 0x4f12_1f81, 0x4f73_0a48]);
        assert_eq!(philox([!0; 4], [!0; 2]), [0x5207_ddc2, 0x4516_5e59, 0x4d8e_e751, 0x8c52_f662]);
        assert_eq!(
            philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
            [0x4dfc_caba, 0x190a_87f0, 0xc473_62ba, 0xb6b5_242a]
        );
    }
}
