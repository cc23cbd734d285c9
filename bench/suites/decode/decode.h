/* What the files of the decode suite share, besides the model and the decoder. */
#ifndef GPURUN_SUITES_DECODE_DECODE_H
#define GPURUN_SUITES_DECODE_DECODE_H

#include "report/view.h"
#include "runner/experiment.h"

enum { DECODE_MAX_PROMPT = 512, DECODE_GREEDY_TOKENS = 16 };

typedef struct prompt {
    uint64_t tokens[DECODE_MAX_PROMPT];
    size_t count;
} prompt;

/* NULL is an empty one. False unless it is whole numbers between blanks or commas, few enough. */
bool prompt_read(const char *text, prompt *out);

bool decode_prepare(experiment *exp, fault *why);
void decode_list_candidates(experiment *exp);
extern const suite_view decode_view;

#endif
