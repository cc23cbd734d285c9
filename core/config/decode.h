/* A file's bytes, as any editor saves them, to plain UTF-8. */
#ifndef GPURUN_CONFIG_DECODE_H
#define GPURUN_CONFIG_DECODE_H

#include "config/complaints.h"

/* Lines end in '\n' alone, odd spaces are plain ones, and curly quotes that quote are straight.
 * NULL, with a complaint at `origin` or at the line, if it is not text. The caller frees it. */
char *decode_text(const char *raw, size_t bytes, place origin, complaints *log);

#endif
