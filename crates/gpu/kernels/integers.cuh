// Integer values, the twin of src/cpu/integers.rs.
#pragma once
#include "philox.cuh"

inline i64 uniform(u64 bits, i64 low, u64 count) { return low + __umul64hi(bits, count); }

inline u32 uniform_word(u32 bits, u32 low, u32 count) { return low + __umulhi(bits, count); }

// Four values from one word: two digits in base `count` of its bytes read downwards, and two read upwards.
// Each comes from a fraction of 24 bits, because a 64-bit product costs as much as four other instructions.
inline u32 uniform_bytes(u32 bits, u32 low, u32 count) {
    // Byte 3 of each product is a value. The next fraction is its bytes 2 and 1, and the word's unused byte.
    const u32 offset = low << 24, ends = __byte_perm(bits, 0, 0x4430);
    const u32 a = (bits >> 8) * count + offset, c = __byte_perm(bits, 0, 0x4012) * count + offset;
    const u32 b = __byte_perm(a, ends, 0x7214) * count + offset, d = __byte_perm(c, ends, 0x7215) * count + offset;
    return __byte_perm(__byte_perm(a, b, 0x73), __byte_perm(c, d, 0x73), 0x5410);
}

inline u32 scramble(u32 x) {
    x *= 0x9E3779B9;
    x = (x ^ x >> 15) * 0xD2511F53;
    return x ^ x >> 16;
}

// A Feistel network permutes the next power of two; applied until the result is in range, it permutes `size`.
inline u64 permuted(Random random, u64 position, u64 size) {
    const u64 run = position < size ? 0 : position / size;
    const uint4 block = random.block(run);
    const u32 keys[4] = {block.x, block.y, block.z, block.w};
    const int bits = max(64 - __clzll(size - 1), 4), low_bits = bits / 2;
    const u32 low_mask = ~0u >> (32 - low_bits), high_mask = ~0u >> (32 - (bits - low_bits));
    u64 value = position - run * size;
    do {
        u32 low = u32(value) & low_mask, high = u32(value >> low_bits);
#pragma unroll
        for (int round = 0; round < 4; ++round) {
            high = (high + scramble(low ^ keys[round])) & high_mask;
            low = (low + scramble(high ^ ~keys[(round + 2) % 4])) & low_mask;
        }
        value = u64(high) << low_bits | low;
    } while (value >= size);
    return value;
}

// Each column draws from its own slice of the range, so a row is sorted without sorting.
inline u64 rising(Random random, u64 position, u64 row_length, u64 count) {
    const u64 column = position % row_length, slice = ~0ull / row_length;
    return column == 0 ? 0 : __umul64hi(column * slice + __umul64hi(random.wide(position), slice), count);
}
