/* perf's names for the generic hardware, cache and software events. */
#include "event_sources.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <stdint.h>
#include <strings.h>

static const struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
};

/* Each list is in the order of the kernel's numbers. A cache event is named by one word from each. */
enum { SPELLINGS = 5 };
typedef const char *const spellings[SPELLINGS];

static spellings caches[] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static spellings operations[] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static spellings results[] = {{"refs", "Reference", "ops", "access"}, {"misses", "miss"}};

static uint64_t cache_config(uint64_t cache, uint64_t operation, uint64_t result)
{
    return cache | operation << 8 | result << 16;
}

static const char *cache_event_name(size_t cache, size_t operation, bool misses)
{
    AUTO_FREE char *name = misses ? text_format("%s-%s-misses", caches[cache][0], operations[operation][0])
                                  : text_format("%s-%s", caches[cache][0], operations[operation][1]);
    return text_intern(name);
}

/* Moves past the word that the text starts with, and past its dash. Gives the word's number, or -1. */
static int take_word(const char **text, spellings *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < SPELLINGS && words[i][j]; j++) {
            size_t length = strlen(words[i][j]);
            if (strncasecmp(*text, words[i][j], length))
                continue;
            const char *end = *text + length;
            if (!end[0] || (end[0] == '-' && end[1])) {
                *text = end + (end[0] == '-');
                return (int)i;
            }
        }
    }
    return -1;
}

/* As in perf, a missing operation means loads, and a missing result all accesses. */
static const char *cache_event_find(const char *name, struct perf_event_attr *attributes)
{
    int cache = take_word(&name, caches, ARRAY_SIZE(caches));
    int operation = take_word(&name, operations, ARRAY_SIZE(operations));
    int result = take_word(&name, results, ARRAY_SIZE(results));
    if (cache < 0 || *name || (operation < 0 && result < 0))
        return NULL;
    attributes->type = PERF_TYPE_HW_CACHE;
    attributes->config = cache_config(cache, MAX(operation, 0), MAX(result, 0));
    return cache_event_name(cache, MAX(operation, 0), result == PERF_COUNT_HW_CACHE_RESULT_MISS);
}

const char *generic_event_find(const char *name, struct perf_event_attr *attributes)
{
    for (const struct generic_event *event = generic_events;
         event < generic_events + ARRAY_SIZE(generic_events); event++) {
        if (strcasecmp(name, event->name) == 0 || (event->alias && strcasecmp(name, event->alias) == 0)) {
            attributes->type = event->type;
            attributes->config = event->config;
            return text_intern(event->name);
        }
    }
    return cache_event_find(name, attributes);
}

const char *generic_event_name(const struct perf_event_attr *attributes)
{
    /* The upper half of the config selects the PMU of one kind of core. */
    uint32_t config = (uint32_t)attributes->config;
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
        if (generic_events[i].type == attributes->type && generic_events[i].config == config)
            return text_intern(generic_events[i].name);
    /* It counts nothing, so it is not in the table of what -e accepts. */
    bool is_dummy = attributes->type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY;
    return is_dummy ? text_intern("dummy") : NULL;
}

void generic_event_list(enum event_family family, struct event_names *names)
{
    if (family == EVENT_CACHE) {
        for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
            for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++)
                for (int misses = 0; misses < 2; misses++)
                    VECTOR_PUSH(&names->list,
                                (struct event_name){cache_event_name(cache, operation, misses)});
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
        const struct generic_event *event = &generic_events[i];
        if ((event->type == PERF_TYPE_HARDWARE) == (family == EVENT_HARDWARE))
            VECTOR_PUSH(&names->list,
                        (struct event_name){text_intern(event->name), text_intern(event->alias)});
    }
}
