/* For the few host loops that pass over gigabytes: making inputs and checking answers. */
#ifndef GPURUN_BASE_VECTOR_H
#define GPURUN_BASE_VECTOR_H

#include <stdint.h> /* defines __GLIBC__ */

/* Compiles a function for wider vectors too, and picks at load time. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define VECTOR_CLONES
#endif

#endif
