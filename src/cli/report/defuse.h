/* Makes a record's strings safe to show on a terminal and legal in XML. */
#pragma once

#include <jansson.h>

/* Spells out control characters and those that reorder text, as \x1b or \u202e, in every string
 * under `value`, whose key is `name`. Only a message and its advice keep their line breaks. Returns
 * how deep the value is nested. */
size_t cg_defuse(const char *name, json_t *value);
