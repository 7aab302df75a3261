/* The steps of an encoder layer that lie between its matrix products.
 *
 * oneDNN has no attention over packed sequences, and torch's costs a call for each sequence. Everything here
 * computes in fp32. kernels.py calls it through ctypes and checks the shapes.
 *
 * This is compiled once for each instruction set and number format. The file that includes it first defines the
 * vector operations (see avx512.h), NAMED, `element`, `load` and `store`, and afterwards `attend`.
 */
#include <math.h>
#include <string.h>

#define UNROLL _Pragma("GCC unroll 8")

/* A row of scores has room for one more vector, which softmax writes past its end. */
enum { MAX_HEAD = 64, MAX_LENGTH = 512, MAX_WIDTH = 4096, SCORES = MAX_LENGTH + 16 };

/* One head of one sequence. A row of `qkv` is a token's queries, keys and values, `width` each. */
INLINE void attend(const element *qkv, element *out, int length, int width, int head);

/* e^x for x <= 0, as 2^n times the Taylor series of 2^f with |f| <= 1/2. Relative error: 6e-5. */
INLINE vector exponential(vector x) {
    x = larger(x, all(-60.0f)) * 1.44269504f;
    vector n = nearest(x), f = x - n;
    return times_two_to_the(1.0f + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * 0.00961813f))), n);
}

/* Turns one query's scores into unnormalised weights, and returns the factor that normalises them. */
INLINE float softmax(float *scores, element *weights, int length) {
    put(scores + length, all(-INFINITY));
    vector top = floats(scores), total = all(0);
    for (int k = LANES; k < length; k += LANES) top = larger(top, floats(scores + k));
    top = all(largest_of(top));
    for (int k = 0; k < length; k += LANES) {
        vector weight = exponential(floats(scores + k) - top);
        total += weight;
        store(weights + k, weight);
    }
    return 1.0f / sum_of(total);
}

/* GELU(x) = max(x, 0) - |x| Phi(-|x|). Up to |x| = 16/3, the second term is one of LANES polynomials. */
INLINE vector activated(vector value, const vector table[GELU_TERMS]) {
    vector pieces = smaller(magnitude(value) * (LANES * 3 / 16.0f), all(LANES - 0.001f));
    integers piece = truncated(pieces);
    vector within = pieces - to_floats(piece), tail = look_up(table[0], piece);
    UNROLL for (int power = 1; power < GELU_TERMS; power++) tail = tail * within + look_up(table[power], piece);
    return larger(all(0), value) - tail;
}

INLINE void load_table(vector table[GELU_TERMS], const float *polynomials) {
    UNROLL for (int power = 0; power < GELU_TERMS; power++) table[power] = floats(polynomials + power * LANES);
}

/* Sequence s is the rows from starts[s] up to starts[s + 1]. The queries are already scaled. `head` is 32 or 64. */
TARGET void NAMED(attention)(const element *qkv, element *out, const int32_t *starts, int sequences, int width,
                             int head, int threads) {
    const int heads = width / head;
#pragma omp parallel for schedule(dynamic, 2) num_threads(threads)
    for (int task = 0; task < sequences * heads; task++) {
        const int s = task / heads, offset = task % heads * head, length = starts[s + 1] - starts[s];
        const int64_t row = starts[s];
        if (head == 32) attend(qkv + row * 3 * width + offset, out + row * width + offset, length, width, 32);
        else attend(qkv + row * 3 * width + offset, out + row * width + offset, length, width, 64);
    }
}

/* x = LayerNorm(x + residual) */
TARGET void NAMED(add_norm)(element *x, const element *residual, const float *gain, const float *bias, float epsilon,
                            int rows, int width, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t row = 0; row < rows; row++) {
        vector sum[MAX_WIDTH / LANES], total = all(0), squares = all(0);
        for (int i = 0; i < width; i += LANES)
            total += sum[i / LANES] = load(x + row * width + i) + load(residual + row * width + i);
        float mean = sum_of(total) / width;
        for (int i = 0; i < width / LANES; i++) {
            sum[i] -= mean;
            squares += sum[i] * sum[i];
        }
        float scale = 1.0f / sqrtf(sum_of(squares) / width + epsilon);
        for (int i = 0; i < width; i += LANES)
            store(x + row * width + i, sum[i / LANES] * scale * floats(gain + i) + floats(bias + i));
    }
}

/* x = GELU(x) */
TARGET void NAMED(gelu)(element *x, const float *polynomials, int64_t count, int threads) {
#pragma omp parallel num_threads(threads)
    {
        vector table[GELU_TERMS];
        load_table(table, polynomials);
#pragma omp for
        for (int64_t i = 0; i < count; i += LANES) store(x + i, activated(load(x + i), table));
    }
}
