/* Profiles written as text, whose right answers are known. */
#pragma once

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/view/format.h"

#include <regex.h>
#include <setjmp.h>

#include <cmocka.h>

static inline void guard_profile(struct profile **profile)
{
    profile_free(*profile);
}

#define PROFILE(name) CLEANUP(guard_profile) struct profile *name = made_profile()

/* One process, "app", with one thread. */
static inline struct profile *made_profile(void)
{
    struct profile *profile = profile_new();
    profile_add_thread(profile, profile_add_process(profile, 100, "app"), 100, "app");
    return profile;
}

static inline struct module *made_module(struct profile *profile, const char *path)
{
    VECTOR_FOR_EACH (module, &profile->modules)
        if (strcmp((*module)->path, path) == 0)
            return *module;
    return profile_add_module(profile, *path == '[' ? MODULE_KERNEL : MODULE_FILE, path);
}

/* [MODULE!]FUNCTION[@FILE:LINE]. A function such as 0x40+8 has no name, and starts at 0x40. */
static inline struct frame made_frame(struct profile *profile, char *text)
{
    uint64_t address = (uintptr_t)text_intern(text);
    struct module *module = made_module(profile, strchr(text, '!') ? strsep(&text, "!") : "/bin/app");
    struct site *site = profile_site(profile, module, address);
    if (!site->location_count) {
        const char *function = strsep(&text, "@"), *file = text_intern(strsep(&text, ":"));
        site->function_start = strtoull(function, NULL, 0);
        site->location_count = 1;
        site->locations =
            NEW(struct location, .function = site->function_start ? NULL : text_intern(function),
                .file = file, .path = file, .line = text ? strtoul(text, NULL, 10) : 0);
    }
    return (struct frame){address, site};
}

/* Frames are separated by spaces, the innermost first. */
static inline const struct trace *made_trace(struct profile *profile, const char *text, enum trace_end end)
{
    AUTO_FREE char *copy = xstrdup(text);
    VECTOR(struct frame) frames = {0};
    for (char *rest = copy; rest && *rest;)
        VECTOR_PUSH(&frames, made_frame(profile, strsep(&rest, " ")));
    const struct trace *trace = profile_trace(profile, frames.items, frames.count, end);
    VECTOR_FREE(&frames);
    return trace;
}

static inline void add_samples(struct profile *profile, unsigned count, struct tally_key key)
{
    while (count--)
        profile_add_sample(profile, key, 0, 10 * MILLISECOND);
}

static inline void add_running(struct profile *profile, unsigned count, const char *stack)
{
    add_samples(profile, count,
                (struct tally_key){profile->threads.items[0], made_trace(profile, stack, TRACE_COMPLETE)});
}

static inline struct thread *made_thread(struct profile *profile, const char *name)
{
    return profile_add_thread(profile, profile->processes.items[0], 100 + (pid_t)profile->threads.count,
                              name);
}

static inline void add_waiting(struct profile *profile, unsigned count, struct thread *thread,
                               const char *stack, struct wait wait)
{
    add_samples(profile, count,
                (struct tally_key){thread, made_trace(profile, stack, TRACE_COMPLETE),
                                   profile_wait(profile, &wait), STATE_WAITING});
}

static inline char *shown_by(const struct format *format, const struct profile *profile,
                             const struct view_options *options)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    struct error *error = format->write(out, profile, options);
    if (error)
        fprintf(out, "error: %s", error->message);
    error_free(error);
    fclose(out);
    return text;
}

#define SHOWN(name, format, profile, ...) \
    AUTO_FREE char *name = shown_by(format, profile, &(struct view_options){__VA_ARGS__})

static inline bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

#define assert_shows(text, pattern) \
    do { \
        if (!matches(text, pattern)) \
            fail_msg("nothing matches %s in:\n%s", pattern, text); \
    } while (0)

#define assert_lacks(text, pattern) \
    do { \
        if (matches(text, pattern)) \
            fail_msg("%s matches in:\n%s", pattern, text); \
    } while (0)
