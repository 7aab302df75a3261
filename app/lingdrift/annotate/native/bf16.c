/* steps.h on rows of bf16, with the CPU's bf16 dot product for attention. */
#if defined(__x86_64__) && defined(__GNUC__)
#include <stdint.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16")))
#define NAMED(step) step##_bf16

#include "avx512.h"

typedef uint16_t element;

int supports_bf16(void) { return __builtin_cpu_supports("avx512bf16") != 0; }

INLINE __m512i widen(const element *from) { return _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)); }
INLINE __m512 load(const element *from) { return _mm512_castsi512_ps(_mm512_slli_epi32(widen(from), 16)); }
INLINE void store(element *to, __m512 x) { _mm256_storeu_si256((void *)to, (__m256i)_mm512_cvtneps_pbh(x)); }

#include "steps.h"

INLINE __m512bh broadcast_pair(const element *from) {
    int32_t pair;
    memcpy(&pair, from, sizeof pair);
    return (__m512bh)_mm512_set1_epi32(pair);
}

INLINE void attend(const element *qkv, element *out, int length, int width, int head) {
    /* The dot-product instruction multiplies pairs: of dimensions for keys, of tokens for values. */
    _Alignas(64) uint32_t keys[MAX_LENGTH / 16][MAX_HEAD / 2][16];
    __m512i values[MAX_LENGTH / 2][MAX_HEAD / 16];
    _Alignas(64) float scores[QUERIES][SCORES];
    _Alignas(64) element weights[QUERIES][MAX_LENGTH];
    const int64_t stride = 3 * width;
    const int padded = (length + 31) & ~31, token_pairs = (length + 1) / 2, pairs = head / 2, blocks = head / 16;

    memset(keys[padded / 16 - 2], 0, 2 * sizeof keys[0]);
    for (int t = 0; t < length; t++)
        for (int d = 0; d < pairs; d++) memcpy(&keys[t / 16][d][t % 16], qkv + t * stride + width + 2 * d, 4);
    for (int t = 0; t < length; t += 2)
        for (int b = 0; b < blocks; b++) {
            const element *value = qkv + t * stride + 2 * width + 16 * b;
            __m512i next = t + 1 < length ? widen(value + stride) : _mm512_setzero_si512();
            values[t / 2][b] = widen(value) | _mm512_slli_epi32(next, 16);
        }

    for (int first = 0; first < length; first += QUERIES) {
        const element *query[QUERIES];
        float scale[QUERIES];
        for (int q = 0; q < QUERIES; q++) query[q] = qkv + (first + q < length ? first + q : first) * stride;
        for (int k = 0; k < padded; k += 32) {
            __m512 sum[QUERIES][2] = {0};
            for (int d = 0; d < pairs; d++) UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                sum[q][b] = _mm512_dpbf16_ps(sum[q][b], broadcast_pair(query[q] + 2 * d),
                                             (__m512bh)_mm512_load_si512(keys[k / 16 + b][d]));
            UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                _mm512_store_ps(scores[q] + k + 16 * b, sum[q][b]);
        }
        for (int q = 0; q < QUERIES; q++) scale[q] = softmax(scores[q], weights[q], length);
        for (int half = 0; half < QUERIES && first + half < length; half += 4) {
            __m512 sum[4][MAX_HEAD / 16] = {0};
            for (int t = 0; t < token_pairs; t++) UNROLL for (int q = 0; q < 4; q++)
                UNROLL for (int b = 0; b < blocks; b++)
                    sum[q][b] = _mm512_dpbf16_ps(sum[q][b], broadcast_pair(weights[half + q] + 2 * t),
                                                 (__m512bh)values[t][b]);
            UNROLL for (int q = 0; q < 4; q++) if (first + half + q < length) UNROLL for (int b = 0; b < blocks; b++)
                store(out + (int64_t)(first + half + q) * width + 16 * b, sum[q][b] * scale[half + q]);
        }
    }
}

#else
int supports_bf16(void) { return 0; }
#endif
