#include "cli/anonymize_paths.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/decode/model.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define QUOTES "\"'`"
#define WORD_STARTS " \t\n\r,;:([{<=|@#" QUOTES
#define WORD_ENDS " \t\n\r,;:([{<=|\\)]}>" QUOTES
#define KEY_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define LONGEST_PATH 4096
#define LONGEST_NAME 255

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* Compilers quote names with these. */
static bool is_curly_quote(const char *text)
{
    return strncmp(text, "‘", strlen("‘")) == 0 || strncmp(text, "’", strlen("’")) == 0;
}

static bool follows(const path_context *in, const char *at, const char *before)
{
    size_t length = strlen(before);
    return (size_t)(at - in->text) >= length && strncmp(at - length, before, length) == 0;
}

static const char *before_blanks(const path_context *in, const char *at)
{
    while (at > in->text && isblank((unsigned char)at[-1]))
        at--;
    return at;
}

/* Of the run of bytes that are none of `ends`, less a full stop or blanks after it. */
static size_t span(const char *text, const char *ends)
{
    size_t length = 0;
    while (length < LONGEST_PATH && text[length] && !strchr(ends, text[length]) &&
           !is_curly_quote(text + length))
        length++;
    while (length > 0 && is_one_of(text[length - 1], ". \t"))
        length--;
    return length;
}

/* Whether the first `length` bytes end like a file that gpurun reads or loads. */
static bool ends_as_file(const char *text, size_t length)
{
    static const char *const endings[] = {
        ".c",   ".cl",  ".comp", ".cu",  ".cuh",  ".glsl", ".h",   ".ini", ".json", ".kernel",
        ".npy", ".ptx", ".so",   ".spv", ".gguf", ".wgsl", ".hpp", ".inc", ".inl"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (length > size && strncmp(text + length - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

static bool is_operand(const path_context *in, const char *name, int length)
{
    char *key = text_format("define.%.*s", length, name);
    const char *word = key + strlen("define.");
    bool known = text_has_word("size group", word) ||
                 (isdigit((unsigned char)*word) && !word[strspn(word, "0123456789.efukKMGTi")]);
    for (const char *at = in->config; !known && at && (at = strstr(at, key)); at++)
        known = is_one_of(at[strlen(key)], " \t=");
    free(key);
    return known;
}

/* "size/TILE/2", "/4" and "GB/s". */
static bool is_quotient(const path_context *in, const char *word, size_t length)
{
    if (length > 2 && memchr(word, '/', length) == word + length - 2 && word[length - 1] == 's')
        return true;
    for (size_t at = 0; at < length; at++) {
        size_t name = span(word + at, "/*+-%" WORD_ENDS);
        if (name && !is_operand(in, word + at, (int)name))
            return false;
        at += name;
    }
    return true;
}

/* The value of an option such as -I is a path, whatever it looks like. */
static bool follows_path_option(const path_context *in, const char *at)
{
    static const char *const options[] = {
        "-I",       "-L",        "-B",        "-isystem",       "-iquote",        "-idirafter",
        "-include", "-isysroot", "--sysroot", "--include-path", "--library-path", "--pre-include"};
    bool glued = at == before_blanks(in, at);
    if (glued && at > in->text && is_one_of(at[-1], QUOTES))
        at--;
    at = follows(in, at, "=") ? at - 1 : before_blanks(in, at);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!follows(in, at, options[i]))
            continue;
        const char *option = at - strlen(options[i]);
        if (option == in->text || is_one_of(option[-1], WORD_STARTS))
            return true;
    }
    return false;
}

/* Where a key's value starts, or the file of "arg.x = in FILE". */
static bool starts_value(const path_context *in, const char *at)
{
    static const char *const roles[] = {"inout", "in", "out", "constant"};
    const char *end = before_blanks(in, at);
    for (size_t i = 0; end < at && i < COUNT_OF(roles); i++) {
        if (follows(in, end, roles[i])) {
            end = before_blanks(in, end - strlen(roles[i]));
            return end == in->text || is_one_of(end[-1], "=,\"");
        }
    }
    return follows(in, end, "=") && strncmp(at, "in ", 3) != 0 && strncmp(at, "inout ", 6) != 0 &&
           strncmp(at, "out ", 4) != 0 && strncmp(at, "constant ", 9) != 0;
}

static const char *before_space(const path_context *in, const char *at)
{
    while (at > in->text && isspace((unsigned char)at[-1]))
        at--;
    return at;
}

/* The key of the config's entry, if one of its values starts `at`; else NULL. Only an entry's first
 * '=' ends a key, and a list goes on after a comma at the end of a line. */
static const char *key_of_value(const path_context *in, const char *at)
{
    const char *end = before_space(in, at > in->text && is_one_of(at[-1], "\"'") ? at - 1 : at);
    bool listed = follows(in, end, ",");
    while (follows(in, end, ",") || follows(in, end, "=")) {
        /* A section's name comes first, so a text's first line is no entry. */
        const char *line = memrchr(in->text, '\n', (size_t)(end - in->text));
        if (!line)
            return NULL;
        const char *key = line + strspn(line, "\n \t"), *equals = key + strspn(key, KEY_BYTES);
        equals += strspn(equals, " \t");
        if (*equals == '=')
            return listed || equals + 1 == end ? key : NULL;
        if (!listed)
            return NULL;
        end = before_space(in, line);
    }
    return NULL;
}

static bool key_is(const char *key, const char *name)
{
    return strncasecmp(key, name, strlen(name)) == 0 && is_one_of(key[strlen(name)], " \t=.");
}

/* A preset of [decode], or the switch of [offload]. */
static bool is_model_keyword(const char *value, size_t length)
{
    const char *keywords = MODEL_PRESETS " on off";
    for (char word[32]; text_next_word(&keywords, word, sizeof word);)
        if (strlen(word) == length && strncasecmp(value, word, length) == 0)
            return true;
    return false;
}

/* Of the value that starts `at` if its key makes it a path, which may look like any phrase. */
static size_t keyed_path(const path_context *in, const char *at)
{
    const char *key = is_one_of(*at, " \t\r\n,\"'") ? NULL : key_of_value(in, at);
    if (!key)
        return 0;
    bool is_model = key_is(key, "model") || key_is(key, "models");
    if (!is_model && !key_is(key, "source") && !key_is(key, "expect"))
        return 0;
    char end = (char)(is_one_of(at[-1], "\"'") ? at[-1] : is_model ? ',' : '\n');
    size_t length = strcspn(at, (char[]){end, '\r', '\n', '\0'});
    const char *comment = end == at[-1] && end != ',' ? NULL : memmem(at, length, " ;", 2);
    length = (size_t)(before_blanks(in, comment ? comment : at + length) - at);
    bool tells = is_model && !ends_as_file(at, length) && !is_model_keyword(at, length);
    return tells || memchr(at, '/', length) ? length : 0;
}

/* Of a value that is a file in a folder, as in "in My Work/lr=3/x.npy"; else 0. An '=' is a
 * folder's unless it follows what may be the next key of a case's name. */
static size_t file_in_folder(const char *value)
{
    size_t most = span(value, ",;\"\r\n");
    bool in_folder = false, may_be_key = false;
    for (size_t i = 0; i < most; i++) {
        if ((value[i] == '=' && may_be_key) || strncmp(value + i, " -", 2) == 0)
            return 0;
        in_folder |= value[i] == '/';
        may_be_key = value[i] == ' ' || (may_be_key && value[i] != '/');
        if (in_folder && (i + 1 == most || value[i + 1] == ' ') && ends_as_file(value, i + 1))
            return i + 1;
    }
    return 0;
}

static bool is_rooted(const char *word)
{
    return is_one_of(*word, "~$") || word[strspn(word, ".")] == '/';
}

static bool looks_like_path(const path_context *in, const char *word, size_t length)
{
    const char *slash = memchr(word, '/', length);
    if (!slash || is_quotient(in, word, length))
        return false;
    if (is_rooted(word) || ends_as_file(word, length))
        return true;
    /* "upload/download" is a phrase, and "M/N/K" names macros. */
    bool lower_case = false;
    for (size_t i = 0; i < length; i++)
        lower_case |= islower((unsigned char)word[i]) != 0;
    return !in->from_vendor && lower_case && memrchr(word, '/', length) != slash;
}

/* A folder's name may hold spaces and punctuation: the path goes on if a slash is still to come
 * before the clause ends, or a file's name. */
static size_t continued(const path_context *in, const char *path, size_t length)
{
    bool spaced = false;
    for (size_t at = length; !ends_as_file(path, length) && at < length + LONGEST_NAME;) {
        char gap = path[at];
        if (!gap || is_one_of(gap, "\n\r\t\"<") || (spaced && gap == '=') ||
            (is_one_of(gap, ",;:'") && path[at + 1] == ' '))
            break;
        spaced |= gap == ' ';
        const char *word = path + ++at;
        size_t size = span(word, WORD_ENDS);
        if (is_curly_quote(word))
            break;
        if (is_one_of(gap, " ,:=([{") && size > 1 && (*word == '-' || is_rooted(word)))
            break;
        at += size;
        if (ends_as_file(word, size) || (memchr(word, '/', size) && !is_quotient(in, word, size)))
            length = at;
    }
    return length;
}

/* A last folder with a space in it ends only where its quotes or its value do. */
static size_t enclosed(const path_context *in, const char *path)
{
    char quote = (char)(path > in->text ? path[-1] : '\0');
    size_t length = 0;
    if (is_one_of(quote, QUOTES)) {
        length = span(path, (char[]){quote, '\n', '\0'});
        length -= length && path[length - 1] == '\\';
    } else if (follows(in, path, "= ")) {
        length = span(path, ",;\r\n");
    }
    const char *option = memmem(path, length, " -", 2);
    return option ? (size_t)(option - path) : length;
}

static bool starts_word(const path_context *in, const char *at)
{
    return at == in->text || is_one_of(at[-1], WORD_STARTS) || follows(in, at, "‘") ||
           follows(in, at, "“") || (at[-1] == '>' && !follows(in, at, "<path>"));
}

/* Of the word `at` if a path starts with it, or else 0. */
static size_t first_word(const path_context *in, const char *at)
{
    bool starts = starts_word(in, at), wanted = follows_path_option(in, at);
    if (!starts && !wanted)
        return 0;
    if (isalpha((unsigned char)*at) && strncmp(at + 1, ":\\", 2) == 0)
        return span(at, "\r\n\t,;\"");
    size_t word = span(at, WORD_ENDS);
    bool has_slash = memchr(at, '/', word);
    if (*at == '-') {
        /* An option that we know stays, and its value is found later. Any other goes whole. */
        for (size_t i = 2; i < word; i++) {
            if (follows_path_option(in, at + i))
                return 0;
        }
        return has_slash && !is_quotient(in, at, word) ? word : 0;
    }
    if (wanted)
        return has_slash || !ends_as_file(at, word) ? word : 0;
    /* "work/My Kernels/k.cl" shows what it is only at its end. */
    const size_t whole = has_slash && !is_quotient(in, at, word) ? continued(in, at, word) : 0;
    const bool goes_on = ends_as_file(at, whole) && memchr(at + word, '/', whole - word);
    return goes_on || looks_like_path(in, at, word) ? word : 0;
}

static size_t path_length(const path_context *in, const char *at)
{
    size_t value = keyed_path(in, at);
    if (value || is_one_of(*at, WORD_STARTS WORD_ENDS))
        return value;
    value = *at != '-' && starts_value(in, at) ? file_in_folder(at) : 0;
    if (value)
        return value;
    size_t word = first_word(in, at);
    if (word == 0)
        return 0;
    size_t length = continued(in, at, word), whole = enclosed(in, at);
    return whole > length && !ends_as_file(at, length) ? whole : length;
}

size_t path_to_hide(const path_context *in, const char *at)
{
    size_t length = path_length(in, at);
    const char *last = memrchr(at, '/', length);
    return last && ends_as_file(at, length) ? (size_t)(last - at) : length;
}
