/* The full screen of --top. Only the lines that changed are sent. */
#pragma once

#include "hstack/base/error.h"
#include "keyboard.h"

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
