
// From the exact remainder, since the rounded quotient can be a whole number too high.
#define FLOORED_QUOTIENT(T, f) \
  HELPER T floored_quotient_##T(T a, T b) { \
    if (b == 0) return a / b; \
    const T rest = fmod##f(a, b), whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0)); \
    return whole == 0 ? copysign##f((T)0, a / b) : floor##f(whole) + (whole - floor##f(whole) > 0.5f); \
  }
FLOORED_QUOTIENT(f32, f)
FLOORED_QUOTIENT(f64, )
