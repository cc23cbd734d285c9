/* The packed order. Rows go in tiles, and a tile's blocks of the same columns make a bundle; for
 * floats a block is 16 bytes. A bundle holds each field for all its rows, then the next field:
 *
 *   floats   the 16 bytes
 *   codes    for each unit of 32 columns, 16 bytes with its first run of 16 in their low halves and
 *            its second in their high ones; for q8_0, a field of signed bytes for each run
 *   high     for each unit, a word of fifth bits, or a word of fifth and sixth bits for each run.
 *            Byte b has those of codes b, 4 + b, 8 + b and so on, from its lowest bit up.
 *   scales   q4_k, q5_k: for each unit a byte, its scale below the low two bits of its min; then
 *            for each two units a byte of their mins' high four bits
 *            q6_k: for each unit, its runs' two scales
 *   halves   the block's scale, and its mins' scale if it has one
 *
 * The rows take turns within a field. On a GPU a turn is what a thread loads: up to 16 bytes, or 4
 * of scales. On the CPU, where a vector's lanes are rows, it is a word, a number or a scale. */
#include "matvec/matvec.h"

#include "base/sizes.h"
#include "matvec/packed.h"
#include "planning.h"
#include "program/blocks.h"

#include <string.h>

enum {
    STRIP_COLUMNS = 512, /* made or fetched at once, for all of a tile's rows */
    STRIP_BYTES = STRIP_COLUMNS * sizeof(float),
};

uint32_t matvec_tile_rows(const device_traits *traits)
{
    return plan_is_native(traits) ? CPU_TILE_ROWS : GPU_TILE_ROWS;
}

static uint32_t bundle_columns(const element_type *type)
{
    return type->format ? type->block_length : FLOAT_UNIT_BYTES / type->block_bytes;
}

static uint64_t packed_columns(const matvec_weights *weights)
{
    return size_round_up(weights->columns, bundle_columns(weights->type));
}

uint64_t matvec_packed_elements(const matvec_weights *weights)
{
    return size_mul(size_round_up(weights->rows, weights->tile_rows), packed_columns(weights));
}

/* One row's way through a bundle. */
typedef struct cursor {
    uint8_t *field;
    size_t row, rows;
} cursor;

/* `grain` is the bytes of a turn on the CPU. */
static inline __attribute__((always_inline)) void put(cursor *at, const void *from, size_t bytes,
                                                      size_t grain)
{
    if (at->rows == GPU_TILE_ROWS)
        memcpy(at->field + at->row * bytes, from, bytes);
    else
#pragma GCC unroll 8
        for (size_t done = 0; done < bytes; done += grain)
            memcpy(at->field + done * CPU_TILE_ROWS + at->row * grain, (const char *)from + done,
                   grain);
    at->field += at->rows * bytes;
}

static void put_codes(cursor *at, int bits, const uint8_t *codes)
{
    uint8_t bytes[BLOCK_RUN];
    for (size_t run = 0; bits == 8 && run < 2; run++) {
        for (size_t i = 0; i < BLOCK_RUN; i++)
            bytes[i] = codes[run * BLOCK_RUN + i] ^ 0x80;
        put(at, bytes, sizeof bytes, 4);
    }
    if (bits == 8)
        return;
    for (size_t i = 0; i < BLOCK_RUN; i++)
        bytes[i] = (uint8_t)((codes[i] & 15) | codes[BLOCK_RUN + i] << 4);
    put(at, bytes, sizeof bytes, 4);
}

/* Returns how many words a unit has. */
static size_t gather_high(int bits, const uint8_t *codes, uint32_t *high)
{
    uint32_t words[UNIT_COLUMNS / 4], own[2] = {0};
    memcpy(words, codes, sizeof words);
#pragma GCC unroll 8
    for (size_t i = 0; i < UNIT_COLUMNS / 4; i++) {
        if (bits == 5)
            own[0] |= (words[i] >> 4 & 0x01010101) << i;
        else
            own[i / 4] |= (words[i] >> 4 & 0x03030303) << i % 4 * 2;
    }
    memcpy(high, own, sizeof own);
    return (size_t)bits - 4;
}

static void put_scales_and_mins(cursor *at, const block_fields *fields)
{
    uint8_t bytes[12] = {0};
    for (size_t unit = 0; unit < 8; unit++) {
        bytes[unit] = (uint8_t)(fields->scales[2 * unit] | fields->mins[2 * unit] << 6);
        bytes[8 + unit / 2] |= (uint8_t)(fields->mins[2 * unit] >> 2 << unit % 2 * 4);
    }
    for (size_t i = 0; i < sizeof bytes; i += 4)
        put(at, bytes + i, 4, 1);
    put(at, (uint16_t[]){fields->scale, fields->min_scale}, 4, 2);
}

static void put_block(cursor at, const element_type *type, const uint8_t *block)
{
    const block_format *format = type->format;
    block_fields fields;
    block_unpack(type, block, &fields);
    uint32_t high[ELEMENT_MAX_BLOCK / BLOCK_RUN];
    size_t high_words = 0;
    for (size_t first = 0; first < type->block_length; first += UNIT_COLUMNS) {
        put_codes(&at, format->code_bits, fields.codes + first);
        if (format->code_bits % 4)
            high_words += gather_high(format->code_bits, fields.codes + first, high + high_words);
    }
    if (high_words == 1)
        put(&at, high, 4, 4);
    for (size_t i = 0; i + 4 <= high_words; i += 4)
        put(&at, high + i, 16, 4);
    if (format->has_mins) {
        put_scales_and_mins(&at, &fields);
        return;
    }
    for (size_t run = 0; format->most_scale > 1 && run < sizeof fields.scales; run += 4)
        put(&at, fields.scales + run, 4, 1);
    put(&at, &fields.scale, 2, 2);
}

/* Those columns of a row in the format's order, with zeros past the matrix's edges. */
static void fetch(const matvec_weights *weights, uint64_t row, uint64_t column, uint64_t count,
                  uint8_t *out)
{
    const element_type *type = weights->type;
    uint64_t real = row < weights->rows ? size_min(count, weights->columns - column) : 0;
    uint64_t first = row * weights->columns + column, bytes = element_bytes(type, real);
    if (real < count)
        memset(out + bytes, 0, element_bytes(type, count - real));
    if (real && weights->data)
        memcpy(out, (const char *)weights->data + element_bytes(type, first), bytes);
    else if (real)
        element_random(type, weights->stream, weights->skipped + first, real, out);
}

void matvec_pack(const matvec_weights *weights, uint64_t first, size_t count, void *out)
{
    const element_type *type = weights->type;
    const size_t rows = weights->tile_rows, block_columns = bundle_columns(type);
    const size_t block_bytes = element_bytes(type, block_columns);
    const uint64_t columns = packed_columns(weights), end = (first + count) / rows;
    uint8_t *bundles = out;
    /* `at` counts the columns of all tiles in a line. */
    for (uint64_t at = first / rows; at < end;) {
        uint64_t column = at % columns;
        uint64_t width = size_min(size_min(columns - column, end - at), STRIP_COLUMNS);
        size_t bytes = width / block_columns * block_bytes;
        for (size_t row = 0; row < rows; row++) {
            _Alignas(float) uint8_t strip[STRIP_BYTES];
            fetch(weights, at / columns * rows + row, column, width, strip);
            for (size_t done = 0; done < bytes; done += block_bytes) {
                cursor place = {bundles + done * rows, row, rows};
                if (type->format)
                    put_block(place, type, strip + done);
                else if (type == ELEMENT_F32)
                    put(&place, strip + done, FLOAT_UNIT_BYTES, 4);
                else
                    put(&place, strip + done, FLOAT_UNIT_BYTES, 2);
            }
        }
        bundles += bytes * rows;
        at += width;
    }
}

static void fill_packed(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    matvec_pack(buffer->context, first, count, out);
}

program_buffer matvec_packed_buffer(const char *name, const matvec_weights *weights)
{
    return (program_buffer){
        .name = name,
        .type = weights->type,
        .bytes = element_bytes(weights->type, matvec_packed_elements(weights)),
        .fill = fill_packed,
        .stream = weights->stream,
        .skipped = weights->skipped,
        .context = weights,
    };
}
