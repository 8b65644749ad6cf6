
struct __align__(8) Bytes8 { u32 x, y; };
struct __align__(16) Bytes16 { u32 x, y, z, w; };
HELPER u32 high_half(u32 a, u32 b) { return __umulhi(a, b); }
HELPER void report(u32 *fault, u32 code) { if (fault) *fault = code; else __trap(); }

HELPER void prefetch(const void *place) {
#if __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" :: "l"(__cvta_generic_to_global(place)));
#endif
}

// What these load is the first to leave the caches.
#if __CUDA_ARCH__
HELPER Bytes8 stream(const Bytes8 *from) {
  Bytes8 r;
  asm volatile("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(r.x), "=r"(r.y) : "l"(__cvta_generic_to_global(from)) : "memory");
  return r;
}
HELPER Bytes16 stream(const Bytes16 *from) {
  Bytes16 r;
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
    : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "l"(__cvta_generic_to_global(from)) : "memory");
  return r;
}
#else
#define stream(from) (*(from))
#endif

// Waits for the launch before this one to end, and lets the next one get ready.
HELPER void take_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// On a GPU, eager takes 0.0 to be greater than -0.0.
#define EXTREMES(T) \
  HELPER T maximum_##T(T a, T b) { return a == b ? from_##T(to_##T(a) & to_##T(b)) : a > b || a != a ? a : b; } \
  HELPER T minimum_##T(T a, T b) { return a == b ? from_##T(to_##T(a) | to_##T(b)) : a < b || a != a ? a : b; }
EXTREMES(f64)
#if __CUDA_ARCH__ >= 800
HELPER f32 maximum_f32(f32 a, f32 b) { f32 r; asm("max.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); return r; }
HELPER f32 minimum_f32(f32 a, f32 b) { f32 r; asm("min.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); return r; }
#else
EXTREMES(f32)
#endif

// Divides many numbers by one, with one true division: a Newton step then rounds each quotient correctly, unless
// the number is below `least`, so that the step underflows, or the first guess overflows.
struct Divisor { f32 given, least, scale, value, inverse; };
HELPER Divisor divisor(f32 value) {
  const f32 size = fabsf(value), scale = size < 1e-30f ? 18446744073709551616.0f : 1.0f;
  const f32 least = size > 1e30f ? from_f32(0x7f800000) : fmaxf(size, 1.0f) * 1e-30f;
  return {value, least, scale, value * scale, 1.0f / (value * scale)};
}
HELPER f32 divide_to_a_unit(f32 x, Divisor by) { return x * by.scale * by.inverse; }
HELPER f32 divide(f32 x, Divisor by) {
  const f32 first = divide_to_a_unit(x, by), second = fmaf(fmaf(-first, by.value, x * by.scale), by.inverse, first);
  const f32 quotient = second < first || second > first ? second : first;
  const bool is_extreme = (x != 0.0f && fabsf(x) < by.least) || fabsf(quotient) > 1e38f;
  return __builtin_expect(is_extreme, 0) ? x / by.given : quotient;
}

HELPER void add_four(f32 *to, f32 a, f32 b, f32 c, f32 d) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b), "f"(c), "f"(d));
#else
  atomicAdd(to, a); atomicAdd(to + 1, b); atomicAdd(to + 2, c); atomicAdd(to + 3, d);
#endif
}
