/* The kernels on rows of fp32, for CPUs with AVX-512. */
#if defined(__x86_64__) && defined(__GNUC__)
#include <stdint.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq")))
#define NAMED(step) step##_avx512

int supports_avx512(void) { return __builtin_cpu_supports("avx512bw") != 0; }

#include "avx512.h"
#include "fp32.h"
#include "int8.h"

#else
int supports_avx512(void) { return 0; }
#endif
