/* Built with different values of NAME, it gives libraries alike in all but one local name. */
#ifndef NAME
#define NAME first
#endif

void print_caller(void);

static __attribute__((noinline)) void NAME(void) {
    print_caller();
}

void run(void) {
    NAME();
}
