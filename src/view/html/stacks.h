/* The stacks of the HTML page: one tree, in which each stack is its parent and one more frame. */
#pragma once

#include "hstack/analysis/stack_table.h"

enum { PAGE_NONE = -1, PAGE_ROOT = 0 };

struct page_text {
    const char *key; /* interned */
};

struct page_frame {
    struct place key;
    struct call call;     /* its site is NULL for a process and for a placeholder */
    long name, line_name; /* texts */
    bool only_in_baseline;
};

struct page_stack {
    struct {
        uint32_t parent, frame;
    } key;
};

/* One tally's nodes in the tree. */
struct page_path {
    long stack;
    long lead;   /* the part of that stack that ends at the program's own call */
    long ending; /* the text that says why it is incomplete, or PAGE_NONE */
};

struct page_stacks {
    bool in_baseline; /* set it after the profile's own stacks have been added */
    TABLE(struct page_text) texts;
    TABLE(struct page_frame) frames;
    TABLE(struct page_stack) stacks; /* the first is number 1, after PAGE_ROOT */
    struct stack_table table;
    VECTOR(struct page_path) paths; /* for each stack of the table */
};

void page_stacks_init(struct page_stacks *stacks, bool names_processes);

/* Adds the stack that the walk is at. */
struct page_path page_stacks_add(struct page_stacks *stacks, const struct tally_walk *walk);

/* The text's number, or PAGE_NONE for NULL. */
long page_stacks_text(struct page_stacks *stacks, const char *text);

void page_stacks_free(struct page_stacks *stacks);
