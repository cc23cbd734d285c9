typedef float vector;
enum { LANES = 1, REGISTERS = 16 };

SPECIALIZED vector vector_splat(float value)
{
    return value;
}

SPECIALIZED vector vector_load(const float *from)
{
    return *from;
}

SPECIALIZED vector vector_load_first(const float *from, size_t count)
{
    (void)count;
    return *from;
}

SPECIALIZED void vector_store(float *to, vector value)
{
    *to = value;
}

SPECIALIZED void vector_store_first(float *to, vector value, size_t count)
{
    (void)count;
    *to = value;
}

SPECIALIZED void vector_stream(float *to, vector value)
{
    *to = value;
}

SPECIALIZED void vector_fence(void)
{
}

SPECIALIZED vector vector_fma(vector a, vector b, vector addend)
{
    return a * b + addend;
}

SPECIALIZED vector vector_pick(vector value, const int32_t *lanes)
{
    (void)lanes;
    return value;
}

SPECIALIZED vector vector_sum_pairs(vector a, vector b)
{
    return a + b;
}

SPECIALIZED quad vector_sum4(vector a, vector b, vector c, vector d)
{
    return (quad){a, b, c, d};
}
