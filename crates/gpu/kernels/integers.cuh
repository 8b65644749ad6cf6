// Integer values, the twin of src/cpu/integers.rs.
#pragma once
#include "philox.cuh"

inline i64 uniform(u64 bits, i64 low, u64 count) { return low + __umul64hi(bits, count); }

// Four values from one word: the first digits, in base `count`, of the fraction bits / (2^32 - 1).
inline u32 uniform_bytes(u32 bits, u32 low, u32 count) {
    u32 bytes[4];
#pragma unroll
    for (u32& byte : bytes) {
        const uint2 product = Random::multiply(bits, count);
        byte = low + product.y;
        bits = product.x + product.y;
    }
    return __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40), 0x5410);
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
