/* The GGUF container, versions 2 and 3, little-endian. */
#ifndef GPURUN_SUITES_DECODE_GGUF_H
#define GPURUN_SUITES_DECODE_GGUF_H

#include "suites/decode/model.h"

enum {
    GGUF_MAX_KEYS = 4096,
    GGUF_MAX_TENSORS = 4096,
    GGUF_MAX_HEADER_MIB = 64,
};

typedef struct gguf_tensor {
    char name[65];
    uint32_t type_code;
    uint64_t rows, columns; /* all sides but the first count as rows */
    uint64_t offset;        /* from `data_start` */
} gguf_tensor;

typedef struct gguf {
    json_t *metadata; /* numbers and short texts as they are; any other value is null */
    gguf_tensor *tensors;
    size_t tensor_count;
    uint64_t header_bytes, data_start, alignment;
} gguf;

/* Reads the header into a zeroed one. Clear it even if this fails. */
bool gguf_read(const uint8_t *bytes, size_t size, gguf *out, fault *why);
/* The tensor's type and place, if we have that type and a file of `size` bytes holds all of it. */
bool gguf_locate(const gguf *file, size_t size, const gguf_tensor *entry, const element_type **type,
                 uint64_t *start, fault *why);
void gguf_clear(gguf *file);

#endif
