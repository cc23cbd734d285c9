#include "suites/kernel/npy.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/ascii.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2, MOST_HEADER_BYTES = 1 << 20 };

/* The value of a key in the header, which is a Python dictionary; "" if it has none. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at || !at[strlen(key)])
        return "";
    at = ascii_skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? ascii_skip_spaces(at + 1) : "";
}

static bool read_type(const char *value, npy_array *array, value_error *why)
{
    if (ascii_quoted(value, value) == strlen("'<f4'") && strchr("<>|=", value[1])) {
        array->big_endian = value[1] == '>';
        array->type =
            element_of_kind((char)(value[2] == 'b' ? 'u' : value[2]), (unsigned)(value[3] - '0'));
    }
    return array->type || value_refuse(why, "its dtype, %.*s, is not a float, an integer or a bool",
                                       (int)size_min(strcspn(value, ","), 40), value);
}

static bool read_shape(const char *value, npy_array *array)
{
    if (*value != '(')
        return false;
    array->count = 1;
    const char *at = ascii_skip_spaces(value + 1);
    while (ascii_is_digit(*at) && array->dimensions < NPY_MOST_DIMENSIONS) {
        char *end;
        uint64_t extent = strtoull(at, &end, 10);
        array->shape[array->dimensions++] = extent;
        array->count = size_mul(array->count, extent);
        /* Python 2 wrote long integers with an L. */
        at = ascii_skip_spaces(end + (*end == 'L'));
        if (*at != ',')
            break;
        at = ascii_skip_spaces(at + 1);
    }
    return *at == ')';
}

static bool read_header(const char *header, npy_array *array, value_error *why)
{
    const char *type = find_value(header, "descr");
    const char *order = find_value(header, "fortran_order");
    array->fortran_order = ascii_prefix(order, "True") != NULL;
    if (!*type || !(array->fortran_order || ascii_prefix(order, "False")) ||
        !read_shape(find_value(header, "shape"), array))
        return value_refuse(why, "its header is damaged");
    return read_type(type, array, why);
}

bool npy_parse(const void *bytes, size_t size, npy_array *array, value_error *why)
{
    *array = (npy_array){0};
    const unsigned char *file = bytes;
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return value_refuse(why, "it is an .npz archive: save the one array with numpy.save");
    if (size < MAGIC_BYTES + VERSION_BYTES + 4 || memcmp(file, magic, MAGIC_BYTES) != 0)
        return value_refuse(why, "it is not an .npy file: write it with numpy.save");
    unsigned version = file[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return value_refuse(why, "its format has version %u, and 1 to 3 are known", version);

    size_t length_bytes = version == 1 ? 2 : 4;
    size_t start = MAGIC_BYTES + VERSION_BYTES + length_bytes;
    uint32_t length = 0;
    memcpy(&length, file + start - length_bytes, length_bytes);
    if (length > size - start || length > MOST_HEADER_BYTES)
        return value_refuse(why, "its header is damaged or cut short");
    char *header = ascii_trimmed((const char *)file + start, length);
    bool ok = read_header(header, array, why);
    free(header);
    if (!ok)
        return false;

    array->data = file + start + length;
    uint64_t needed = size_mul(array->count, array->type->block_bytes);
    if (needed > size - start - length)
        return value_refuse(why, "it is cut short: it has %zu of %" PRIu64 " bytes of data",
                            size - start - length, needed);
    return array->count > 0 || value_refuse(why, "it has no elements");
}

static bool map_file(int descriptor, void **mapping, size_t *bytes, value_error *why)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return value_refuse(why, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return value_refuse(why, "it is %s", S_ISREG(status.st_mode) ? "empty" : "not a file");
    *bytes = (size_t)status.st_size;
    *mapping = mmap(NULL, *bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    return *mapping != MAP_FAILED || value_refuse(why, "%s", strerror(errno));
}

bool npy_open(const char *path, npy_array *array, value_error *why)
{
    *array = (npy_array){0};
    void *mapping = NULL;
    size_t bytes = 0;
    value_error cause;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool mapped = map_file(descriptor, &mapping, &bytes, &cause);
    if (descriptor >= 0)
        close(descriptor);
    if (mapped && npy_parse(mapping, bytes, array, &cause)) {
        array->mapping = mapping;
        array->mapping_bytes = bytes;
        return true;
    }
    if (mapped)
        munmap(mapping, bytes);
    return value_refuse(why, "can't read %.250s: %s", path, cause.text);
}

void npy_close(npy_array *array)
{
    if (array->mapping)
        munmap(array->mapping, array->mapping_bytes);
    array->mapping = NULL;
}

/* Where the element with that row-major index lies in a column-major file. */
static uint64_t column_major_index(const npy_array *array, uint64_t index)
{
    uint64_t stored = 0;
    for (unsigned axis = array->dimensions; axis-- > 0; index /= array->shape[axis])
        stored = stored * array->shape[axis] + index % array->shape[axis];
    return stored;
}

void npy_read(const npy_array *array, uint64_t first, size_t count, void *out)
{
    size_t width = array->type->block_bytes;
    if (!array->big_endian && !array->fortran_order) {
        memcpy(out, array->data + first * width, count * width);
        return;
    }
    unsigned char *to = out;
    for (uint64_t i = first; i < first + count; i++) {
        const unsigned char *from =
            array->data + (array->fortran_order ? column_major_index(array, i) : i) * width;
        for (size_t byte = 0; byte < width; byte++)
            *to++ = from[array->big_endian ? width - 1 - byte : byte];
    }
}

void npy_write_header(FILE *out, const element_type *type, uint64_t count)
{
    enum { LENGTH = 128 - MAGIC_BYTES - VERSION_BYTES - 2 };
    char header[LENGTH];
    snprintf(header, sizeof header,
             "{'descr': '<%c%u', 'fortran_order': False, 'shape': (%" PRIu64 ",), }", type->kind,
             type->block_bytes, count);
    fprintf(out, "%s%c%c%c%c%-*s\n", magic, 1, 0, LENGTH, 0, LENGTH - 1, header);
}
