/* Builds the calls of one stack: adds the frames of tail calls, and formats the arguments. */
#include "hstack/symbolize/detail.h"

#include "activation.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"
#include "main_frame.h"
#include "sources.h"
#include "tail_calls.h"

enum { WINDOW_SIZE = 8 * MOST_EVALUATIONS };

/* The calls are built outermost first, as entry values depend on the caller's. No value depends on more than
 * MOST_EVALUATIONS callers, so only the latest activations are kept. They fill the arrays from the end. */
struct call_builder {
    struct stack_context stack;
    bool wants_arguments;
    struct call_list *calls;
    struct activation *latest;
    struct activation activations[WINDOW_SIZE];
    struct entry_values entry_values[WINDOW_SIZE];
};

static struct activation activation_of(struct frame frame, const struct frame_state *state)
{
    struct image *image = frame.site->module->image;
    site_resolve(frame.site);
    bool may_have_dwarf = image && frame.site->locations[frame.site->location_count - 1].line;
    struct activation activation = {frame, frame_bias(&frame), .state = *state};
    activation.pc_info = may_have_dwarf ? image_pc_info(image, frame.site->address) : NULL;
    activation.is_interrupted = frame.pc - activation.bias == frame.site->address;
    return activation;
}

/* The value of an indirect call's DW_AT_call_target. */
static struct code_point indirect_target(const struct stack_context *stack, const struct activation *caller,
                                         const struct call_site *call)
{
    uint64_t address;
    bool known = call->target_expression.count &&
                 value_of_expression(stack, caller, &call->target_expression, &address);
    const struct code_region *region = known ? code_map_region(stack->map, address) : NULL;
    return region ? (struct code_point){region->module->image, address - region->bias}
                  : (struct code_point){0};
}

static const struct tail_call_chain *find_chain(const struct stack_context *stack,
                                                const struct activation *caller, struct call_site *call,
                                                const struct activation *callee)
{
    const struct site *site = callee->frame.site;
    struct code_point entry = {site->module->image,
                               callee->pc_info ? callee->pc_info->function->entry : site->function_start};
    if (!entry.image || !entry.address)
        return NULL;
    return tail_call_chain_find(stack->trace, call, indirect_target(stack, caller, call), entry);
}

/* The load bias is known only for the files that the stack has frames in. */
static bool find_bias(const struct stack_context *stack, size_t near, const struct image *image,
                      uint64_t *bias)
{
    for (size_t depth = stack->trace->depth, i = 0; i < depth; i++) {
        const struct frame *frame = &stack->trace->frames[(near + i) % depth];
        *bias = frame_bias(frame);
        if (frame->site->module->image == image)
            return true;
    }
    return false;
}

static void add_argument(struct call *call, const char *name, char *value)
{
    call->arguments[call->argument_count++] = (struct argument){name, value};
}

/* gdb writes "x=x@entry=1" for a value that is as it was passed, and "x=2, x@entry=1" for one that is not. */
static void add_parameter(const struct stack_context *stack, const struct activation *activation,
                          const struct parameter *parameter, struct call *call)
{
    const struct value_type *type = &parameter->type;
    struct parameter_value now = {0}, passed = {0};
    if (type->kind != VALUE_AGGREGATE)
        now = value_now(stack, activation, parameter,
                        type->is_reference ? stack->snapshot->arch->word_size : type->size);
    if (type->kind != VALUE_AGGREGATE && !type->is_reference)
        passed = value_at_entry(stack, activation, parameter);

    AUTO_FREE char *text = value_format(stack, type, &now);
    if (passed.state != VALUE_KNOWN) {
        add_argument(call, parameter->name, TAKE(text));
    } else if (now.state == VALUE_KNOWN && memcmp(now.bytes, passed.bytes, type->size) == 0) {
        add_argument(call, parameter->name, concat(parameter->name, "@entry=", text, NULL));
    } else {
        AUTO_FREE char *name = concat(parameter->name, "@entry", NULL);
        add_argument(call, parameter->name, TAKE(text));
        add_argument(call, text_intern(name), value_format(stack, type, &passed));
    }
}

/* Moves the values into the array's allocation, as most are far smaller than malloc's smallest chunk. */
static struct argument *pack(const struct argument *arguments, size_t count)
{
    size_t size = count * sizeof *arguments;
    for (size_t i = 0; i < count; i++)
        size += strlen(arguments[i].value) + 1;
    struct argument *packed = xmalloc(size);
    char *text = (char *)(packed + count);
    for (size_t i = 0; i < count; i++) {
        packed[i] = (struct argument){arguments[i].name, text};
        text = stpcpy(text, arguments[i].value) + 1;
        free(arguments[i].value);
    }
    return packed;
}

/* Go's own table, which gives a site its locations, and its DWARF may disagree about inlined calls. */
static void add_arguments(const struct stack_context *stack, const struct activation *activation,
                          size_t scope, struct call *call)
{
    const struct pc_info *pc_info = activation->pc_info;
    bool is_outermost = scope + 1 == call->site->location_count;
    if (!pc_info || (!is_outermost && pc_info->scope_count != call->site->location_count))
        return;
    parameter_list parameters = pc_info->scopes[is_outermost ? pc_info->scope_count - 1 : scope];
    if (parameters.count == 0)
        return;
    AUTO_FREE struct argument *unpacked = call->arguments = xmalloc(2 * parameters.count * sizeof *unpacked);
    VECTOR_FOR_EACH (parameter, &parameters)
        add_parameter(stack, activation, parameter, call);
    call->arguments = pack(unpacked, call->argument_count);
}

static void slide_window(struct call_builder *builder)
{
    enum { KEPT = MOST_EVALUATIONS + 1, FIRST_KEPT = WINDOW_SIZE - KEPT };
    for (size_t i = 0; i < KEPT; i++) {
        builder->entry_values[FIRST_KEPT + i] = builder->entry_values[i];
        builder->activations[FIRST_KEPT + i] = builder->activations[i];
        builder->activations[FIRST_KEPT + i].entry_values = &builder->entry_values[FIRST_KEPT + i];
    }
    builder->activations[WINDOW_SIZE - 1].entered_by = NULL;
    builder->latest = &builder->activations[FIRST_KEPT];
}

static void add_activation(struct call_builder *builder, const struct activation *added)
{
    if (builder->latest == builder->activations)
        slide_window(builder);
    struct activation *activation = --builder->latest;
    *activation = *added;
    activation->entry_values = &builder->entry_values[activation - builder->activations];
    *activation->entry_values = (struct entry_values){0};

    const struct site *site = activation->frame.site;
    for (size_t i = site->location_count; i-- > 0;) {
        struct call *call = VECTOR_PUSH(&builder->calls->list,
                                        (struct call){activation->frame.pc, site, &site->locations[i]});
        call->kind = i + 1 < site->location_count ? CALL_INLINED
                     : activation->is_tail        ? CALL_TAIL
                                                  : CALL_PLAIN;
        if (builder->wants_arguments)
            add_arguments(&builder->stack, activation, i, call);
    }
}

/* Adds the tail calls between the latest activation and `callee`, which is frame `index` of the trace.
 * Returns the call or the jump that entered `callee`, or NULL. */
static struct call_site *add_tail_calls(struct call_builder *builder, const struct activation *callee,
                                        size_t index)
{
    const struct stack_context *stack = &builder->stack;
    const struct activation *caller = builder->latest;
    if (!caller->pc_info || caller->is_interrupted)
        return NULL;
    struct call_site *call = subprogram_call_at(caller->pc_info->function, caller->pc_info->address);
    const struct tail_call_chain *chain = call ? find_chain(stack, caller, call, callee) : NULL;
    for (size_t i = 0; chain && i < chain->length; i++) {
        struct call_site *jump = chain->tail_calls[i];
        struct image *image = jump->function->image;
        uint64_t bias;
        if (!find_bias(stack, index, image, &bias)) {
            call = NULL;
            continue;
        }
        struct site *site = profile_site(code_map_profile(stack->map), image->module, jump->address);
        struct activation tail =
            activation_of((struct frame){jump->pc + bias, site}, &builder->latest->state);
        tail.is_tail = true;
        tail.is_interrupted = false;
        tail.entered_by = call;
        add_activation(builder, &tail);
        call = tail.pc_info ? jump : NULL;
    }
    return chain ? call : NULL;
}

static void reverse(struct call *calls, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct call outer = calls[i];
        calls[i] = calls[count - 1 - i];
        calls[count - 1 - i] = outer;
    }
}

static void prepare_trace(const struct trace *trace)
{
    for (size_t i = trace_depth_to_main(trace, &(enum trace_end){0}); i-- > 0;) {
        const struct site *site = trace->frames[i].site;
        struct image *image = site->module->image;
        if (!image || site->location_count || image_is_preloading(image))
            continue;
        const struct pc_info *info = activation_of(trace->frames[i], &(struct frame_state){0}).pc_info;
        if (info)
            subprogram_read_calls(info->function);
    }
}

void trace_details_prepare(const struct trace *const *traces, size_t count)
{
    /* The innermost frame is shown in any case, and is mostly libc's. */
    for (size_t i = 0; i < count; i++)
        if (traces[i]->depth && traces[i]->frames[0].site->module->image)
            image_preload(traces[i]->frames[0].site->module->image);
    for (size_t i = 0; i < count; i++)
        prepare_trace(traces[i]);
}

struct call_list *trace_detail(const struct trace *trace, struct frame_states *states,
                               const struct snapshot *snapshot, struct code_map *map,
                               struct detail_options options)
{
    enum { FRAMES_PER_SHRINK = 1 << 14 };
    struct call_list *calls = NEW(struct call_list, .has_packed_values = true);
    AUTO_FREE struct call_builder *builder = xmalloc(sizeof *builder);
    builder->stack = (struct stack_context){trace, snapshot, map, options.strings};
    builder->wants_arguments = options.arguments;
    builder->calls = calls;
    builder->latest = builder->activations + WINDOW_SIZE;

    size_t depth = trace_depth_to_main(trace, &calls->end);
    for (size_t i = 0; i < depth; i++) {
        site_resolve(trace->frames[i].site);
        calls->list.capacity += trace->frames[i].site->location_count;
    }
    calls->list.items = xmalloc(calls->list.capacity * sizeof *calls->list.items);
    for (size_t i = trace->depth; i-- > 0;) {
        struct frame_state state = frame_states_pop(states);
        if (i >= depth)
            continue;
        struct activation activation = activation_of(trace->frames[i], &state);
        activation.is_top = i == 0;
        activation.entered_by = i + 1 < depth ? add_tail_calls(builder, &activation, i) : NULL;
        add_activation(builder, &activation);
        if (i % FRAMES_PER_SHRINK == 0)
            frame_states_shrink(states);
    }
    reverse(calls->list.items, calls->list.count);
    return calls;
}

static bool uses_any(const struct expression *location, uint64_t registers)
{
    unsigned number;
    return location->count == 1 && operation_register(location->operations, &number) &&
           number < REGISTER_COUNT && registers & REGISTER_BIT(number);
}

bool detail_lacks_register(const struct arch *arch, const struct frame *frames, struct frame_states states)
{
    while (states.count) {
        const struct site *site = frames[states.count - 1].site;
        uint64_t unknown = arch->callee_saved & ~frame_states_pop(&states).registers.known;
        if (!unknown || site->module->is_system || !site->module->image)
            continue;
        const struct pc_info *pc_info = image_pc_info(site->module->image, site->address);
        for (size_t scope = 0; pc_info && scope < pc_info->scope_count; scope++)
            VECTOR_FOR_EACH (parameter, &pc_info->scopes[scope])
                if (uses_any(&parameter->location, unknown))
                    return true;
    }
    return false;
}
