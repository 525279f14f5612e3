/* Turns the bytes and escape sequences of xterm, rxvt, tmux and the Linux console into keys. */
#include "keyboard.h"

#include "hstack/base/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* An escape that nothing follows within this many milliseconds is the Esc key. */
enum { ESCAPE_DELAY = 25, ESCAPE = '\033' };

static int read_byte(int fd, int timeout)
{
    unsigned char byte;
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout)) <= 0)
        return NO_KEY;
    return TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1 ? byte : HUNG_UP;
}

/* What follows "ESC [" or "ESC O": parameters, and then one final byte. */
static int read_sequence(int fd)
{
    static const int by_letter[] = {
        ['A'] = UP, ['B'] = DOWN, ['C'] = OPEN, ['D'] = BACK, ['H'] = FIRST, ['F'] = LAST, ['M'] = OPEN};
    static const int by_number[] = {[1] = FIRST, [4] = LAST, PAGE_UP, PAGE_DOWN, FIRST, LAST};
    char parameters[16] = "";
    size_t length = 0;
    int byte;
    while ((byte = read_byte(fd, ESCAPE_DELAY)) >= '0' && byte <= '?')
        if (length + 1 < sizeof parameters)
            parameters[length++] = (char)byte;
    /* The Linux console's F1 to F5 are "ESC [ [" and a letter. */
    if (byte == '[')
        read_byte(fd, ESCAPE_DELAY);
    unsigned long number = strtoul(parameters, NULL, 10);
    if (byte == '~')
        return number < ARRAY_SIZE(by_number) ? by_number[number] : 0;
    return (size_t)byte < ARRAY_SIZE(by_letter) ? by_letter[byte] : 0;
}

int keyboard_read(int fd)
{
    int byte = read_byte(fd, 0);
    if (byte == ESCAPE) {
        while (byte == ESCAPE)
            byte = read_byte(fd, ESCAPE_DELAY);
        if (byte == NO_KEY)
            return BACK;
        if (byte == '[' || byte == 'O')
            return read_sequence(fd);
    }
    switch (byte) {
    case 'k':
        return UP;
    case 'j':
        return DOWN;
    case '\n':
    case '\r':
        return OPEN;
    case '\b':
    case '\177':
        return BACK;
    default:
        return byte;
    }
}
