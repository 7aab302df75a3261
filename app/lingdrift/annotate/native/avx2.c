/* The kernels on rows of fp32, for CPUs with AVX2. The vector operations are those of avx512.h. */

/* Raised with every change to a kernel's arguments, here and in __init__.py, so that an older build is not called. */
int interface_version(void) { return 2; }

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx2,fma")))
#define INLINE TARGET static inline __attribute__((always_inline))
#define NAMED(step) step##_avx2

int supports_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

typedef __m256 vector;
typedef __m256i integers;

enum { LANES = 8, QUERIES = 6, TILE_ROWS = 2, GELU_TERMS = 5 };

INLINE vector floats(const float *from) { return _mm256_loadu_ps(from); }
INLINE void put(float *to, vector x) { _mm256_storeu_ps(to, x); }
INLINE vector all(float x) { return _mm256_set1_ps(x); }
INLINE vector larger(vector a, vector b) { return _mm256_max_ps(a, b); }
INLINE vector smaller(vector a, vector b) { return _mm256_min_ps(a, b); }
INLINE vector magnitude(vector x) { return _mm256_andnot_ps(all(-0.0f), x); }
INLINE vector added(vector a, vector b) { return a + b; }

#define ACROSS_LANES(name, combine)                       \
    INLINE float name(vector x) {                         \
        x = combine(x, _mm256_permute2f128_ps(x, x, 1));  \
        x = combine(x, _mm256_permute_ps(x, 0x4e));       \
        return combine(x, _mm256_permute_ps(x, 0xb1))[0]; \
    }
ACROSS_LANES(sum_of, added)
ACROSS_LANES(largest_of, larger)
ACROSS_LANES(smallest_of, smaller)

INLINE vector nearest(vector x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
/* For a result that is a normal number. */
INLINE vector times_two_to_the(vector x, vector n) {
    return (vector)_mm256_add_epi32((integers)x, _mm256_slli_epi32(_mm256_cvtps_epi32(n), 23));
}
INLINE integers truncated(vector x) { return _mm256_cvttps_epi32(x); }
INLINE vector to_floats(integers x) { return _mm256_cvtepi32_ps(x); }
INLINE vector look_up(vector table, integers index) { return _mm256_permutevar8x32_ps(table, index); }

INLINE void put_bytes(uint8_t *to, vector a, vector b) {
    const integers shorts = _mm256_packs_epi32(_mm256_cvtps_epi32(a), _mm256_cvtps_epi32(b));
    const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    _mm_storeu_si128((void *)to, _mm_shuffle_epi32(bytes, 0xd8)); /* packing interleaves the halves of a and b */
}

INLINE integers four_bytes(const uint8_t *from) { return (integers)_mm256_broadcast_ss((const float *)from); }
INLINE integers byte_products(integers x, const int8_t *w) {
    return _mm256_maddubs_epi16(x, _mm256_loadu_si256((const void *)w));
}
INLINE integers add_shorts(integers a, integers b) { return _mm256_add_epi16(a, b); }
INLINE integers add_widened(integers sum, integers shorts) {
    return _mm256_add_epi32(sum, _mm256_madd_epi16(shorts, _mm256_set1_epi16(1)));
}

#include "fp32.h"
#include "int8.h"

#else
int supports_avx2(void) { return 0; }
#endif
