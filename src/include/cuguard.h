/* cuguard's public interface. A program needs none of it: linking with -lcuguard is enough. */
#ifndef CUGUARD_H
#define CUGUARD_H

#define CUGUARD_VERSION_MAJOR 0
#define CUGUARD_VERSION_MINOR 1

/* The exit status of a run with a finding, unless the exitcode option changes it. */
#define CUGUARD_EXIT_FINDING 86

#endif
