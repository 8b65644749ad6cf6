// Numbers to the bits of an element, the twin of src/format.rs.
#pragma once
#include "philox.cuh"

enum class Format : u8 { Integer, E4M3, E5M2, F16, BF16, F32, F64 };

// Rounds to nearest even. No kernel makes a value that is too large for the type, so overflow is not handled.
template <int MANTISSA, int BIAS> u32 to_fp8(float value) {
    const u32 sign = __float_as_uint(value) >> 31 << 7, magnitude = __float_as_uint(fabsf(value));
    if (magnitude < (128 - BIAS) << 23) {
        return sign | __float2uint_rn(fabsf(value) * (1 << (BIAS - 1 + MANTISSA)));
    }
    constexpr int DROPPED = 23 - MANTISSA;
    const u32 rounded = magnitude + (1 << (DROPPED - 1)) - 1 + (magnitude >> DROPPED & 1);
    return sign | ((rounded >> DROPPED) - ((127 - BIAS) << MANTISSA));
}

inline u32 to_e4m3(float value) { return to_fp8<3, 7>(value); }

inline u32 to_e5m2(float value) { return to_fp8<2, 15>(value); }

inline u16 to_f16(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// sm_75 has no instruction for this.
inline u32 to_bf16(float value) {
    const u32 bits = __float_as_uint(value);
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline u32 pack_f16(float2 pair) {
    u32 bits;
    asm("mov.b32 %0, {%1, %2};" : "=r"(bits) : "h"(to_f16(pair.x)), "h"(to_f16(pair.y)));
    return bits;
}

inline u32 pack_bf16(float2 pair) { return to_bf16(pair.x) | to_bf16(pair.y) << 16; }

inline u32 cut_to_bf16(float2 pair) {
    return __byte_perm(__float_as_uint(pair.x), __float_as_uint(pair.y), 0x7632);
}

inline u64 encode(Format format, i64 value) {
    switch (format) {
    case Format::Integer: return value;
    case Format::E4M3: return to_e4m3(float(value));
    case Format::E5M2: return to_e5m2(float(value));
    case Format::F16: return to_f16(float(value));
    case Format::BF16: return to_bf16(float(value));
    case Format::F32: return __float_as_uint(float(value));
    default: return __double_as_longlong(double(value));
    }
}
