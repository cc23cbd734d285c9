/* One token's grouped-query attention over a cache of halves. */
#ifndef GPURUN_KERNELS_ATTENTION_ATTENTION_H
#define GPURUN_KERNELS_ATTENTION_ATTENTION_H

#include "program/candidates.h"

typedef struct attention_problem {
    uint64_t heads, kv_heads;
    uint64_t head_size;  /* a multiple of 8, up to 256 */
    uint64_t position;   /* the token's own, so it sees `position` + 1 keys */
    uint64_t capacity;   /* positions that the cache has room for */
    bool rotates_halves; /* element i turns with i + head_size / 2; else 2i turns with 2i + 1 */
    /* It also turns the queries and the key, and stores the key and the value. Else those were
     * launches of their own. */
    bool fused;
} attention_problem;

enum {
    ATTENTION_QKV, /* floats: all queries, then the token's keys, then its values */
    /* Floats: for each element of a head its own factor; then for each its partner's. */
    ATTENTION_TURNS,
    ATTENTION_KEYS,
    ATTENTION_VALUES,
    ATTENTION_RESULT, /* floats: each head's */
};

/* Each of these adds candidates. For rotary, the result is all of QKV, with the values unchanged.
 */
void attention_plan(const device_traits *traits, const attention_problem *problem,
                    candidate_list *out);
void attention_plan_rotary(const device_traits *traits, const attention_problem *problem,
                           candidate_list *out);
void attention_plan_store(const device_traits *traits, const attention_problem *problem,
                          candidate_list *out);

/* A cache is [kv head][head_size / run][capacity][run]. This is the keys' `run`; the values' is a
 * whole head. */
uint64_t attention_key_run(const device_traits *traits, uint64_t head_size);

#endif
