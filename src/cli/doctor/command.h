/* cuguard doctor [--timeout=SECONDS] [PROGRAM] */
#pragma once

/* Takes the arguments after "doctor". Returns 0 if cuguard works here, and 1 if not. */
int cg_doctor_command(char **arguments);
