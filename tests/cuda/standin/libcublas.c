#include "standin.h"

#define CALL(...) standin_call(__func__, __VA_ARGS__)
#define API STANDIN_API int
#define UNUSED __attribute__((unused))

void standin_cublas(void)
{
}

API cublasCreate_v2(void **handle)
{
    const int result = CALL(NULL);
    if (!result)
        *handle = &standin;
    standin.alive += !result;
    return result;
}

API cublasDestroy_v2(void)
{
    standin.alive--;
    return CALL(NULL);
}

API cublasGetProperty(int part, int *value)
{
    *value = 13 - part;
    return 0;
}

API cublasSetStream_v2(void)
{
    return CALL(NULL);
}

API cublasSetWorkspace_v2(UNUSED void *handle, UNUSED void *workspace, size_t bytes)
{
    return CALL("%zu", bytes);
}

API cublasSetMathMode(UNUSED void *handle, int mode)
{
    return CALL("%d", mode);
}

/* Column-major, and never transposed. */
API cublasSgemm_v2(UNUSED void *handle, int a_form, int b_form, int m, int n, int k,
                   const float *alpha, const float *a, int a_stride, const float *b, int b_stride,
                   const float *beta, float *c, int c_stride)
{
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int p = 0; p < k; p++)
            sum += a[p * a_stride + i % m] * b[i / m * b_stride + p];
        float *to = &c[i / m * c_stride + i % m];
        *to = *alpha * sum + *beta * *to;
    }
    return a_form || b_form ? 7 : CALL(NULL);
}

API cublasGemmEx(UNUSED void *handle, int a_form, int b_form, int m, int n, int k,
                 UNUSED void *alpha, UNUSED void *a, int a_type, int a_stride, UNUSED void *b,
                 int b_type, int b_stride, UNUSED void *beta, UNUSED void *c, int c_type,
                 int c_stride, int compute)
{
    return CALL("forms %d %d, %dx%dx%d, strides %d %d %d, types %d %d %d %d", a_form, b_form, m, n,
                k, a_stride, b_stride, c_stride, a_type, b_type, c_type, compute);
}

/* Always transposed. */
API cublasSgemv_v2(UNUSED void *handle, int form, int m, int n, const float *alpha, const float *a,
                   int a_stride, const float *x, int x_step, const float *beta, float *y,
                   int y_step)
{
    for (int j = 0; j < n; j++) {
        y[j] *= *beta;
        for (int i = 0; i < m; i++)
            y[j] += *alpha * a[j * a_stride + i] * x[i];
    }
    return form != 1 || x_step != 1 || y_step != 1 ? 7 : CALL(NULL);
}
