/* Built twice, with two values of LENGTH, so that one address has two sets of bounds in turn. */
#include <stddef.h>

#ifndef LENGTH
#define LENGTH 4
#endif

int plugin_table[LENGTH];

int use_local(int (*download)(void *, size_t), size_t excess) {
    int plugin_local[LENGTH];
    return download(plugin_local, sizeof plugin_local + excess);
}

int use_global(int (*download)(void *, size_t), size_t excess) {
    return download(plugin_table, sizeof plugin_table + excess);
}
