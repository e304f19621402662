/* The cuguard command. Each subcommand is a function of its arguments; the default one runs a
 * program. */
#include "cli/commands.h"
#include <string.h>

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "doctor") == 0)
        return cg_doctor_command(count - 1, arguments + 1);
    if (count > 1 && strcmp(arguments[1], "report") == 0)
        return cg_report_command(count - 1, arguments + 1);
    return cg_run_command(count > 0 ? arguments + 1 : arguments);
}
