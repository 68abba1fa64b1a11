// Joins real numbers or integers, as Join of graph/indexing.hpp says.
//
// HOW       one of the names below
// INTEGERS  the output is of integers
#include "indexing/values.h"

enum { BY_SUM, BY_PRODUCT, BY_MAX, BY_MIN, BY_REPLACING };

#if INTEGERS
typedef long Number;
#define number_at_offset integer_at_offset
#define AS_RESULT(number, overflow) narrowed(number, overflow)
#define NEUTRAL (HOW == BY_MAX ? (long)INT_MIN : HOW == BY_MIN ? INT_MAX : HOW == BY_PRODUCT)

INLINE long joined(long a, long b) {
  if (HOW == BY_PRODUCT) return bounded_product(a, b);
  return HOW == BY_SUM ? a + b : HOW == BY_MAX ? max(a, b) : HOW == BY_MIN ? min(a, b) : b;
}
#else
typedef float Number;
#define number_at_offset real_at_offset
#define AS_RESULT(number, overflow) (number)
#define NEUTRAL (HOW == BY_MAX ? -INFINITY : HOW == BY_MIN ? INFINITY : HOW == BY_PRODUCT)

INLINE float joined(float a, float b) {
  if (HOW == BY_PRODUCT) return a * b;
  return HOW == BY_SUM ? a + b : HOW == BY_MAX ? maximum(a, b) : HOW == BY_MIN ? minimum(a, b) : b;
}
#endif
