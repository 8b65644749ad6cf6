
#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))
HELPER u32 high_half(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
HELPER void report(u32 *fault) { __atomic_store_n(fault, 1, __ATOMIC_RELAXED); }
