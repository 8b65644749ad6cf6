
// Dividing by zero gives zero, and the least integer over -1 wraps around.
#define INTEGER_HELPERS(T, U) \
  HELPER T maximum_##T(T a, T b) { return a > b ? a : b; } \
  HELPER T minimum_##T(T a, T b) { return a < b ? a : b; } \
  HELPER T negative_##T(T a) { return (T)(0 - (U)a); } \
  HELPER T magnitude_##T(T a) { return a < 0 ? negative_##T(a) : a; } \
  HELPER T quotient_##T(T a, T b) { return b == 0 ? 0 : b < 0 && b == -1 ? negative_##T(a) : a / b; } \
  HELPER T remainder_##T(T a, T b) { return b == 0 || (b < 0 && b == -1) ? 0 : a % b; } \
  HELPER T floored_quotient_##T(T a, T b) { return quotient_##T(a, b) - (remainder_##T(a, b) != 0 && (a < 0) != (b < 0)); } \
  HELPER T shift_left_##T(T a, T b) { return (U)b < 8 * sizeof(T) ? (T)((U)a << b) : 0; } \
  HELPER T shift_right_##T(T a, T b) { return (U)b < 8 * sizeof(T) ? a >> b : (T)-(a < 0); } \
  HELPER T power_##T(T a, T b) { \
    if (b < 0) return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0; \
    U result = 1; \
    for (U square = a; b != 0; b >>= 1, square *= square) result *= b & 1 ? square : 1; \
    return (T)result; \
  }
INTEGER_HELPERS(i32, u32)
INTEGER_HELPERS(i64, u64)
INTEGER_HELPERS(u64, u64)
