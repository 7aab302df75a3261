/* The vector operations that the kernels are written in, for AVX-512. avx2.c has the same for AVX2.
 * The file that includes this first defines TARGET. */
#include <immintrin.h>

#define INLINE TARGET static inline __attribute__((always_inline))

typedef __m512 vector;
typedef __m512i integers;

/* QUERIES and TILE_ROWS are as many rows of sums as the registers hold. GELU_TERMS is as in __init__.py. */
enum { LANES = 16, QUERIES = 8, TILE_ROWS = 4, GELU_TERMS = 4 };

INLINE vector floats(const float *from) { return _mm512_loadu_ps(from); }
INLINE void put(float *to, vector x) { _mm512_storeu_ps(to, x); }
INLINE vector all(float x) { return _mm512_set1_ps(x); }
INLINE vector larger(vector a, vector b) { return _mm512_max_ps(a, b); }
INLINE vector smaller(vector a, vector b) { return _mm512_min_ps(a, b); }
INLINE vector magnitude(vector x) { return _mm512_abs_ps(x); }
INLINE float sum_of(vector x) { return _mm512_reduce_add_ps(x); }
INLINE float largest_of(vector x) { return _mm512_reduce_max_ps(x); }
INLINE float smallest_of(vector x) { return _mm512_reduce_min_ps(x); }
INLINE vector nearest(vector x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vector times_two_to_the(vector x, vector n) { return _mm512_scalef_ps(x, n); }
INLINE integers truncated(vector x) { return _mm512_cvttps_epi32(x); }
INLINE vector to_floats(integers x) { return _mm512_cvtepi32_ps(x); }
INLINE vector look_up(vector table, integers index) { return _mm512_permutexvar_ps(index, table); }

/* Two vectors of values from 0 to 255, rounded. */
INLINE void put_bytes(uint8_t *to, vector a, vector b) {
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(a)));
    _mm_storeu_si128((void *)(to + LANES), _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(b)));
}

INLINE integers four_bytes(const uint8_t *from) {
    float four;
    __builtin_memcpy(&four, from, sizeof four);
    return (integers)all(four);
}
INLINE integers byte_products(integers x, const int8_t *w) { return _mm512_maddubs_epi16(x, _mm512_loadu_si512(w)); }
INLINE integers add_shorts(integers a, integers b) { return _mm512_add_epi16(a, b); }
INLINE integers add_widened(integers sum, integers shorts) {
    return _mm512_add_epi32(sum, _mm512_madd_epi16(shorts, _mm512_set1_epi16(1)));
}
