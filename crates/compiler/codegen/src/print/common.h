typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef struct { u32 x, y, z, w; } Words;

HELPER f32 from_f32(u32 bits) { union { u32 bits; f32 real; } both = {bits}; return both.real; }
HELPER u32 to_f32(f32 real) { union { f32 real; u32 bits; } both = {real}; return both.bits; }
HELPER f64 from_f64(u64 bits) { union { u64 bits; f64 real; } both = {bits}; return both.real; }
HELPER u64 to_f64(f64 real) { union { f64 real; u64 bits; } both = {real}; return both.bits; }
HELPER f32 from_bf16(u32 bits) { return from_f32(bits << 16); }

#if __CUDA_ARCH__ >= 800
HELPER u32 pair_bf16(f32 low, f32 high) { u32 r; asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(high), "f"(low)); return r; }
HELPER u32 pair_f16(f32 low, f32 high) { u32 r; asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(high), "f"(low)); return r; }
HELPER u32 to_bf16(f32 x) { return pair_bf16(x, 0.0f); }
HELPER u32 to_f16(f32 x) { return pair_f16(x, 0.0f); }
HELPER f32 from_f16(u32 bits) { f32 r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"((u16)bits)); return r; }
HELPER f32 round_bf16(f32 x) { return from_f32(pair_bf16(0.0f, x)); }
#else
HELPER u32 to_bf16(f32 x) { const u32 bits = to_f32(x); return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16; }
HELPER u32 to_f16(f32 x) {
  const u32 sign = to_f32(x) >> 16 & 0x8000, size = to_f32(x) & 0x7fffffff;
  if (size >= 0x477ff000) return sign | (x != x ? 0x7e00 : 0x7c00);
  // Adding one half leaves a subnormal's rounded bits at the bottom.
  if (size < 0x38800000) return sign | (to_f32(from_f32(size) + 0.5f) - 0x3f000000);
  return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
}
HELPER f32 from_f16(u32 bits) {
  const u32 size = (bits & 0x7fff) << 13;
  return from_f32((bits & 0x8000) << 16 | (size >= 0x0f800000 ? size | 0x7f800000 : to_f32(from_f32(size) * from_f32(0x77800000))));
}
HELPER u32 pair_bf16(f32 low, f32 high) { return to_bf16(low) | to_bf16(high) << 16; }
HELPER u32 pair_f16(f32 low, f32 high) { return to_f16(low) | to_f16(high) << 16; }
HELPER f32 round_bf16(f32 x) { return from_bf16(to_bf16(x)); }
#endif
HELPER f32 round_f16(f32 x) { return from_f16(to_f16(x)); }
HELPER f32 negative_f32(f32 a) { return -a; }
HELPER f64 negative_f64(f64 a) { return -a; }
