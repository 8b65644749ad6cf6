// Real values with a centre, a scale and bounds, the twin of src/cpu/real.rs.
#pragma once
#include "normal.cuh"

enum class Curve { Bell, Flat };

template <class T> struct Real {
    Curve curve;
    T even_centre, odd_centre, scale, least, greatest;

    T place(T draw, T centre) const {
        const T value = fma(draw, scale, centre);
        return value < least ? least : value > greatest ? greatest : value;
    }
};

inline float2 real_pair(const Real<float>& real, u32 first, u32 second) {
    const float2 draws = real.curve == Curve::Bell
                             ? normal_pair(first, second, 1)
                             : float2{float(int(first)) * 0x1p-31f, float(int(second)) * 0x1p-31f};
    return {real.place(draws.x, real.even_centre), real.place(draws.y, real.odd_centre)};
}

inline double2 wide_real_pair(const Real<double>& real, uint4 block) {
    const u64 first = Random::join(block.x, block.y), second = Random::join(block.z, block.w);
    const double2 draws = real.curve == Curve::Bell
                              ? wide_normal_pair(first, second)
                              : double2{double(i64(first)) * 0x1p-63, double(i64(second)) * 0x1p-63};
    return {real.place(draws.x, real.even_centre), real.place(draws.y, real.odd_centre)};
}
