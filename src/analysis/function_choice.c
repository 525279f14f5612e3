/* Matches the name given to --annotate against the functions in the stacks. */
#include "function_choice.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/nearest.h"
#include "hstack/base/text.h"

#include <errno.h>

/* "parse" is in "http::Reader::parse<char>", "main.parse" and "parse.part.0"; not in "vector<ns::parse<T>>".
 */
static bool is_short_for(const char *name, const char *label)
{
    size_t length = strlen(name);
    int nesting = 0;
    for (const char *at = label; *at; at++) {
        bool begins = at == label || (nesting == 0 && (at[-1] == ':' || at[-1] == '.'));
        if (begins && strncmp(at, name, length) == 0 && strchr("<.[", at[length]))
            return true;
        nesting += (*at == '<') - (*at == '>');
    }
    return false;
}

static struct error *no_such_function(const struct function_choice *choice, enum state_filter states,
                                      const char *name)
{
    struct nearest nearest = {.wanted = name};
    VECTOR_FOR_EACH (row, &choice->locations)
        nearest_offer(&nearest, row->label);
    AUTO_FREE char *near = nearest_list(&nearest);
    const char *stacks = states == ALL_STATES ? "" : states == ON_CPU ? " on CPU" : " off CPU";
    if (near)
        return error_new(ENOENT, "--annotate %s: no stack%s has that function. Did you mean %s?", name,
                         stacks, near);
    return error_new(ENOENT,
                     "--annotate %s: no stack%s has that function. --sort symbol lists those that were seen.",
                     name, stacks);
}

struct error *function_choose(const struct profile *profile, enum state_filter states, const char *name,
                              struct function_choice *choice)
{
    /* gdb and perf print parameters, which our names lack. */
    AUTO_FREE char *typed = xstrdup(name);
    char *parameters = strrchr(typed, '(');
    if (parameters && parameters > typed && text_ends_with(typed, ")") &&
        !text_ends_with(typed, "operator()"))
        *parameters = '\0';
    const char *whole = text_intern(name), *bare = text_intern(typed);

    const char *exact = NULL;
    bool any = false;
    for (struct tally_walk walk = {profile, states, .merges_threads = true}; walk_next(&walk);) {
        VECTOR_FOR_EACH (call, &walk.calls->list) {
            struct chosen_location *row = TABLE_ROW(&choice->locations, call->location);
            if (row->label)
                continue;
            row->label = call_label(call, false);
            if (exact != whole && (row->label == whole || row->label == bare))
                exact = row->label;
            any |= is_short_for(bare, row->label);
        }
    }
    if (!exact && !any)
        return no_such_function(choice, states, name);
    VECTOR_FOR_EACH (row, &choice->locations)
        if (exact ? row->label != exact : !is_short_for(bare, row->label))
            row->label = NULL;
    return NULL;
}

void function_choice_free(struct function_choice *choice)
{
    TABLE_FREE(&choice->locations);
}
