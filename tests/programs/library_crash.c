/* A program that crashes in a library. With -DLIBRARY, it is that library. */
#ifdef LIBRARY
static int kept;
int *volatile relocated = &kept;

__attribute__((noipa)) static void doomed(void)
{
    __builtin_trap();
}

int enter_library(void)
{
    doomed();
    return *relocated;
}
#else
int enter_library(void);

int main(void)
{
    return enter_library() + 1;
}
#endif
