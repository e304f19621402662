/* The probe answers in lines, each of which starts with one of these. Other lines are ignored. */
#pragma once

#define CG_ANSWER_ABSENT "absent: " /* why the library did not load */
#define CG_ANSWER_PATH "path: "
#define CG_ANSWER_SIMULATED "simulated: "
#define CG_ANSWER_VERSION "version: "
#define CG_ANSWER_ERROR "CUDA error: " /* its number first */
#define CG_ANSWER_DEVICE "device: "
#define CG_ANSWER_EXCLUSIVE "exclusive: "
#define CG_ANSWER_HOLDER "holder: "
#define CG_ANSWER_SOURCE "source: " /* of the list of holders */
#define CG_ANSWER_LINE "line of the copy: "
#define CG_ANSWER_RETURNED "the copy returned: "
