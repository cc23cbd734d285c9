/* Reads JSON from a stream, a token at a time. Jansson's own parser builds the whole tree first,
 * has no settable limit on depth, and is too slow for a cluster's thousand files.
 *
 * The first error sticks: after it every call gives false, 0 or nothing, so that a caller checks
 * once, at the end. */
#ifndef GPURUN_RESULTS_SCAN_H
#define GPURUN_RESULTS_SCAN_H

#include "base/json.h"
#include "base/sizes.h"

#include <stdio.h>

#define SCAN_MAX_DEPTH 64

typedef enum scan_error {
    SCAN_OK,
    SCAN_UNEXPECTED, /* not JSON, or not the value that the caller asked for */
    SCAN_UNREADABLE, /* cut short, nested too deep, or a read error */
    SCAN_TOO_LARGE,
} scan_error;

typedef struct scanner {
    scan_error error;
    char message[256];   /* of the error */
    uint64_t line;       /* from 1; it stays at the error */
    char *text;          /* the last name or string */
    const void *context; /* the caller's */

    FILE *in;
    enum { SCAN_UTF8, SCAN_UTF16_LITTLE, SCAN_UTF16_BIG } encoding;
    unsigned char *window, *at, *end;
    uint64_t bytes_read, most_bytes;
    size_t text_length, text_capacity;
    unsigned depth;
    bool just_opened;
} scanner;

/* Takes UTF-8, or UTF-16 that has a byte order mark. */
scanner scan_begin(FILE *in, uint64_t most_bytes);
/* Refuses anything but space after the value, and frees the buffers. False if any call failed. */
bool scan_finish(scanner *scan);
__attribute__((format(printf, 2, 3))) void scan_refuse(scanner *scan, const char *format, ...);

/* scan_object(scan); while (scan_member(scan)) { the name is scan->text; read or skip a value } */
void scan_object(scanner *scan);
bool scan_member(scanner *scan);
void scan_array(scanner *scan);
bool scan_item(scanner *scan);

/* Takes a null if that is next. */
bool scan_null(scanner *scan);
bool scan_bool(scanner *scan);
/* Always finite. */
double scan_number(scanner *scan);
/* Valid UTF-8, which lasts until the next call. */
const char *scan_text(scanner *scan);
/* Any value, as a new reference. */
json_t *scan_value(scanner *scan);
/* The same; but a value spelt as one in `seen`, an object, is that very one, and a new one joins
 * it. All must stand at one depth. */
json_t *scan_shared(scanner *scan, json_t *seen);
void scan_skip(scanner *scan);

#endif
