/* For loops over whole tables that must keep up with memory. */
#ifndef FAROUT_BASE_VECTORS_H
#define FAROUT_BASE_VECTORS_H

#include <stdint.h>

/* Compiles a static function a second time for AVX2, which the loader chooses where it can. The
 * operations are the same, and so are the bits. What the function calls should be INLINED. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_FOR_AVX2
#endif

#define INLINED static inline __attribute__((always_inline))

/* These need no more alignment than their elements, so an array can be read as them anywhere. A
 * comparison gives a mask, which is -1 where it holds. */
enum { VECTOR_LANES = 4 };
typedef double double_vector __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t mask_vector __attribute__((vector_size(32), aligned(8), may_alias));

#define VECTOR_AT(doubles) (*(const double_vector *)(doubles))

#endif
