/* Untranslated words for numbers, on any glibc. Signal-safe. */
#pragma once

/* "SEGV" for SIGSEGV. */
const char *cg_signal_abbreviation(int number);
const char *cg_error_description(int error);
