
struct __align__(8) Bytes8 { u32 x, y; };
struct __align__(16) Bytes16 { u32 x, y, z, w; };
HELPER u32 high_half(u32 a, u32 b) { return __umulhi(a, b); }
HELPER void report(u32 *fault) { if (fault) *fault = 1; else __trap(); }

// Divides many numbers by one, with one true division: a Newton step then rounds each quotient correctly.
struct Divisor { f32 scale, value, inverse; };
HELPER Divisor divisor(f32 value) {
  const f32 scale = fabsf(value) < 1e-30f ? 18446744073709551616.0f : 1.0f;
  return {scale, value * scale, 1.0f / (value * scale)};
}
HELPER f32 divide(f32 x, Divisor by) {
  const f32 scaled = x * by.scale, first = scaled * by.inverse;
  const f32 second = fmaf(fmaf(-first, by.value, scaled), by.inverse, first);
  return second < first || second > first ? second : first;
}

HELPER void add_four(f32 *to, f32 a, f32 b, f32 c, f32 d) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b), "f"(c), "f"(d));
#else
  atomicAdd(to, a); atomicAdd(to + 1, b); atomicAdd(to + 2, c); atomicAdd(to + 3, d);
#endif
}
