/* Follows a user's source in a build that is never run. Its PTX then holds two bytes for each
 * parameter of GPURUN_KERNEL: 1 for a value or 2 for a pointer, and the scalar's code from
 * common/parameter.c, or 0. */
template <class gpurun_type> struct gpurun_scalar { enum { gpurun_code = 0 }; };
#define GPURUN_SCALAR(type, code) template <> struct gpurun_scalar<type> { enum { gpurun_code = code }; };
#define GPURUN_STRUCT(type, code) struct type; GPURUN_SCALAR(type, code)
#define GPURUN_LANES(name, code) \
    GPURUN_STRUCT(name##2, code) GPURUN_STRUCT(name##3, code) GPURUN_STRUCT(name##4, code)

/* Not plain char, which may stand for memory of any type. */
GPURUN_SCALAR(float, 1)
GPURUN_SCALAR(double, 2)
GPURUN_SCALAR(signed char, 4)
GPURUN_SCALAR(unsigned char, 5)
GPURUN_SCALAR(bool, 5)
GPURUN_SCALAR(short, 6)
GPURUN_SCALAR(unsigned short, 7)
GPURUN_SCALAR(int, 8)
GPURUN_SCALAR(unsigned, 9)
GPURUN_SCALAR(long, 10)
GPURUN_SCALAR(long long, 10)
GPURUN_SCALAR(unsigned long, 11)
GPURUN_SCALAR(unsigned long long, 11)
#ifdef GPURUN_DIALECT
GPURUN_SCALAR(float4, 1)
GPURUN_SCALAR(half2, 3)
#else
GPURUN_LANES(float, 1)
GPURUN_LANES(double, 2)
GPURUN_STRUCT(__half, 3)
GPURUN_STRUCT(__half2, 3)
GPURUN_LANES(uchar, 5)
GPURUN_LANES(int, 8)
GPURUN_LANES(uint, 9)
#endif

template <class gpurun_type> struct gpurun_scalar<const gpurun_type> : gpurun_scalar<gpurun_type> {};
template <class gpurun_type> struct gpurun_scalar<volatile gpurun_type> : gpurun_scalar<gpurun_type> {};
template <class gpurun_type>
struct gpurun_scalar<const volatile gpurun_type> : gpurun_scalar<gpurun_type> {};

template <class gpurun_type> struct gpurun_part : gpurun_scalar<gpurun_type> { enum { gpurun_kind = 1 }; };
template <class gpurun_type> struct gpurun_part<gpurun_type *> : gpurun_scalar<gpurun_type> {
    enum { gpurun_kind = 2 };
};
template <class gpurun_type> struct gpurun_part<gpurun_type *__restrict__> : gpurun_part<gpurun_type *> {};

template <class> struct gpurun_list;
template <class... gpurun_types> struct gpurun_list<void (*)(gpurun_types...)> {
    unsigned char gpurun_bytes[sizeof...(gpurun_types)][2] = {
        {gpurun_part<gpurun_types>::gpurun_kind, gpurun_part<gpurun_types>::gpurun_code}...};
};
__attribute__((device)) gpurun_list<decltype(&GPURUN_KERNEL)> gpurun_parameters = {};
