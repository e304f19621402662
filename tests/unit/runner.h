/* Each unit-test program defines test_suite; runner.c supplies main. */
#pragma once

#include <check.h>
#include <stdint.h>

Suite *test_suite(void);

/* A suite of the tests given. */
#define SUITE_OF(name, ...) suite_of(name, (const TTest *[]){__VA_ARGS__, NULL})
Suite *suite_of(const char *name, const TTest **tests);

/* The next number of a seeded sequence, for property tests. */
uint64_t next_random(uint64_t *state);
