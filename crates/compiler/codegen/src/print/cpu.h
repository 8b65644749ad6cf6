
#ifdef __clang__
#define VECTORIZE _Pragma("clang loop vectorize(assume_safety)")
#else
#define VECTORIZE _Pragma("GCC ivdep")
#endif
#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))
HELPER u32 high_half(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
HELPER void report(u32 *fault, u32 code) { __atomic_store_n(fault, code, __ATOMIC_RELAXED); }

// Of two zeros, eager takes the first on the CPU.
#define EXTREMES(T) \
  HELPER T maximum_##T(T a, T b) { return (a >= b) | (a != a) ? a : b; } \
  HELPER T minimum_##T(T a, T b) { return (a <= b) | (a != a) ? a : b; }
EXTREMES(f32)
EXTREMES(f64)
