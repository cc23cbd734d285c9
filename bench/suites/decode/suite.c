/* The keys of [decode], and all that can be checked before a driver loads. */
#include "suites/decode/decode.h"

#include "base/sizes.h"
#include "base/text.h"
#include "config/values.h"
#include "matvec/matvec.h"
#include "runner/suite.h"
#include "suites/decode/model.h"
#include "suites/kernel/launch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool prompt_read(const char *text, prompt *out)
{
    out->count = 0;
    while (text && *(text += strspn(text, " \t\r\n,"))) {
        char *end;
        if (!isdigit((unsigned char)*text) || out->count == DECODE_MAX_PROMPT)
            return false;
        out->tokens[out->count++] = strtoull(text, &end, 10);
        text = end;
    }
    return true;
}

static bool check_prompt(const char *text, value_error *why)
{
    prompt read;
    return (prompt_read(text, &read) && read.count > 0) ||
           value_refuse(why, "a prompt is 1 to %d token ids, as in \"1 504 3575\", not '%.60s'",
                        DECODE_MAX_PROMPT, text);
}

static const key_spec keys[] = {
    {"model", KEY_TEXT, .fallback = "qwen2.5-0.5b",
     .help = "a .gguf file, a config.json or its folder, or a preset: " MODEL_PRESETS},
    {"type", KEY_CHOICE, .choices = MATVEC_TYPES, .fallback = "q4_0",
     .help = "of a preset's or a config.json's seeded weights; a .gguf file has its own"},
    {"context", KEY_COUNT, .allow_zero = true, .max = 1 << 20, .fallback = "0",
     .help = "tokens already in the cache"},
    {"variant", KEY_CHOICE, .choices = "eager fused", .fallback = "fused",
     .help = "a launch for each operation, as a framework makes them, or as few as we can"},
    {"prompt", KEY_TEXT, .check = check_prompt,
     .help = "token ids, in quotes; the row's chosen.tokens lists the 16 that follow them"},
    {0},
};

/* What a case needs of a model: its `name` and `vocabulary`, any `window`, a file's `path` and
 * `hash`, and whether it is `typed`. The hash says which model it is, so a case is the same
 * wherever the file lies, and its name has no folder in it. */
static json_t *describe(const char *given, const char *folder, fault *why)
{
    model net = {0};
    char *path = model_from_preset(given, &net, why) ? NULL : launch_path(folder, given);
    json_t *facts = NULL;
    if (!path || model_from_path(path, &net, why)) {
        uint64_t count = model_parameters(&net), unit = count >= 10000000 ? 1000000 : 1000;
        json_t *name = !path ? json_text(net.family)
                       : net.mapping
                           ? json_text(basename(given))
                           : json_sprintf("%s-%" PRIu64 "%c", net.family, (count + unit / 2) / unit,
                                          unit > 1000 ? 'M' : 'k');
        facts = json_pack("{sosb}", "name", name, "typed", net.mapping != NULL);
        json_set_count(facts, "vocabulary", net.shape.vocabulary);
        json_set_count(facts, "window", net.shape.window);
    }
    if (facts && path) {
        json_set_text(facts, "path", path);
        json_object_set_new(facts, "hash", json_sprintf("%016" PRIx64, net.hash));
    }
    model_close(&net);
    free(path);
    return facts;
}

/* Takes the message over. */
static draft_verdict reject(case_draft *draft, const char *key, char *message)
{
    char *printable = text_printable(message, false);
    draft_reject(draft, DRAFT_ERROR, key, printable);
    free(printable);
    free(message);
    return DRAFT_ERROR;
}

static draft_verdict refine_positions(case_draft *draft, const json_t *facts)
{
    prompt given;
    prompt_read(json_get_text(draft->params, "prompt"), &given);
    uint64_t vocabulary = json_get_count(facts, "vocabulary");
    for (size_t i = 0; i < given.count; i++)
        if (given.tokens[i] >= vocabulary)
            return reject(draft, "prompt",
                          text_format("prompt: %s has no token %" PRIu64 "; its last is %" PRIu64,
                                      json_get_text(facts, "name"), given.tokens[i],
                                      vocabulary - 1));
    char *spelt = NULL;
    for (size_t i = 0; i < given.count; i++)
        text_append(&spelt, "%s%" PRIu64, i ? " " : "", given.tokens[i]);
    if (spelt)
        json_set_text(draft->params, "prompt", spelt);
    free(spelt);

    uint64_t window = json_get_count(facts, "window");
    uint64_t timed = json_get_count(draft->params, "context") + 1;
    uint64_t seen = size_max(timed, given.count ? given.count + DECODE_GREEDY_TOKENS - 1 : 0);
    if (!window || seen <= window)
        return DRAFT_KEEP;
    const char *key = seen == timed ? "context" : "prompt";
    return reject(draft, key,
                  text_format("%s: a token would see %" PRIu64
                              ", past %s's sliding window of %" PRIu64,
                              key, seen, json_get_text(facts, "name"), window));
}

static draft_verdict refine(case_draft *draft)
{
    const char *given = json_get_text(draft->params, "model");
    json_t *facts = json_object_get(draft->memo, given);
    fault why;
    if (!facts) {
        facts = describe(given, draft->folder, &why);
        if (!facts)
            return reject(draft, "model", text_format("model: %.200s: %s", given, why.text));
        json_object_set_new_nocheck(draft->memo, given, facts);
    }
    if (json_is_true(json_object_get(facts, "typed")))
        draft_overrule(draft, "type", NULL, "a GGUF file has its own types");
    json_object_set(draft->params, "model", json_object_get(facts, "name"));
    if (json_object_get(facts, "path")) {
        json_object_set(draft->params, "hash", json_object_get(facts, "hash"));
        draft->attachment = json_pack("{sOso}", "path", json_object_get(facts, "path"), "folder",
                                      json_text(draft->folder));
    }
    return refine_positions(draft, facts);
}

/* Only a worker has the model, and it gives the row the rest. */
static work_count work(const json_t *params)
{
    (void)params;
    return (work_count){.ops = 1};
}

const suite suite_decode = {
    .name = "decode",
    .summary = "a language model's tokens a second, and where their time goes",
    .details =
        "One unit of work is one token of a Llama, Mistral, Qwen2 or SmolLM model: the embedding,\n"
        "every layer over an f16 cache of `context` tokens, the logits, and the greedy token, "
        "which\n"
        "the host reads before the next begins. docs/decode.md is the manual.\n"
        "\n"
        "Check: each layer against a double-precision reference, from the device's own inputs; "
        "then\n"
        "the logits and the token. Of a large model, seeded rows and heads.\n"
        "\n"
        "Columns: a token's time on the host's clock; tokens a second; GB/s of weights and cache, "
        "and\n"
        "its share of what `stream` measured in the same run; launches a token; and the time's "
        "split\n"
        "into weights, attention, and launch and wait.",
    .method = 2,
    .rates_on_host = true,
    .keys = keys,
    .view = &decode_view,
    .refine = refine,
    .work = work,
    .prepare = decode_prepare,
    .list_candidates = decode_list_candidates,
};
