/* UTF-8 as editors save it and people paste it, to the plain text that the parser takes. */
#ifndef GPURUN_CONFIG_PLAIN_TEXT_H
#define GPURUN_CONFIG_PLAIN_TEXT_H

#include "config/complaints.h"

/* Lines end in '\n' alone, odd spaces are plain ones, and curly quotes that quote are straight.
 * NULL, with a complaint at `origin` or at the line, if it is not text. The caller frees it. */
char *plain_text(const char *raw, size_t bytes, place origin, complaints *log);
/* Bytes that are not UTF-8 stay in it, since a comment may hold them. This complains of one in
 * the first `length` bytes of a part that starts `at`. */
bool plain_text_check(const char *text, size_t length, place at, complaints *log);

#endif
