/* steps.h on rows of fp32. */
typedef float element;

INLINE vector load(const float *from) { return floats(from); }
INLINE void store(float *to, vector x) { put(to, x); }

#include "steps.h"

enum { STRIP = 2 * LANES };

/* sum = left times right: QUERIES rows by `depth`, and `depth` by STRIP columns. */
INLINE void strip_product(vector sum[QUERIES][2], const float *left, int stride, const float *right, int depth) {
    UNROLL for (int q = 0; q < QUERIES; q++) sum[q][0] = sum[q][1] = all(0);
    _Pragma("GCC unroll 2") for (int d = 0; d < depth; d++) UNROLL for (int q = 0; q < QUERIES; q++)
        UNROLL for (int b = 0; b < 2; b++) sum[q][b] += left[q * stride + d] * floats(right + d * STRIP + b * LANES);
}

INLINE void attend(const float *qkv, float *out, int length, int width, int head) {
    /* Keys in strips of tokens, and values in strips of dimensions. */
    _Alignas(64) float keys[MAX_LENGTH * MAX_HEAD], values[MAX_HEAD / STRIP][MAX_LENGTH][STRIP];
    _Alignas(64) float queries[QUERIES][MAX_HEAD], scores[QUERIES][SCORES];
    const int64_t stride = 3 * width;

    memset(keys + (length - 1) / STRIP * STRIP * head, 0, STRIP * head * sizeof(float));
    for (int t = 0; t < length; t++) {
        const float *key = qkv + t * stride + width;
        float *column = keys + t / STRIP * STRIP * head + t % STRIP;
        UNROLL for (int d = 0; d < head; d++) column[d * STRIP] = key[d];
        UNROLL for (int d = 0; d < head; d += LANES) put(&values[d / STRIP][t][d % STRIP], floats(key + width + d));
    }

    for (int first = 0; first < length; first += QUERIES) {
        const int count = length - first < QUERIES ? length - first : QUERIES;
        float scale[QUERIES];
        vector sum[QUERIES][2];
        for (int q = 0; q < QUERIES; q++) UNROLL for (int d = 0; d < head; d += LANES)
            put(queries[q] + d, floats(qkv + (first + (q < count ? q : 0)) * stride + d));
        for (int k = 0; k < length; k += STRIP) {
            strip_product(sum, queries[0], MAX_HEAD, keys + k * head, head);
            UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                put(scores[q] + k + b * LANES, sum[q][b]);
        }
        for (int q = 0; q < count; q++) scale[q] = softmax(scores[q], scores[q], length);
        for (int d = 0; d < head; d += STRIP) {
            strip_product(sum, scores[0], SCORES, values[d / STRIP][0], length);
            UNROLL for (int q = 0; q < QUERIES; q++) if (q < count) UNROLL for (int b = 0; b < 2; b++)
                put(out + (int64_t)(first + q) * width + d + b * LANES, sum[q][b] * scale[q]);
        }
    }
}
