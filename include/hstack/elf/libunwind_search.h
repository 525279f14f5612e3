/* libunwind's search of an .eh_frame_hdr table, which it exports but declares in no header. */
#pragma once

#include <libunwind.h>

#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table, unw_proc_info_t *info,
                        int need_unwind_info, void *context);
