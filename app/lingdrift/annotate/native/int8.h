/* Rows of fp32 to bytes and back, and their product with int8 weights on a CPU without VNNI. See int8.py.
 *
 * A row is quantised in chunks of channels, each with a range of its own. Bytes are stored as
 * [chunk][row][channel], and ranges as [chunk][row].
 */

/* A byte b stands for low + step * b. */
typedef struct { float low, step; } range;

/* `smoothing` is a factor for each of the `width` channels, then an offset for each. */
INLINE vector smoothed(vector x, const float *smoothing, int width) {
    return x * floats(smoothing) + floats(smoothing + width);
}

/* One chunk of one row, through GELU if there is a `table`. */
INLINE range to_bytes(const float *x, const vector *table, const float *smoothing, int width, uint8_t *bytes,
                      int chunk) {
    vector row[MAX_WIDTH / LANES], least = all(INFINITY), most = -least;
    for (int i = 0; i < chunk; i += 2 * LANES) {
        vector a = floats(x + i), b = floats(x + i + LANES);
        if (table) a = activated(a, table), b = activated(b, table);
        row[i / LANES] = a = smoothed(a, smoothing + i, width);
        row[i / LANES + 1] = b = smoothed(b, smoothing + i + LANES, width);
        least = smaller(least, smaller(a, b)), most = larger(most, larger(a, b));
    }
    const float low = smallest_of(least), spread = (largest_of(most) - low) / 255;
    const float step = spread > 1e-20f ? spread : 1e-20f, inverse = 1 / step;
    for (int i = 0; i < chunk; i += 2 * LANES)
        put_bytes(bytes + i, (row[i / LANES] - low) * inverse, (row[i / LANES + 1] - low) * inverse);
    return (range){low, step};
}

TARGET void NAMED(quantise)(const float *x, const float *smoothing, uint8_t *bytes, range *ranges, int rows, int width,
                            int chunk, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++)
        for (int64_t i = 0, at = r; i < width; i += chunk, at += rows)
            ranges[at] = to_bytes(x + r * width + i, NULL, smoothing + i, width, bytes + at * chunk, chunk);
}

/* ---- Around oneDNN's product, for CPUs with VNNI. There a row is one chunk. ---- */

/* `restoring` is the sum of each output's weights, then each output's bias. */
INLINE void restore_row(const float *products, range of_input, const float *restoring, float *out, int width) {
    for (int i = 0; i < width; i += LANES)
        put(out + i, floats(products + i) * of_input.step +
                         (floats(restoring + i) * of_input.low + floats(restoring + width + i)));
}

/* A product's output, in place. */
TARGET void NAMED(restore)(float *products, const float *restoring, const range *ranges, int rows, int width,
                           int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++)
        restore_row(products + r * width, ranges[r], restoring, products + r * width, width);
}

/* restore, GELU and quantise, while the row is in the first cache. `ranges` is replaced. */
TARGET void NAMED(requantise)(const float *products, const float *restoring, const float *polynomials,
                              const float *smoothing, uint8_t *bytes, range *ranges, int rows, int width, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++) {
        _Alignas(64) float row[MAX_WIDTH];
        vector table[GELU_TERMS];
        load_table(table, polynomials);
        restore_row(products + r * width, ranges[r], restoring, row, width);
        ranges[r] = to_bytes(row, table, smoothing, width, bytes + r * width, width);
    }
}

/* ---- Our own product ----
 *
 * Without VNNI, bytes are multiplied in pairs into 16-bit sums, and widening those costs as much again. Here four
 * such sums are added in 16 bits before they are widened: 9 instructions where the usual way takes 12. int8.py
 * scales the weights so that no bytes whatever can overflow them.
 */

enum { PANEL = 32, ACROSS = PANEL / LANES, GROUP = 16, MAX_CHUNK = 192, BLOCK_ROWS = 64 };

typedef struct {
    const uint8_t *bytes;
    const range *ranges;
    const int8_t *levels; /* [panel of outputs][four inputs][output][input] */
    const float *scales;  /* [panel][chunk][the levels' step, the weights' sum][output] */
    const float *bias;
    int rows, inputs, outputs, chunk;
} operands;

/* to = from + the product of one chunk of `count` rows with one panel. */
INLINE void tile(const uint8_t *bytes, const range *ranges, const int8_t *levels, const float *scales, int64_t chunk,
                 const float *from, int64_t from_stride, float *to, int64_t to_stride, const int count) {
    integers sum[TILE_ROWS][ACROSS];
    UNROLL for (int r = 0; r < count; r++) UNROLL for (int b = 0; b < ACROSS; b++) sum[r][b] = (integers){0};
    for (const uint8_t *end = bytes + chunk; bytes < end; bytes += GROUP, levels += GROUP * PANEL)
    UNROLL for (int r = 0; r < count; r++) {
        integers x[GROUP / 4];
        UNROLL for (int j = 0; j < GROUP / 4; j++) x[j] = four_bytes(bytes + r * chunk + 4 * j);
        /* The empty statements keep the compiler to this order, which needs no more registers than there are. */
        if (LANES == 8) __asm__ volatile("" : "+r"(levels));
        UNROLL for (int b = 0; b < ACROSS; b++) {
            integers shorts = byte_products(x[0], levels + 4 * LANES * b);
            UNROLL for (int j = 1; j < GROUP / 4; j++) {
                shorts = add_shorts(shorts, byte_products(x[j], levels + 4 * (PANEL * j + LANES * b)));
                __asm__ volatile("" : "+v"(shorts));
            }
            sum[r][b] = add_widened(sum[r][b], shorts);
            __asm__ volatile("" : "+v"(sum[r][b]));
        }
    }
    UNROLL for (int r = 0; r < count; r++) {
        const range own = ranges[r];
        UNROLL for (int b = 0; b < ACROSS; b++) {
            vector offset = floats(scales + PANEL + b * LANES) * own.low + floats(from + r * from_stride + b * LANES);
            put(to + r * to_stride + b * LANES, to_floats(sum[r][b]) * floats(scales + b * LANES) * own.step + offset);
        }
    }
}

/* PANEL outputs, from `column` on, of up to BLOCK_ROWS rows, from `first` on. */
TARGET static void panel(const operands *of, int first, int count, int column, float *out, int64_t stride) {
    _Alignas(64) float partial[BLOCK_ROWS][PANEL];
    const int chunk = of->chunk, chunks = of->inputs / chunk, size = chunk * PANEL;
    const int ahead = (size / 64 / ((count + TILE_ROWS - 1) / TILE_ROWS) + 1) * 64;
    for (int c = 0; c < chunks; c++) {
        const int64_t part = (int64_t)column / PANEL * chunks + c, at = (int64_t)c * of->rows + first;
        const int8_t *levels = of->levels + part * size;
        const float *scales = of->scales + part * 2 * PANEL, *from = c ? partial[0] : of->bias + column;
        float *to = c + 1 < chunks ? partial[0] : out;
        const int64_t from_stride = c ? PANEL : 0, to_stride = c + 1 < chunks ? PANEL : stride;
        uintptr_t next = (uintptr_t)levels + size;
#define TILE(rows)                                                                                            \
    tile(of->bytes + (at + r) * chunk, of->ranges + at + r, levels, scales, chunk, from + r * from_stride, \
         from_stride, to + r * to_stride, to_stride, rows)
        int r = 0;
        for (; r + TILE_ROWS <= count; r += TILE_ROWS) {
            /* The next chunk's weights come from memory meanwhile. */
            for (const uintptr_t end = next + ahead; next < end; next += 64) __builtin_prefetch((void *)next, 0, 2);
            TILE(TILE_ROWS);
        }
        for (; r < count; r++) TILE(1);
    }
}

/* Blocks of nearly equal size, since a short one spends its time fetching the weights. */
static inline int rows_in_block(int rows) {
    const int blocks = (rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
    return blocks ? ((rows + blocks - 1) / blocks + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS : 1;
}

/* Threads get whole blocks of rows when there are many, and share one block's columns when there are few. */
TARGET void NAMED(product)(const uint8_t *bytes, const range *ranges, const int8_t *levels, const float *scales,
                           const float *bias, int rows, int inputs, int outputs, int chunk, float *out, int threads) {
    const operands of = {bytes, ranges, levels, scales, bias, rows, inputs, outputs, chunk};
    const int block = rows_in_block(rows);
#pragma omp parallel for collapse(2) num_threads(threads)
    for (int first = 0; first < rows; first += block)
        for (int column = 0; column < outputs; column += PANEL)
            panel(&of, first, rows - first < block ? rows - first : block, column,
                  out + (int64_t)first * outputs + column, outputs);
}

/* product, GELU and quantise. The layer's widest rows are never in memory as fp32. */
TARGET void NAMED(activated_product)(const uint8_t *bytes, const range *ranges, const int8_t *levels,
                                     const float *scales, const float *bias, int rows, int inputs, int outputs,
                                     int chunk, const float *polynomials, const float *smoothing, uint8_t *next_bytes,
                                     range *next_ranges, int next_chunk, int threads) {
    const operands of = {bytes, ranges, levels, scales, bias, rows, inputs, outputs, chunk};
    const int block = rows_in_block(rows);
#pragma omp parallel for collapse(2) num_threads(threads)
    for (int first = 0; first < rows; first += block)
        for (int column = 0; column < outputs; column += next_chunk) {
            _Alignas(64) float wide[BLOCK_ROWS][MAX_CHUNK];
            vector table[GELU_TERMS];
            const int count = rows - first < block ? rows - first : block;
            for (int i = 0; i < next_chunk; i += PANEL) panel(&of, first, count, column + i, wide[0] + i, MAX_CHUNK);
            load_table(table, polynomials);
            for (int64_t r = 0, at = (int64_t)column / next_chunk * rows + first; r < count; r++, at++)
                next_ranges[at] =
                    to_bytes(wide[r], table, smoothing + column, outputs, next_bytes + at * next_chunk, next_chunk);
        }
}
