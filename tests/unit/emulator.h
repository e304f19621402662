/* The tests that qemu-user cannot support. tests/aarch64/emulate sets CUGUARD_TEST_QEMU. */
#pragma once

/* Why the test of that name cannot run here, or NULL. */
const char *reason_to_skip(const char *test);
