#include "standin.h"

#include <stdint.h>

#define CALL(...) standin_call(__func__, __VA_ARGS__)
#define API STANDIN_API int
#define UNUSED __attribute__((unused))

void standin_cublas_lt(void)
{
}

static int created(void **object, int result)
{
    if (!result)
        *object = &standin;
    standin.alive += !result;
    return result;
}

static int destroyed(void)
{
    standin.alive--;
    return 0;
}

API cublasLtMatmulDescCreate(void **operation, int compute, int scale_type)
{
    return created(operation, CALL("%d %d", compute, scale_type));
}

API cublasLtMatmulDescSetAttribute(UNUSED void *operation, int attribute, const int32_t *value)
{
    return CALL("%d=%d", attribute, *value);
}

API cublasLtMatmulDescDestroy(void)
{
    return destroyed();
}

API cublasLtMatrixLayoutCreate(void **layout, int type, size_t rows, size_t columns, size_t stride)
{
    return created(layout, CALL("%d, %zux%zu, %zu", type, rows, columns, stride));
}

API cublasLtMatrixLayoutDestroy(void)
{
    return destroyed();
}

API cublasLtMatmulPreferenceCreate(void **preference)
{
    return created(preference, CALL(NULL));
}

API cublasLtMatmulPreferenceSetAttribute(void)
{
    return CALL(NULL);
}

API cublasLtMatmulPreferenceDestroy(void)
{
    return destroyed();
}

API cublasLtMatmulAlgoGetHeuristic(UNUSED void *handle, UNUSED void *operation, UNUSED void *a,
                                   UNUSED void *b, UNUSED void *c, UNUSED void *d,
                                   UNUSED void *preference, int wanted, UNUSED void *results,
                                   int *found)
{
    *found = wanted;
    return CALL(NULL);
}

API cublasLtMatmul(UNUSED void *handle, UNUSED void *operation, const uint32_t *alpha)
{
    return CALL("alpha %#x", *alpha);
}
