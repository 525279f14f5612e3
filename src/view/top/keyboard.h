/* The keys of a terminal that is in non-canonical mode. */
#pragma once

/* Any other key is its character, or 0. */
enum key { NO_KEY = -1, UP = 256, DOWN, PAGE_UP, PAGE_DOWN, FIRST, LAST, OPEN, BACK, RESIZED, HUNG_UP };

/* The next key that was typed, or NO_KEY. */
int keyboard_read(int fd);
