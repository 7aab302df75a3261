/* The steps of an encoder layer that lie between its matrix products, for CPUs with AVX-512.
 *
 * oneDNN does the products. It has no attention over packed sequences, and torch's costs a call for
 * each sequence. Everything here computes in fp32. kernels.py loads it with ctypes and checks the shapes.
 *
 * This is compiled once for each number format. The file that includes it first defines `element`, `load`
 * and `store`, the macros AVX512, INLINE and NAMED, and afterwards `attend`.
 */
#include <math.h>
#include <string.h>

#define UNROLL _Pragma("GCC unroll 8")

enum { HEAD = 64, MAX_LENGTH = 512, MAX_WIDTH = 4096, QUERIES = 8 };

/* One head of one sequence. A row of `qkv` is a token's queries, keys and values, `width` each. */
AVX512 static void attend(const element *qkv, element *out, int length, int width);

/* e^x for x <= 0, as 2^n times the Taylor series of 2^f with |f| <= 1/2. Relative error: 6e-5. */
INLINE __m512 exponential(__m512 x) {
    x = _mm512_max_ps(x, _mm512_set1_ps(-80.0f)) * 1.44269504f;
    __m512 n = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT), f = x - n;
    return _mm512_scalef_ps(1.0f + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * 0.00961813f))), n);
}

/* Turns one query's scores into unnormalised weights, and returns the factor that normalises them. */
INLINE float softmax(float *scores, element *weights, int length) {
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

/* GELU(x) = max(x, 0) - |x| Phi(-|x|). The second term is one of 16 cubics, each for a third of a unit. */
INLINE __m512 activated(__m512 value, const __m512 table[4]) {
    __m512 thirds = _mm512_min_ps(_mm512_abs_ps(value) * 3.0f, _mm512_set1_ps(15.999f));
    __m512i piece = _mm512_cvttps_epi32(thirds);
    __m512 within = thirds - _mm512_cvtepi32_ps(piece), tail = _mm512_permutexvar_ps(piece, table[0]);
    UNROLL for (int power = 1; power < 4; power++) tail = tail * within + _mm512_permutexvar_ps(piece, table[power]);
    return _mm512_max_ps(_mm512_setzero_ps(), value) - tail;
}

/* Sequence s is the rows from starts[s] up to starts[s + 1]. The queries are already scaled. */
void NAMED(attention)(const element *qkv, element *out, const int32_t *starts, int sequences, int width, int threads) {
    const int heads = width / HEAD;
#pragma omp parallel for schedule(dynamic, 2) num_threads(threads)
    for (int task = 0; task < sequences * heads; task++) {
        int s = task / heads, offset = task % heads * HEAD;
        int64_t row = starts[s];
        attend(qkv + row * 3 * width + offset, out + row * width + offset, starts[s + 1] - starts[s], width);
    }
}

/* x = LayerNorm(x + residual) */
AVX512 void NAMED(add_norm)(element *x, const element *residual, const float *gain, const float *bias, float epsilon,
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

/* x = GELU(x) */
AVX512 void NAMED(gelu)(element *x, const float cubics[4][16], int64_t count, int threads) {
#pragma omp parallel num_threads(threads)
    {
        __m512 table[4];
        for (int power = 0; power < 4; power++) table[power] = _mm512_loadu_ps(cubics[power]);
#pragma omp for
        for (int64_t i = 0; i < count; i += 16) store(x + i, activated(load(x + i), table));
    }
}
