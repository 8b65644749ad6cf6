
#ifdef __clang__
#define VECTORIZE _Pragma("clang loop vectorize(assume_safety)")
#else
#define VECTORIZE _Pragma("GCC ivdep")
#endif
#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))
HELPER u32 high_half(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
HELPER void report(u32 *fault, u32 code) { __atomic_store_n(fault, code, __ATOMIC_RELAXED); }

// Of two zeros, eager takes the first on the CPU. By masks, since GCC threads jumps through a clamp's two choices.
#define EXTREMES(T, U) \
  HELPER T pick_##T(U first, T a, T b) { return from_##T((to_##T(a) & -first) | (to_##T(b) & (first - 1))); } \
  HELPER T maximum_##T(T a, T b) { return pick_##T((a >= b) | (a != a), a, b); } \
  HELPER T minimum_##T(T a, T b) { return pick_##T((a <= b) | (a != a), a, b); }
EXTREMES(f32, u32)
EXTREMES(f64, u64)
