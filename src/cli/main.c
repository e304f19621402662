/* The cuguard command. Each subcommand is a function of its arguments; the default one runs a
 * program. */
#include "cli/run.h"

int main(int count, char **arguments) {
    return cg_run_command(count > 0 ? arguments + 1 : arguments);
}
