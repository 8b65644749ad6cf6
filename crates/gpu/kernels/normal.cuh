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

// The minimax polynomial on [-pi, pi], within 5e-05 of the cosine.
inline float polynomial_cos(float angle) {
    const float square = angle * angle;
    const float tail = fmaf(fmaf(1.8791821e-05f, square, -0.0013392655f), square, 0.041496016f);
    return fmaf(fmaf(tail, square, -0.49979311f), square, 0.99995977f);
}

// A pair takes four turns on the special-function unit, which bounds the 16-bit fills. `POLYNOMIAL` trades one
// of them for ordinary arithmetic.
template <bool POLYNOMIAL = false>
inline float2 normal_pair(u32 radius_bits, u32 angle_bits, float deviation) {
    constexpr float TWO_LN_2 = 1.38629436f, PI = 3.14159265f;
    const float uniform = fmaf(float(radius_bits), 0x1p-32f, 0x1p-33f);
    const float radius = fast_sqrt(fabsf(fast_log2(uniform)) * (TWO_LN_2 * deviation * deviation));
    const float angle = float(int(angle_bits)) * (PI * 0x1p-31f);
    return {radius * (POLYNOMIAL ? polynomial_cos(angle) : __cosf(angle)), radius * __sinf(angle)};
}

// Cutting a float to bf16 is cheaper than rounding it. This gain makes up for what the cut takes on average.
constexpr float BF16_CUT_GAIN = 1.00282f;

// Two values from one word: the angle is the word times the golden ratio.
template <bool POLYNOMIAL = false> float2 narrow_normal_pair(u32 bits, float deviation) {
    return normal_pair<POLYNOMIAL>(bits, bits * 0x9E3779B9, deviation);
}

constexpr int WIDE_TERMS = 11;

inline double wide_ln(double x) {
    const i64 exponent = (__double_as_longlong(x) - __double_as_longlong(0.7071067811865476)) >> 52;
    const double mantissa = __longlong_as_double(__double_as_longlong(x) - i64(u64(exponent) << 52));
    const double ratio = (mantissa - 1) / (mantissa + 1);
    double series = 0;
#pragma unroll
    for (int term = WIDE_TERMS - 1; term >= 0; --term) {
        series = fma(ratio * ratio, series, 2.0 / (2 * term + 1));
    }
    return fma(double(int(exponent)), 0.6931471805599453, ratio * series);
}

// Only operations that IEEE 754 defines exactly, so that integers rounded from it are the same everywhere.
inline double2 wide_normal_pair(u64 radius_bits, u64 angle_bits) {
    const double length = sqrt(2 * fabs(wide_ln((double(radius_bits) + 0.5) * 0x1p-64)));
    const u64 sign = (angle_bits + (1ull << 62)) & 1ull << 63;
    const double x = double(i64(angle_bits ^ sign)) * (6.283185307179586 * 0x1p-64);
    double sine = 1, cosine = 1;
#pragma unroll
    for (int term = WIDE_TERMS - 1; term > 0; --term) {
        sine = fma(x * x * (-1.0 / (2 * term * (2 * term + 1))), sine, 1.0);
        cosine = fma(x * x * (-1.0 / (2 * term * (2 * term - 1))), cosine, 1.0);
    }
    const double radius = sign ? -length : length;
    return {radius * cosine, radius * (x * sine)};
}
