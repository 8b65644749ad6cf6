// Philox4x32-7, the twin of src/cpu/philox.rs.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// The random bits of one argument: 128 for each block number, in any order.
struct Random {
    u64 seed;
    u32 argument;

    uint4 block(u64 number) const {
        uint4 x = {u32(number), u32(number >> 32), argument, 0};
        u32 key0 = u32(seed), key1 = u32(seed >> 32);
#pragma unroll
        for (int round = 0; round < 7; ++round) {
            const uint2 first = multiply(x.x, 0xD2511F53), second = multiply(x.z, 0xCD9E8D57);
            x = {second.y ^ x.y ^ key0, second.x, first.y ^ x.w ^ key1, first.x};
            key0 += 0x9E3779B9;
            key1 += 0xBB67AE85;
        }
        return x;
    }

    // Half a block: the 64 bits that belong to one position.
    u64 wide(u64 position) const {
        const uint4 x = block(position / 2);
        return position % 2 ? join(x.z, x.w) : join(x.x, x.y);
    }

    static u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }

    // Low and high word of a product. Written in C++, the halves keep needless 64-bit arithmetic around them.
    static uint2 multiply(u32 a, u32 b) {
        uint2 halves;
        asm("{ .reg .u64 product; mul.wide.u32 product, %2, %3; mov.b64 {%0, %1}, product; }"
            : "=r"(halves.x), "=r"(halves.y)
            : "r"(a), "r"(b));
        return halves;
    }
};
