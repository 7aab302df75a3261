/* The steps of an encoder layer that lie between its matrix products, for CPUs with AVX-512 BF16.
 *
 * oneDNN does the products. It has no attention over packed sequences, and torch's costs a call for
 * each sequence. Everything here reads and writes bf16 and computes in fp32. kernels.py loads this
 * with ctypes and checks the shapes.
 */
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16")))
#define INLINE AVX512 static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

enum { HEAD = 64, PAIRS = HEAD / 2, MAX_LENGTH = 512, MAX_WIDTH = 4096, QUERIES = 8 };
typedef uint16_t bf16;

int supported(void) { return __builtin_cpu_supports("avx512bf16") != 0; }

INLINE __m512i widen(const bf16 *from) { return _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)); }
INLINE __m512 load(const bf16 *from) { return _mm512_castsi512_ps(_mm512_slli_epi32(widen(from), 16)); }
INLINE void store(bf16 *to, __m512 x) { _mm256_storeu_si256((void *)to, (__m256i)_mm512_cvtneps_pbh(x)); }

INLINE __m512bh broadcast_pair(const bf16 *from) {
    int32_t pair;
    memcpy(&pair, from, sizeof pair);
    return (__m512bh)_mm512_set1_epi32(pair);
}

/* e^x for x <= 0, as 2^n times the Taylor series of 2^f with |f| <= 1/2. Relative error: 6e-5. */
INLINE __m512 exponential(__m512 x) {
    x = _mm512_max_ps(x, _mm512_set1_ps(-80.0f)) * 1.44269504f;
    __m512 n = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT), f = x - n;
    return _mm512_scalef_ps(1.0f + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * 0.00961813f))), n);
}

/* Turns one query's scores into unnormalised weights, and returns the factor that normalises them. */
INLINE float softmax(float *scores, bf16 *weights, int length) {
    int end = (length + 15) & ~15;
    __mmask16 beyond = (__mmask16)(0xffff << (length - end + 16));
    _mm512_mask_store_ps(scores + end - 16, beyond, _mm512_set1_ps(-INFINITY));
    __m512 top = _mm512_load_ps(scores), total = _mm512_setzero_ps();
    for (int k = 16; k < end; k += 16) top = _mm512_max_ps(top, _mm512_load_ps(scores + k));
    top = _mm512_set1_ps(_mm512_reduce_max_ps(top));
    for (int k = 0; k < end; k += 16) {
        __m512 weight = exponential(_mm512_load_ps(scores + k) - top);
        total += weight;
        store(weights + k, weight);
    }
    return 1.0f / _mm512_reduce_add_ps(total);
}

/* One head of one sequence. A row of `qkv` is a token's queries, keys and values, `width` each. */
AVX512 static void attend(const bf16 *qkv, bf16 *out, int length, int width) {
    /* The dot-product instruction multiplies pairs: of dimensions for keys, of tokens for values. */
    _Alignas(64) uint32_t keys[MAX_LENGTH / 16][PAIRS][16];
    __m512i values[MAX_LENGTH / 2][HEAD / 16];
    _Alignas(64) float scores[QUERIES][MAX_LENGTH];
    _Alignas(64) bf16 weights[QUERIES][MAX_LENGTH];
    const int64_t stride = 3 * width;
    const int padded = (length + 31) & ~31, token_pairs = (length + 1) / 2;

    memset(keys[padded / 16 - 2], 0, 2 * sizeof keys[0]);
    for (int t = 0; t < length; t++)
        for (int d = 0; d < PAIRS; d++) memcpy(&keys[t / 16][d][t % 16], qkv + t * stride + width + 2 * d, 4);
    for (int t = 0; t < length; t += 2)
        for (int b = 0; b < HEAD / 16; b++) {
            const bf16 *value = qkv + t * stride + 2 * width + 16 * b;
            __m512i next = t + 1 < length ? widen(value + stride) : _mm512_setzero_si512();
            values[t / 2][b] = widen(value) | _mm512_slli_epi32(next, 16);
        }

    for (int first = 0; first < length; first += QUERIES) {
        const bf16 *query[QUERIES];
        float scale[QUERIES];
        for (int q = 0; q < QUERIES; q++) query[q] = qkv + (first + q < length ? first + q : first) * stride;
        for (int k = 0; k < padded; k += 32) {
            __m512 sum[QUERIES][2] = {0};
            for (int d = 0; d < PAIRS; d++) UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                sum[q][b] = _mm512_dpbf16_ps(sum[q][b], broadcast_pair(query[q] + 2 * d),
                                             (__m512bh)_mm512_load_si512(keys[k / 16 + b][d]));
            UNROLL for (int q = 0; q < QUERIES; q++) UNROLL for (int b = 0; b < 2; b++)
                _mm512_store_ps(scores[q] + k + 16 * b, sum[q][b]);
        }
        for (int q = 0; q < QUERIES; q++) scale[q] = softmax(scores[q], weights[q], length);
        for (int half = 0; half < QUERIES && first + half < length; half += 4) {
            __m512 sum[4][HEAD / 16] = {0};
            for (int t = 0; t < token_pairs; t++) UNROLL for (int q = 0; q < 4; q++) UNROLL for (int b = 0; b < 4; b++)
                sum[q][b] = _mm512_dpbf16_ps(sum[q][b], broadcast_pair(weights[half + q] + 2 * t),
                                             (__m512bh)values[t][b]);
            UNROLL for (int q = 0; q < 4; q++) if (first + half + q < length) UNROLL for (int b = 0; b < 4; b++)
                store(out + (int64_t)(first + half + q) * width + 16 * b, sum[q][b] * scale[half + q]);
        }
    }
}

/* Sequence s is the rows from starts[s] up to starts[s + 1]. The queries are already scaled. */
void attention(const bf16 *qkv, bf16 *out, const int32_t *starts, int sequences, int width, int threads) {
    const int heads = width / HEAD;
#pragma omp parallel for schedule(dynamic, 2) num_threads(threads)
    for (int task = 0; task < sequences * heads; task++) {
        int s = task / heads, offset = task % heads * HEAD;
        int64_t row = starts[s];
        attend(qkv + row * 3 * width + offset, out + row * width + offset, starts[s + 1] - starts[s], width);
    }
}

/* x = LayerNorm(x + residual) */
AVX512 void add_norm(bf16 *x, const bf16 *residual, const float *gain, const float *bias, float epsilon,
                     int rows, int width, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t row = 0; row < rows; row++) {
        __m512 sum[MAX_WIDTH / 16], total = _mm512_setzero_ps(), squares = _mm512_setzero_ps();
        for (int i = 0; i < width; i += 16)
            total += sum[i / 16] = load(x + row * width + i) + load(residual + row * width + i);
        float mean = _mm512_reduce_add_ps(total) / width;
        for (int i = 0; i < width / 16; i++) {
            sum[i] -= mean;
            squares += sum[i] * sum[i];
        }
        float scale = 1.0f / sqrtf(_mm512_reduce_add_ps(squares) / width + epsilon);
        for (int i = 0; i < width; i += 16)
            store(x + row * width + i, sum[i / 16] * scale * _mm512_loadu_ps(gain + i) + _mm512_loadu_ps(bias + i));
    }
}

/* x = GELU(x) = max(x, 0) - |x| Phi(-|x|). The second term is one of 16 cubics, each for a third of a unit. */
AVX512 void gelu(bf16 *x, const float cubics[4][16], int64_t count, int threads) {
#pragma omp parallel num_threads(threads)
    {
        __m512 table[4];
        for (int power = 0; power < 4; power++) table[power] = _mm512_loadu_ps(cubics[power]);
#pragma omp for
        for (int64_t i = 0; i < count; i += 16) {
            __m512 value = load(x + i);
            __m512 thirds = _mm512_min_ps(_mm512_abs_ps(value) * 3.0f, _mm512_set1_ps(15.999f));
            __m512i piece = _mm512_cvttps_epi32(thirds);
            __m512 within = thirds - _mm512_cvtepi32_ps(piece), tail = _mm512_permutexvar_ps(piece, table[0]);
            UNROLL for (int power = 1; power < 4; power++)
                tail = tail * within + _mm512_permutexvar_ps(piece, table[power]);
            store(x + i, _mm512_max_ps(_mm512_setzero_ps(), value) - tail);
        }
    }
}

#else
int supported(void) { return 0; }
#endif
