/* A program's typed buffers: filled, guarded, poisoned, restored, or rotated for a cold cache. */
#ifndef GPURUN_PROGRAM_BUFFER_H
#define GPURUN_PROGRAM_BUFFER_H

#include "plugin/device.h"
#include "program/element.h"

/* Besides the GPURUN_MEMORY_ kinds: the host's own, page-aligned. Only copies may use it. */
enum { MEMORY_PAGEABLE = 3 };

/* Bytes in any kind of memory. */
typedef struct region {
    gpurun_span span; /* with no buffer if it is pageable */
    void *host;       /* of the span's first byte; NULL in device memory */
} region;

region region_part(region whole, uint64_t offset, uint64_t bytes);
bool region_write(device *dev, region target, const void *data, fault *why);
bool region_read(device *dev, region source, void *data, fault *why);
/* Sets every byte. */
bool region_set(device *dev, region target, uint8_t byte, fault *why);
/* Adds the copy, upload or download that moves all of `source` to `target`. */
void region_move(command_list *commands, region source, region target);

#define POISON_BYTE 0xff /* all ones is a NaN as a half, a float and a double */

typedef struct program_buffer program_buffer;
/* Encodes elements `first` onward. It is a function of their place, so no host copy is kept.
 * Several threads call it at once. */
typedef void buffer_filler(const program_buffer *buffer, uint64_t first, size_t count, void *out);
/* element_random of the buffer's `stream`, from its element `skipped` on. */
buffer_filler fill_random;

struct program_buffer {
    const char *name;         /* for messages; borrowed */
    const element_type *type; /* that `fill` makes */
    uint64_t bytes;           /* a last partial element is cut short */
    uint32_t memory;
    buffer_filler *fill;      /* its contents, or what an output should come to; or NULL */
    uint64_t stream, skipped; /* for `fill` */
    const void *context;      /* likewise */
    bool output;      /* poisoned instead of filled, and again before each clock's samples */
    bool restored;    /* filled again before the run that is checked */
    bool cold;        /* kept in so many copies that stepping through them defeats the caches */
    bool unguarded;   /* else bytes at both ends catch a write out of bounds */
    bool wild_guards; /* of any bits, which show a stray read, but may hide a stray sum */
    uint64_t margin;  /* bytes at each end that are neither poisoned nor restored */
    const void *kept; /* what `fill` makes between those, to restore in one upload; or NULL */

    /* Set by buffer_load, or by a suite that finds the memory itself. */
    region region;           /* the first copy */
    uint64_t copies, stride; /* a suite whose cold buffers go round together sets `copies` first */
    uint64_t serial;
};

/* How much data it takes to defeat the device's caches. */
uint64_t buffer_cold_bytes(const device_traits *traits);
/* The distance between cold copies. */
uint64_t buffer_cold_stride(uint64_t bytes);

/* Allocates it, and fills or poisons it. Each of a program's buffers has its own `serial`. */
bool buffer_load(device *dev, program_buffer *buffer, uint64_t serial, fault *why);
/* Takes one that is not loaded too. */
void buffer_unload(device *dev, program_buffer *buffer);
/* Any `copy` will do: they go round. */
region buffer_region(const program_buffer *buffer, uint64_t copy);

/* Makes those bytes of the first copy what `fill` says. They begin with a block. */
bool buffer_fill(device *dev, const program_buffer *buffer, uint64_t offset, uint64_t bytes,
                 fault *why);
/* Makes the other copies from the first, which drives the early ones out of the caches. */
bool buffer_replicate(device *dev, const program_buffer *buffer, fault *why);
bool buffer_poison(device *dev, const program_buffer *buffer, fault *why);
bool buffer_restore(device *dev, const program_buffer *buffer, fault *why);
/* A `wrong` fault unless those bytes are as `fill` says. `*at` gets the first that is not. */
bool buffer_check_part(device *dev, const program_buffer *buffer, uint64_t offset, uint64_t bytes,
                       uint64_t *at, fault *why);
/* The same for all of it. */
bool buffer_check(device *dev, const program_buffer *buffer, fault *why);
/* Eight guard bytes, not all zero. */
gpurun_span buffer_guard_word(const program_buffer *buffer);
bool buffer_check_guards(device *dev, const program_buffer *buffer, fault *why);

#endif
