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
enum { MOST_RECORD_BYTES = 1 << 16, DEEPEST_RECORD = 8 };

/* The value of a key in the header, which is a Python dictionary; "" if it has none. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at || !at[strlen(key)])
        return "";
    at = ascii_skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? ascii_skip_spaces(at + 1) : "";
}

/* What follows it, or NULL. */
static const char *read_shape(const char *value, npy_array *array)
{
    if (*value != '(')
        return NULL;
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
    return *at == ')' ? at + 1 : NULL;
}

/* ---- The dtype ---- */

typedef struct dtype_reader {
    const char *at;
    npy_array *array;
    uint64_t bytes; /* of the item so far */
    bool padded, has_little;
    value_error *why;
} dtype_reader;

static bool take(dtype_reader *in, char mark)
{
    in->at = ascii_skip_spaces(in->at);
    const bool found = *in->at == mark;
    in->at = ascii_skip_spaces(in->at + found);
    return found;
}

static bool add_field(dtype_reader *in, const element_type *type, uint64_t count)
{
    npy_array *array = in->array;
    npy_field *last = array->field_count ? &array->fields[array->field_count - 1] : NULL;
    if (last && last->type == type && last->offset + element_bytes(type, last->count) == in->bytes)
        last->count += (uint32_t)count;
    else if (array->field_count < NPY_MOST_FIELDS)
        array->fields[array->field_count++] =
            (npy_field){type, (uint32_t)in->bytes, (uint32_t)count};
    else
        return value_refuse(in->why, "its records have over %d fields", NPY_MOST_FIELDS);
    return true;
}

/* '<f4', '<c8' or the padding '|V4', so many times. */
static bool read_simple(dtype_reader *in, const char *text, uint64_t count)
{
    const size_t length = ascii_quoted(text, text);
    const bool formed = length >= strlen("'<f4'") && strchr("<>|=", text[1]);
    const int kind = formed ? text[2] : 0;
    char *end = NULL;
    const uint64_t bytes = formed ? strtoull(text + 3, &end, 10) : 0;
    const uint64_t lanes = kind == 'c' ? 2 : 1;
    const element_type *type = formed && end == text + length - 1 && bytes <= 16
                                   ? element_of_kind((char)(kind == 'b'   ? 'u'
                                                            : kind == 'c' ? 'f'
                                                                          : kind),
                                                     (unsigned)(bytes / lanes))
                                   : NULL;
    if (!type && kind != 'V')
        return value_refuse(in->why, "its dtype, %.*s, is not a number, a bool or a record of them",
                            (int)size_min(strcspn(text, ",)"), 40), text);
    const uint64_t total = size_add(in->bytes, size_mul(bytes, count));
    if (total > MOST_RECORD_BYTES)
        return value_refuse(in->why, "its records have over %d bytes", MOST_RECORD_BYTES);
    in->padded |= !type;
    if (type && type->block_bytes > 1)
        *(text[1] == '>' ? &in->array->big_endian : &in->has_little) = true;
    if (type && count && !add_field(in, type, count * lanes))
        return false;
    in->bytes = total;
    return true;
}

/* Past the quoted text, or the brackets, at `at`. */
static const char *skip_value(const char *at)
{
    int depth = 0;
    do {
        const size_t quoted = ascii_quoted(at, at);
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        at += quoted ? quoted : *at != '\0';
    } while (depth > 0 && *at);
    return at;
}

static bool read_dtype(dtype_reader *in, const char *text, uint64_t count, int depth);

/* (name, dtype) or (name, dtype, shape), after its parenthesis. */
static bool read_field(dtype_reader *in, int depth)
{
    in->at = skip_value(in->at);
    const char *dtype = take(in, ',') ? in->at : NULL;
    npy_array inner = {.count = 1};
    in->at = skip_value(in->at);
    const char *rest = take(in, ',') ? read_shape(in->at, &inner) : in->at;
    in->at = rest ? rest : "";
    if (!dtype || !take(in, ')'))
        return value_refuse(in->why, "its header is damaged");
    rest = in->at;
    const bool ok = read_dtype(in, dtype, inner.count, depth + 1);
    in->at = rest;
    return ok;
}

static bool read_dtype(dtype_reader *in, const char *text, uint64_t count, int depth)
{
    if (*text != '[')
        return read_simple(in, text, count);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t before = in->bytes;
        in->at = text + 1;
        while (depth < DEEPEST_RECORD && take(in, '(')) {
            if (!read_field(in, depth))
                return false;
            take(in, ',');
        }
        if (!take(in, ']') || in->bytes == before)
            return value_refuse(in->why, "its header is damaged");
    }
    return true;
}

static bool read_type(const char *text, npy_array *array, value_error *why)
{
    dtype_reader in = {text, array, .why = why};
    if (!read_dtype(&in, text, 1, 0))
        return false;
    if (!array->field_count)
        return value_refuse(why, "its dtype holds no numbers");
    const bool is_plain = array->field_count == 1 && !in.padded;
    if (array->big_endian && (!is_plain || in.has_little))
        return value_refuse(why, "its records are big-endian: convert them with astype");
    /* NumPy packs fields unless it is told not to, and no kernel's struct is like that. */
    for (const npy_field *field = array->fields; field < array->fields + array->field_count;
         field++)
        if (field->offset % field->type->block_bytes || in.bytes % field->type->block_bytes)
            return value_refuse(why, "its records are not laid out as C would: make their dtype "
                                     "with align=True, or for a packed struct save view('u1')");
    array->type = is_plain ? array->fields->type : element_named("u8");
    array->lanes = in.bytes / array->type->block_bytes;
    array->count = size_mul(array->count, array->lanes);
    array->field_count = is_plain ? 0 : array->field_count;
    return true;
}

/* ---- The file ---- */

static bool read_header(const char *header, npy_array *array, value_error *why)
{
    const char *type = find_value(header, "descr");
    /* A record's fields may have any names. */
    const char *rest = *type == '[' ? skip_value(type) : header;
    const char *order = find_value(strstr(rest, "fortran_order") ? rest : header, "fortran_order");
    array->fortran_order = ascii_prefix(order, "True") != NULL;
    if (!*type || !(array->fortran_order || ascii_prefix(order, "False")) ||
        !read_shape(find_value(strstr(rest, "shape") ? rest : header, "shape"), array))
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
    const uint64_t lane = index % array->lanes;
    uint64_t stored = 0;
    index /= array->lanes;
    for (unsigned axis = array->dimensions; axis-- > 0; index /= array->shape[axis])
        stored = stored * array->shape[axis] + index % array->shape[axis];
    return stored * array->lanes + lane;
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
