/* cuBLASLt, for the products of 8-bit elements. See blas.c for the transposes. */
#include "objects.h"

#include <stdlib.h>

enum {
    LT_F32 = 0,
    LT_I8 = 3,
    LT_I32 = 10,
    LT_E4M3 = 28,
    LT_COMPUTE_F32 = 68,
    LT_COMPUTE_I32 = 72,
    LT_FORM_OF_A = 3,
    LT_MOST_WORKSPACE = 1,
    LT_TRANSPOSED = 1,
    LT_INVALID_VALUE = 7,
    LT_NOT_SUPPORTED = 15,
};

typedef struct lt_heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int state;
    float waves;
    int reserved[4];
} lt_heuristic;

struct lt_product {
    bool is_integer;
    void *operation;
    void *layouts[3]; /* of B, A and C */
    lt_heuristic best;
};

static struct {
    int (*operation_create)(void **operation, int compute, int scale_type);
    int (*operation_set)(void *operation, int attribute, const void *value, size_t bytes);
    int (*operation_destroy)(void *operation);
    int (*layout_create)(void **layout, int type, uint64_t rows, uint64_t columns, int64_t stride);
    int (*layout_destroy)(void *layout);
    int (*preference_create)(void **preference);
    int (*preference_set)(void *preference, int attribute, const void *value, size_t bytes);
    int (*preference_destroy)(void *preference);
    int (*heuristic)(void *handle, void *operation, void *a, void *b, void *c, void *d,
                     void *preference, int wanted, lt_heuristic *results, int *found);
    int (*multiply)(void *handle, void *operation, const void *alpha, cu_address a, void *a_layout,
                    cu_address b, void *b_layout, const void *beta, cu_address c, void *c_layout,
                    cu_address d, void *d_layout, const void *algorithm, cu_address workspace,
                    size_t workspace_bytes, cu_stream *stream);
} lt;

bool lt_load(uint32_t architecture)
{
    static const plugin_symbol symbols[] = {
        {"cublasLtMatmulDescCreate", &lt.operation_create},
        {"cublasLtMatmulDescSetAttribute", &lt.operation_set},
        {"cublasLtMatmulDescDestroy", &lt.operation_destroy},
        {"cublasLtMatrixLayoutCreate", &lt.layout_create},
        {"cublasLtMatrixLayoutDestroy", &lt.layout_destroy},
        {"cublasLtMatmulPreferenceCreate", &lt.preference_create},
        {"cublasLtMatmulPreferenceSetAttribute", &lt.preference_set},
        {"cublasLtMatmulPreferenceDestroy", &lt.preference_destroy},
        {"cublasLtMatmulAlgoGetHeuristic", &lt.heuristic},
        {"cublasLtMatmul", &lt.multiply},
    };
    static bool loaded;
    if (!loaded) {
        void *library = toolkit_open("cublasLt", architecture);
        loaded = library && !plugin_bind(library, symbols, COUNT_OF(symbols));
    }
    return loaded;
}

static int describe(const gpurun_blas_desc *desc, lt_product *made)
{
    const int factor = made->is_integer ? LT_I8 : LT_E4M3, sum = made->is_integer ? LT_I32 : LT_F32;
    const int32_t form = LT_TRANSPOSED;
    int result = lt.operation_create(&made->operation,
                                     made->is_integer ? LT_COMPUTE_I32 : LT_COMPUTE_F32, sum);
    if (!result)
        result = lt.operation_set(made->operation, LT_FORM_OF_A, &form, sizeof form);
    if (!result)
        result = lt.layout_create(&made->layouts[0], factor, desc->k, desc->n, (int64_t)desc->k);
    if (!result)
        result = lt.layout_create(&made->layouts[1], factor, desc->k, desc->m, (int64_t)desc->k);
    if (!result)
        result = lt.layout_create(&made->layouts[2], sum, desc->n, desc->m, (int64_t)desc->n);
    return result;
}

static int choose(void *handle, lt_product *made)
{
    const uint64_t bytes = BLAS_WORKSPACE_BYTES;
    void *preference = NULL;
    int found = 0, result = lt.preference_create(&preference);
    if (result)
        return result;
    result = lt.preference_set(preference, LT_MOST_WORKSPACE, &bytes, sizeof bytes);
    if (!result)
        result =
            lt.heuristic(handle, made->operation, made->layouts[0], made->layouts[1],
                         made->layouts[2], made->layouts[2], preference, 1, &made->best, &found);
    lt.preference_destroy(preference);
    return result || found ? result : LT_NOT_SUPPORTED;
}

int lt_create(void *handle, const gpurun_blas_desc *desc, lt_product **product)
{
    enum { LT_ALLOC_FAILED = 3 };
    lt_product *made = calloc(1, sizeof *made);
    if (!made)
        return LT_ALLOC_FAILED;
    made->is_integer = desc->routine == GPURUN_BLAS_GEMM_I8;
    int result = describe(desc, made);
    if (!result)
        result = choose(handle, made);
    if (result)
        lt_destroy(made);
    else
        *product = made;
    /* A library that is older than a type calls it invalid. */
    return result == LT_INVALID_VALUE ? LT_NOT_SUPPORTED : result;
}

void lt_destroy(lt_product *product)
{
    if (!product)
        return;
    for (size_t i = 0; i < COUNT_OF(product->layouts); i++)
        if (product->layouts[i])
            lt.layout_destroy(product->layouts[i]);
    if (product->operation)
        lt.operation_destroy(product->operation);
    free(product);
}

int lt_issue(void *handle, const lt_product *product, const cu_address *operands,
             cu_address workspace, cu_stream *stream)
{
    static const float real_one = 1;
    static const int32_t whole_one = 1, zero = 0;
    const void *one = product->is_integer ? (const void *)&whole_one : (const void *)&real_one;
    void *const *layouts = product->layouts;
    return lt.multiply(handle, product->operation, one, operands[1], layouts[0], operands[0],
                       layouts[1], &zero, operands[2], layouts[2], operands[2], layouts[2],
                       product->best.algorithm, workspace, BLAS_WORKSPACE_BYTES, stream);
}
