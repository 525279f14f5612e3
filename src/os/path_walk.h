/* Resolves a path below a root without openat2. */
#pragma once

/* Gives an O_PATH descriptor, or -1 and errno. Neither ".." nor a symbolic link leads out of `root`. If that
 * is AT_FDCWD, the root and the working folder are hstack's own. A magic link of /proc counts as its text. */
int path_walk(int root, const char *path);
