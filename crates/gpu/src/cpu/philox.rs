//! Philox4x32-10, the twin of `kernels/philox.cuh`.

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
    for _ in 0..10 {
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
        assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(philox([!0; 4], [!0; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
        assert_eq!(
            philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }
}
