#include "suites/kernel/expression.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEEPEST = 64 };

/* Only the member for the parser's arithmetic counts. */
typedef struct number {
    int64_t whole;
    double real;
    truth doubt; /* in a condition: TRUTH_UNKNOWN or TRUTH_ERROR if it has no value */
} number;

typedef struct parser {
    const char *text, *at;
    const json_t *names;
    bool is_real, is_condition;
    unsigned depth;
    value_error *why;
    json_t *named; /* if set: takes each name that is met, and a literal must be an integer in C */
} parser;

/* The functions stand among the operators under these letters. */
enum { LESSER = '<', GREATER = '>', DIVIDE_UP = '^' };

static bool apply_whole(char operation, int64_t a, int64_t b, int64_t *result)
{
    switch (operation) {
    case '+':
        return !__builtin_add_overflow(a, b, result);
    case '-':
        return !__builtin_sub_overflow(a, b, result);
    case '*':
        return !__builtin_mul_overflow(a, b, result);
    case LESSER:
    case GREATER:
        *result = (a < b) == (operation == LESSER) ? a : b;
        return true;
    default:
        if (b == 0 || (a == INT64_MIN && b == -1))
            return false;
        *result = operation == '%' ? a % b : a / b;
        *result += operation == DIVIDE_UP && a % b != 0 && (a < 0) == (b < 0);
        return true;
    }
}

static double apply_real(char operation, double a, double b)
{
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '%':
        return fmod(a, b);
    case DIVIDE_UP:
        return ceil(a / b);
    default:
        return operation == LESSER ? fmin(a, b) : fmax(a, b);
    }
}

static bool calculate(const parser *in, char operation, number *left, number right)
{
    if (strchr("/%^", operation) && (in->is_real ? right.real == 0 : right.whole == 0))
        return value_refuse(in->why, QUOTED " divides by zero", in->text);
    if (in->is_real)
        left->real = apply_real(operation, left->real, right.real);
    bool fits = in->is_real ? isfinite(left->real)
                            : apply_whole(operation, left->whole, right.whole, &left->whole);
    return fits || value_refuse(in->why, QUOTED " overflows", in->text);
}

/* Whether either has no value. The first then stands for both. */
static bool share_doubt(number *left, number right)
{
    left->doubt = left->doubt > right.doubt ? left->doubt : right.doubt;
    return left->doubt != TRUTH_FALSE;
}

static bool apply(const parser *in, char operation, number *left, number right)
{
    if (!in->names || share_doubt(left, right) || calculate(in, operation, left, right))
        return true;
    left->doubt = TRUTH_ERROR;
    return in->is_condition;
}

/* Takes the next character if it is one of these, and gives it; else 0. */
static char take(parser *in, const char *choices)
{
    in->at = ascii_skip_spaces(in->at);
    if (!*in->at || !strchr(choices, *in->at))
        return '\0';
    return *in->at++;
}

static bool refuse_here(const parser *in, const char *expected)
{
    if (!*in->at)
        return value_refuse(in->why, QUOTED " ends where %s should be", in->text, expected);
    return value_refuse(in->why, QUOTED " has '%.20s' where %s should be", in->text, in->at,
                        expected);
}

static bool read_hexadecimal(const char *word, uint64_t *count, value_error *why)
{
    char *end;
    errno = 0;
    *count = strtoull(word, &end, 16);
    return (!*end && !errno && *count <= INT64_MAX) ||
           value_refuse(why, QUOTED " is not a hexadecimal number of up to 63 bits", word);
}

static bool read_literal(const parser *in, char *word, number *value)
{
    bool is_hexadecimal = ascii_prefix(word, "0x") != NULL;
    if (in->named && !is_hexadecimal && strpbrk(word, ".eE"))
        return false;
    char *last = word + strlen(word) - 1;
    /* As C writes 2.0f and 4u. */
    if (!is_hexadecimal && last > word && ascii_lower(*last) == (in->is_real ? 'f' : 'u'))
        *last = '\0';
    if (in->is_real && !is_hexadecimal)
        return value_real(word, &value->real, in->why);
    uint64_t count;
    if (!(is_hexadecimal ? read_hexadecimal : value_count)(word, &count, in->why))
        return false;
    *value = (number){(int64_t)count, .real = (double)count};
    return true;
}

static bool refuse_name(const parser *in, const char *name)
{
    char *words = text_copy("");
    json_t *names = (json_t *)in->names;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        text_append(&words, "%s ", json_object_iter_key(at));
    char *hint = nearest_hint(name, words);
    value_error_set(in->why, QUOTED " has no value here; %s", name, hint);
    free(hint);
    free(words);
    return false;
}

static bool read_name(const parser *in, const char *name, number *value)
{
    *value = (number){1, .real = 1};
    if (in->named)
        json_array_append_new(in->named, json_text(name));
    if (!in->names)
        return true;
    const json_t *found = json_object_get(in->names, name);
    char *lower = found ? NULL : ascii_to_lower(text_copy(name));
    if (lower)
        found = json_object_get(in->names, lower);
    free(lower);
    if (!found)
        return refuse_name(in, name);
    if (in->is_condition && json_is_null(found)) {
        value->doubt = TRUTH_UNKNOWN;
        return true;
    }
    if (json_is_string(found))
        return value_refuse(
            in->why,
            QUOTED " is not a whole number, and text can only be compared with == or !=", name);
    if (!in->is_real && !json_is_integer(found))
        return value_refuse(in->why, QUOTED " is not a whole number", name);
    *value = (number){json_integer_value(found), .real = json_number_value(found)};
    return true;
}

static bool read_sum(parser *in, number *value);
static bool read_either(parser *in, number *value);

static bool read_call(parser *in, const char *name, number *value)
{
    char operation = (char)(ascii_same(name, "min")      ? LESSER
                            : ascii_same(name, "max")    ? GREATER
                            : ascii_same(name, "div_up") ? DIVIDE_UP
                                                         : 0);
    if (!operation)
        return value_refuse(in->why, "unknown function " QUOTED "; there are min, max and div_up",
                            name);
    number second;
    return read_sum(in, value) && (take(in, ",") || refuse_here(in, "a comma")) &&
           read_sum(in, &second) && (take(in, ")") || refuse_here(in, "')'")) &&
           apply(in, operation, value, second);
}

static bool read_word(parser *in, number *value)
{
    const char *end = in->at;
    bool is_literal = ascii_is_digit(*end) || *end == '.';
    bool has_exponents = is_literal && !ascii_prefix(end, "0x");
    while (ascii_is_word(*end) || (is_literal && *end == '.') ||
           (has_exponents && (*end == '-' || *end == '+') && ascii_lower(end[-1]) == 'e'))
        end++;
    if (end == in->at)
        return refuse_here(in, "a number or a name");
    char *word = ascii_trimmed(in->at, (size_t)(end - in->at));
    in->at = end;
    bool ok = is_literal      ? read_literal(in, word, value)
              : take(in, "(") ? read_call(in, word, value)
                              : read_name(in, word, value);
    free(word);
    return ok;
}

static bool read_factor(parser *in, number *value)
{
    if (++in->depth > DEEPEST)
        return value_refuse(in->why, QUOTED " is nested over %d deep", in->text, DEEPEST);
    *value = (number){0};
    number signed_value;
    char first = take(in, in->is_condition ? "(+-!" : "(+-");
    bool ok;
    if (!first) {
        ok = read_word(in, value);
    } else if (first == '(') {
        ok = (in->is_condition ? read_either : read_sum)(in, value) &&
             (take(in, ")") || refuse_here(in, "')'"));
    } else if (first == '!') {
        ok = read_factor(in, value);
        value->whole = !value->whole;
    } else {
        ok = read_factor(in, &signed_value) && apply(in, first, value, signed_value);
    }
    in->depth--;
    return ok;
}

static bool read_chain(parser *in, const char *operations, bool (*read_part)(parser *, number *),
                       number *value)
{
    if (!read_part(in, value))
        return false;
    for (char operation; (operation = take(in, operations));) {
        number right;
        if (!read_part(in, &right) || !apply(in, operation, value, right))
            return false;
    }
    return true;
}

static bool read_product(parser *in, number *value)
{
    return read_chain(in, "*/%", read_factor, value);
}

static bool read_sum(parser *in, number *value)
{
    if (!read_chain(in, "+-", read_product, value))
        return false;
    if (!in->names)
        *value = (number){1, .real = 1};
    return true;
}

static bool take_sign(parser *in, const char *sign)
{
    const char *rest = ascii_prefix(ascii_skip_spaces(in->at), sign);
    in->at = rest ? rest : in->at;
    return rest;
}

enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4 };

/* The outcomes that the next operator accepts; 0 if there is none. */
static unsigned take_comparison(parser *in)
{
    return take_sign(in, "==")   ? IS_EQUAL
           : take_sign(in, "!=") ? IS_LESS | IS_GREATER
           : take_sign(in, "<=") ? IS_LESS | IS_EQUAL
           : take_sign(in, ">=") ? IS_GREATER | IS_EQUAL
           : take_sign(in, "<")  ? IS_LESS
           : take_sign(in, ">")  ? IS_GREATER
                                 : 0;
}

/* One side of a comparison of texts. */
typedef struct phrase {
    char *text;   /* as quoted, or a name's value, or else the word itself; NULL if there is none */
    bool is_text; /* it is quoted, or a define that is no whole number */
    bool is_unknown, is_bare;
} phrase;

static phrase take_phrase(parser *in)
{
    const char *start = ascii_skip_spaces(in->at), *end = start;
    const char *close = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    while (ascii_is_word(*end) || *end == '.')
        end++;
    in->at = close ? close + 1 : end;
    if (close)
        return (phrase){text_format("%.*s", (int)(close - start - 1), start + 1), .is_text = true};
    if (end == start)
        return (phrase){0};
    const json_t *found = json_object_getn(in->names, start, (size_t)(end - start));
    return (phrase){found ? json_as_text(found) : ascii_trimmed(start, (size_t)(end - start)),
                    json_is_string(found), json_is_null(found), !found && !ascii_is_digit(*start)};
}

/* REAL == float. If that is not what stands here, it takes nothing. */
static bool take_text_comparison(parser *in, number *value)
{
    parser ahead = *in;
    const phrase left = take_phrase(&ahead);
    const unsigned accepted = take_comparison(&ahead);
    const phrase right = take_phrase(&ahead);
    const bool unknown = left.is_unknown || right.is_unknown;
    const bool taken =
        (left.text || left.is_unknown) && (right.text || right.is_unknown) &&
        (accepted == IS_EQUAL || accepted == (IS_LESS | IS_GREATER)) &&
        strchr("&|)", *ascii_skip_spaces(ahead.at)) &&
        (left.is_text || right.is_text || (unknown && (left.is_bare || right.is_bare)));
    if (taken) {
        in->at = ahead.at;
        *value = (number){text_equal(left.text, right.text) == (accepted == IS_EQUAL),
                          .doubt = unknown ? TRUTH_UNKNOWN : TRUTH_FALSE};
    }
    free(left.text);
    free(right.text);
    return taken;
}

static bool read_comparison(parser *in, number *value)
{
    if (take_text_comparison(in, value))
        return true;
    if (!read_sum(in, value))
        return false;
    const unsigned accepted = take_comparison(in);
    if (!accepted)
        return true;
    number right;
    if (!read_sum(in, &right))
        return false;
    share_doubt(value, right);
    value->whole = (accepted & (value->whole < right.whole    ? IS_LESS
                                : value->whole == right.whole ? IS_EQUAL
                                                              : IS_GREATER)) != 0;
    /* C and Python would read 1 < a < 5 differently. */
    return !take_comparison(in) ||
           value_refuse(in->why, QUOTED " chains comparisons: join them with &&", in->text);
}

/* A part whose truth is `decisive` decides the whole. */
static bool read_logic(parser *in, const char *sign, bool decisive,
                       bool (*read_part)(parser *, number *), number *value)
{
    if (!read_part(in, value))
        return false;
    while (take_sign(in, sign)) {
        number right;
        if (!read_part(in, &right))
            return false;
        const bool decided = (!value->doubt && (value->whole != 0) == decisive) ||
                             (!right.doubt && (right.whole != 0) == decisive);
        value->whole = decided == decisive;
        if (decided)
            value->doubt = TRUTH_FALSE;
        else if (value->doubt == TRUTH_UNKNOWN || right.doubt == TRUTH_UNKNOWN)
            value->doubt = TRUTH_UNKNOWN; /* which may yet decide it */
        else
            share_doubt(value, right);
    }
    return true;
}

static bool read_both(parser *in, number *value)
{
    return read_logic(in, "&&", false, read_comparison, value);
}

static bool read_either(parser *in, number *value)
{
    return read_logic(in, "||", true, read_both, value);
}

static bool read_end(parser *in)
{
    in->at = ascii_skip_spaces(in->at);
    return !*in->at || refuse_here(in, in->is_condition ? "one of + - * / % == != < <= > >= && ||"
                                                        : "one of + - * / %");
}

truth expression_condition(const char *text, const json_t *names, value_error *why)
{
    parser in = {text, text, names, .is_condition = true, .why = why};
    number result = {0};
    if (!read_either(&in, &result) || !read_end(&in))
        return TRUTH_ERROR;
    return result.doubt ? result.doubt : result.whole ? TRUTH_TRUE : TRUTH_FALSE;
}

json_t *expression_names(const char *text)
{
    json_t *names = json_object();
    for (const char *at = text; *at;) {
        size_t length = 0;
        while (ascii_is_word(at[length]))
            length++;
        if (length && !ascii_is_digit(*at))
            json_object_setn_new(names, at, length, json_true());
        at += length ? length : 1;
    }
    return names;
}

bool expression_whole(const char *text, const json_t *names, int64_t *value, value_error *why)
{
    parser in = {text, text, names, .why = why};
    number result = {0};
    bool ok = read_sum(&in, &result) && read_end(&in);
    *value = result.whole;
    return ok;
}

json_t *expression_integer_names(const char *text)
{
    value_error ignored;
    parser in = {text, text, .why = &ignored, .named = json_array()};
    number result;
    if (read_sum(&in, &result) && read_end(&in))
        return in.named;
    json_decref(in.named);
    return NULL;
}

bool expression_real(const char *text, const json_t *names, double *value, value_error *why)
{
    parser in = {text, text, names, .is_real = true, .why = why};
    number result = {0};
    bool ok = read_sum(&in, &result) && read_end(&in);
    *value = result.real;
    return ok;
}

size_t expression_tuple(const char *text, const json_t *names, int64_t parts[3], value_error *why)
{
    /* Only a comma tells "(a, b)" from "(a + b) * c". */
    parser in = {text, text, .why = why};
    number part;
    bool is_tuple = take(&in, "(") && read_sum(&in, &part) && take(&in, ",");
    in = (parser){text, text, names, .why = why};
    if (is_tuple)
        take(&in, "(");
    parts[0] = parts[1] = parts[2] = 1;
    size_t count = 0;
    do {
        if (!read_sum(&in, &part))
            return 0;
        parts[count++] = part.whole;
    } while (is_tuple && count < 3 && take(&in, ","));
    return (!is_tuple || take(&in, ")") || refuse_here(&in, "')'")) && read_end(&in) ? count : 0;
}

bool expression_extents(const char *text, const json_t *names, uint64_t extents[3],
                        value_error *why)
{
    int64_t parts[3];
    if (!expression_tuple(text, names, parts, why))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        if (parts[axis] < 1)
            return value_refuse(why, QUOTED " comes to %" PRId64 ", and must be above zero", text,
                                parts[axis]);
        extents[axis] = (uint64_t)parts[axis];
    }
    return true;
}
