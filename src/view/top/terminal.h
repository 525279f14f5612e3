/* The few ncurses operations that --top needs. */
#pragma once

#include "hstack/base/error.h"

/* Any other key is its character. */
enum key { NO_KEY = -1, UP = 256, DOWN, PAGE_UP, PAGE_DOWN, FIRST, LAST, OPEN, BACK, RESIZED, HUNG_UP };

enum look { LOOK_PLAIN, LOOK_BOLD, LOOK_SELECTED };

struct error *terminal_open(void);
void terminal_close(void);

int terminal_rows(void);
int terminal_columns(void);

void terminal_erase(void);
/* The text must be escaped. What does not fit is left out. */
void terminal_line(int row, enum look look, const char *text);
void terminal_flush(void);

int terminal_key(void);
