/* What the self-test's program prints before and after its download. */
#pragma once

#define CG_ANSWER_LINE "line of the copy: "
#define CG_ANSWER_RETURNED "the copy returned: "
