/* Reads the records of tasks that were on no thread. */
#include "reader.h"

void read_tasks(struct recording_reader *reader, struct cursor *in)
{
    const struct read_process *process = CURSOR_ITEM(in, &reader->processes);
    const struct trace **trace = CURSOR_ITEM(in, &reader->traces);
    const struct trace **creator = CURSOR_OPTIONAL_ITEM(in, &reader->traces);
    const char *kind = reader_text(reader, in), *reason = reader_text(reader, in);
    uint64_t is_internal = cursor_varint(in), count = cursor_varint(in);
    if (!cursor_require(in, !in->failed && kind && count && count <= MOST_TASKS_IN_RECORD) || !process ||
        !trace || !reader_can_add(reader, in, count))
        return;

    struct parked_task tasks[MOST_TASKS_IN_RECORD];
    for (uint64_t i = 0, id = 0; i < count; i++) {
        id += unzigzag(cursor_varint(in));
        tasks[i] = (struct parked_task){id, reader_text(reader, in)};
    }
    struct task_key key = {process->process, kind, reason, *trace, creator ? *creator : NULL};
    for (uint64_t i = 0; i < count && !in->failed && process->process; i++)
        task_groups_add(&reader->profile->task_groups, key, tasks[i])->is_internal = is_internal;
}
