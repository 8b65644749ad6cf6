
// A type with M bits of fraction and a LARGEST finite code. It rounds to the nearest, and does not saturate.
#define FLOAT8(T, M, BIAS, LARGEST, BEYOND, HAS_MINUS_ZERO) \
  HELPER u32 to_##T(f32 x) { \
    const u32 sign = to_f32(x) >> 24 & 0x80, size = to_f32(x) & 0x7fffffff, magic = (151 - M - BIAS) << 23; \
    const u32 code = size < (128 - BIAS) << 23 ? to_f32(from_f32(size) + from_f32(magic)) - magic \
      : (size - ((127 - BIAS) << 23) + (1 << (22 - M)) - 1 + (size >> (23 - M) & 1)) >> (23 - M); \
    if (!HAS_MINUS_ZERO) return code > LARGEST ? 0x80 : code ? sign | code : 0; \
    return sign | (x != x ? 0x7f : code > LARGEST ? BEYOND : code); \
  } \
  HELPER f32 from_##T(u32 bits) { \
    const u32 sign = (bits & 0x80) << 24, code = bits & 0x7f; \
    if (code > LARGEST) return from_f32(sign | (code == 0x7c ? 0x7f800000 : 0x7fc00000)); \
    if (!HAS_MINUS_ZERO && sign && !code) return from_f32(0x7fc00000); \
    return from_f32(sign | to_f32(from_f32(code << (23 - M)) * from_f32((254 - BIAS) << 23))); \
  } \
  HELPER f32 round_##T(f32 x) { return from_##T(to_##T(x)); }
FLOAT8(f8e4m3fn, 3, 7, 0x7e, 0x7f, 1)
FLOAT8(f8e5m2, 2, 15, 0x7b, 0x7c, 1)
FLOAT8(f8e4m3fnuz, 3, 8, 0x7f, 0x80, 0)
FLOAT8(f8e5m2fnuz, 2, 16, 0x7f, 0x80, 0)

// A power of two, without a sign or a zero. Halfway between two, it takes the greater, except below the least normal float.
HELPER u32 to_f8e8m0fnu(f32 x) {
  const u32 size = to_f32(x) & 0x7fffffff;
  return size >= 0x7f800000 ? 0xff : size == 0x400000 ? 0 : (size + 0x400000) >> 23;
}
HELPER f32 from_f8e8m0fnu(u32 bits) {
  const u32 code = bits & 0xff;
  return from_f32(code == 0xff ? 0x7fc00000 : code ? code << 23 : 0x400000);
}
HELPER f32 round_f8e8m0fnu(f32 x) { return from_f8e8m0fnu(to_f8e8m0fnu(x)); }
