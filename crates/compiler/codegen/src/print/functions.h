// The common functions of a float32, without calls or branches, so that loops with them vectorize. Their polynomials
// are minimax fits, and their errors under two units in the last place.
#ifdef FP_FAST_FMAF
#define STEP(p, x, c) fmaf(p, x, c)
#else
#define STEP(p, x, c) ((p) * (x) + (c))
#endif

// exp(x) is 2^power * (1 + rest).
typedef struct { i32 power; f32 rest; } Reduced;
HELPER Reduced reduced(f32 x) {
  // Adding 1.5 * 2^23 leaves the nearest whole number in the lowest bits.
  const f32 raised = STEP(x, 1.44269504f, 12582912.0f), n = raised - 12582912.0f;
  const f32 r = STEP(n, 2.12194440e-4f, STEP(n, -0.693359375f, x));
  const f32 p = STEP(STEP(STEP(STEP(0.00139505218f, r, 0.00836890843f), r, 0.041666206f), r, 0.166665182f), r, 0.5f);
  return (Reduced){(i32)(to_f32(raised) - 0x4b400000), STEP(p, r * r, r)};
}
HELPER f32 two_to(i32 power) { return from_f32((u32)(power + 127) << 23); }

HELPER f32 exp_f32(f32 x) {
  const Reduced it = reduced(pick_f32(x < -104.0f, -104.0f, pick_f32(x > 89.0f, 89.0f, x)));
  // In two factors, so that subnormal and infinite results come out right.
  return (it.rest + 1.0f) * two_to(it.power >> 1) * two_to(it.power - (it.power >> 1));
}

HELPER f32 expm1_f32(f32 x) {
  const Reduced it = reduced(pick_f32(x < -20.0f, -20.0f, pick_f32(x > 89.0f, 89.0f, x)));
  const f32 half = two_to(it.power - 1);
  return pick_f32(it.power == 0, copysignf(it.rest, x), STEP(it.rest, half, half - 0.5f) * 2.0f);
}

HELPER f32 log_f32(f32 x) {
  const bool is_subnormal = x < 1.17549435e-38f;
  // Split so that the mantissa lies between the roots of a half and of two.
  const u32 bits = to_f32(is_subnormal ? x * 16777216.0f : x) - 0x3f3504f3;
  const f32 n = (f32)((i32)bits >> 23) - (is_subnormal ? 24.0f : 0.0f), m = from_f32((bits & 0x7fffff) + 0x3f3504f3) - 1.0f;
  f32 p = STEP(STEP(STEP(-0.0785731077f, m, 0.128809616f), m, -0.131292373f), m, 0.141813099f);
  p = STEP(STEP(STEP(STEP(STEP(p, m, -0.166245207f), m, 0.200022802f), m, -0.250008106f), m, 0.333333164f), m, -0.5f);
  const f32 usual = STEP(n, 0.693359375f, STEP(p, m * m, n * -2.12194440e-4f) + m);
  const f32 other = x == 0.0f ? -INFINITY : x < 0.0f ? NAN : x;
  return (x > 0.0f) & (x < INFINITY) ? usual : other;
}

HELPER f32 log1p_f32(f32 x) {
  const f32 sum = 1.0f + x, lost = pick_f32((sum > 0.0f) & (sum < 1e9f), (x - (sum - 1.0f)) / sum, 0.0f);
  return pick_f32(sum == 1.0f, x, log_f32(sum) + lost);
}

HELPER f32 tanh_f32(f32 x) {
  const f32 size = fabsf(x), s = x * x;
  const f32 p = STEP(STEP(STEP(STEP(-0.00571703678f, s, 0.0206505787f), s, -0.0537434965f), s, 0.133314908f), s, -0.333332837f);
  return copysignf(size < 0.625f ? STEP(p * s, size, size) : 1.0f - 2.0f / (exp_f32(2.0f * size) + 1.0f), x);
}

HELPER f32 erf_f32(f32 x) {
  const f32 size = fabsf(x), s = x * x, t = pick_f32(size > 4.0f, 4.0f, size);
  f32 p = STEP(STEP(-0.000597689359f, s, 0.00499098003f), s, -0.0267655663f);
  p = STEP(STEP(STEP(p, s, 0.112818025f), s, -0.376124948f), s, 0.128379151f);
  f32 q = STEP(STEP(STEP(-1.62813485e-05f, t, 0.000371466478f), t, -0.00383204082f), t, 0.0241448358f);
  q = STEP(STEP(STEP(q, t, -0.106659934f), t, -0.634908259f), t, -1.12870526f);
  return copysignf(size < 0.925f ? STEP(p, size, size) : 1.0f - exp_f32(q * t), x);
}

#define expf exp_f32
#define expm1f expm1_f32
#define log1pf log1p_f32
#define logf log_f32
#define tanhf tanh_f32
#define erff erf_f32
