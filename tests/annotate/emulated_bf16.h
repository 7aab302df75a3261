/* The two bf16 instructions in plain AVX-512, so that bf16.c can be tested on a CPU that lacks them. */
#include <immintrin.h>

#define EMULATED __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq"))) static inline

EMULATED __m512 dot_pairs(__m512 sum, __m512i a, __m512i b) {
    const __m512i high = _mm512_set1_epi32(0xffff0000);
    return sum + (__m512)(a & high) * (__m512)(b & high) +
           (__m512)_mm512_slli_epi32(a, 16) * (__m512)_mm512_slli_epi32(b, 16);
}

EMULATED __m256i rounded_to_even(__m512 x) {
    const __m512i odd = _mm512_srli_epi32((__m512i)x, 16) & _mm512_set1_epi32(1);
    const __m512i raised = _mm512_add_epi32((__m512i)x, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7fff)));
    return _mm512_cvtepi32_epi16(_mm512_srli_epi32(raised, 16));
}

#define _mm512_dpbf16_ps(sum, a, b) dot_pairs(sum, (__m512i)(a), (__m512i)(b))
#define _mm512_cvtneps_pbh(x) rounded_to_even(x)
