// Normal values by the Box-Muller transform, the twin of src/cpu/normal.rs.
#pragma once
#include "philox.cuh"

// The intrinsics would add code for subnormal inputs, which cannot occur here.
inline float fast_log2(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

inline float fast_sqrt(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

inline float2 normal_pair(u32 radius_bits, u32 angle_bits, float deviation) {
    constexpr float TWO_LN_2 = 1.38629436f, PI = 3.14159265f;
    const float uniform = fmaf(float(radius_bits), 0x1p-32f, 0x1p-33f);
    const float radius = fast_sqrt(fabsf(fast_log2(uniform)) * (TWO_LN_2 * deviation * deviation));
    const float angle = float(int(angle_bits)) * (PI * 0x1p-31f);
    return {radius * __cosf(angle), radius * __sinf(angle)};
}

// Two values from one word: the angle is the word times the golden ratio.
inline float2 narrow_normal_pair(u32 bits, float deviation) {
    return normal_pair(bits, bits * 0x9E3779B9, deviation);
}

inline double2 wide_normal_pair(u64 radius_bits, u64 angle_bits, double deviation) {
    const double radius = deviation * sqrt(-2 * log(double(radius_bits) * 0x1p-64 + 0x1p-65));
    double sine, cosine;
    sincospi(double(i64(angle_bits)) * 0x1p-63, &sine, &cosine);
    return {radius * cosine, radius * sine};
}
