/* The processes of a cgroup and of the cgroups below it. */
#pragma once

#include "hstack/os/process_list.h"

/* The cgroup's folder, in a new string. `name` is that folder, or a path within any mounted hierarchy. */
struct error *cgroup_find(const char *name, char **folder);

void cgroup_add_members(const char *folder, struct id_list *members);
