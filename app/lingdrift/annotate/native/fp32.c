/* steps.h on rows of fp32, and the steps that take such rows to int8 products and back (see int8.py). */
#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#include <stdint.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq")))
#define INLINE AVX512 static inline __attribute__((always_inline))
#define NAMED(step) step##_fp32

typedef float element;

int supports_fp32(void) { return __builtin_cpu_supports("avx512bw") != 0; }

INLINE __m512 load(const float *from) { return _mm512_loadu_ps(from); }
INLINE void store(float *to, __m512 x) { _mm512_storeu_ps(to, x); }

#include "steps.h"

AVX512 static void attend(const float *qkv, float *out, int length, int width) {
    _Alignas(64) float keys[MAX_LENGTH / 16][HEAD][16], values[MAX_LENGTH][HEAD];
    _Alignas(64) float queries[QUERIES][HEAD], scores[QUERIES][MAX_LENGTH];
    const int64_t stride = 3 * width;
    const int padded = (length + 31) & ~31;

    memset(keys[padded / 16 - 2], 0, 2 * sizeof keys[0]);
    for (int t = 0; t < length; t++) {
        for (int d = 0; d < HEAD; d++) keys[t / 16][d][t % 16] = qkv[t * stride + width + d];
        memcpy(values[t], qkv + t * stride + 2 * width, sizeof values[t]);
    }

    for (int first = 0; first < length; first += QUERIES) {
        float scale[QUERIES];
        for (int q = 0; q < QUERIES; q++)
            memcpy(queries[q], qkv + (first + q < length ? first + q : first) * stride, sizeof queries[q]);
        for (int k = 0; k < padded; k += 32) {
            __m512 sum[QUERIES][2] = {0};
            for (int d = 0; d < HEAD; d++) UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                sum[q][b] += queries[q][d] * load(keys[k / 16 + b][d]);
            UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                store(scores[q] + k + 16 * b, sum[q][b]);
        }
        for (int q = 0; q < QUERIES; q++) scale[q] = softmax(scores[q], scores[q], length);
        for (int half = 0; half < QUERIES && first + half < length; half += 4) {
            __m512 sum[4][HEAD / 16] = {0};
            for (int t = 0; t < length; t++) UNROLL for (int q = 0; q < 4; q++) UNROLL for (int b = 0; b < 4; b++)
                sum[q][b] += scores[half + q][t] * load(values[t] + 16 * b);
            UNROLL for (int q = 0; q < 4; q++) if (first + half + q < length) UNROLL for (int b = 0; b < 4; b++)
                store(out + (int64_t)(first + half + q) * width + 16 * b, sum[q][b] * scale[half + q]);
        }
    }
}

/* A row's byte b stands for low + step * b. */
typedef struct { float low, step; } range;

/* `smoothing` is a factor for each channel, then an offset for each. */
INLINE __m512 smoothed(__m512 x, const float *smoothing, int i, int width) {
    return x * load(smoothing + i) + load(smoothing + width + i);
}

/* `restoring` is the sum of each output's weights, then each output's bias. */
INLINE __m512 restored(__m512 product, range of_input, const float *restoring, int i, int width) {
    return product * of_input.step + (load(restoring + i) * of_input.low + load(restoring + width + i));
}

INLINE range to_bytes(const __m512 *row, __m512 least, __m512 most, uint8_t *bytes, int width) {
    const float low = _mm512_reduce_min_ps(least), step = fmaxf((_mm512_reduce_max_ps(most) - low) / 255, 1e-20f);
    const float inverse = 1 / step;
    for (int i = 0; i < width; i += 16)
        _mm_storeu_si128((void *)(bytes + i), _mm512_cvtepi32_epi8(_mm512_cvtps_epi32((row[i / 16] - low) * inverse)));
    return (range){low, step};
}

/* A product's input. */
AVX512 void quantise(const float *x, const float *smoothing, uint8_t *bytes, range *ranges, int rows, int width,
                     int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++) {
        __m512 row[MAX_WIDTH / 16], least = _mm512_set1_ps(INFINITY), most = -least;
        for (int i = 0; i < width; i += 16) {
            __m512 value = row[i / 16] = smoothed(load(x + r * width + i), smoothing, i, width);
            least = _mm512_min_ps(least, value), most = _mm512_max_ps(most, value);
        }
        ranges[r] = to_bytes(row, least, most, bytes + r * width, width);
    }
}

/* A product's output, in place. */
AVX512 void restore(float *products, const float *restoring, const range *ranges, int rows, int width, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++) {
        float *row = products + r * width;
        const range own = ranges[r];
        for (int i = 0; i < width; i += 16) store(row + i, restored(load(row + i), own, restoring, i, width));
    }
}

/* restore, GELU and quantise in one pass over the layer's widest rows. `ranges` is replaced. */
AVX512 void requantise(const float *products, const float *restoring, const float cubics[4][16],
                       const float *smoothing, uint8_t *bytes, range *ranges, int rows, int width, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++) {
        __m512 row[MAX_WIDTH / 16], table[4], least = _mm512_set1_ps(INFINITY), most = -least;
        const range own = ranges[r];
        for (int power = 0; power < 4; power++) table[power] = load(cubics[power]);
        for (int i = 0; i < width; i += 16) {
            __m512 value = activated(restored(load(products + r * width + i), own, restoring, i, width), table);
            row[i / 16] = value = smoothed(value, smoothing, i, width);
            least = _mm512_min_ps(least, value), most = _mm512_max_ps(most, value);
        }
        ranges[r] = to_bytes(row, least, most, bytes + r * width, width);
    }
}

#else
int supports_fp32(void) { return 0; }
#endif
