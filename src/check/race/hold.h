/* Holds the calling thread until queued work ends. Work that ends meanwhile was waiting for nothing
 * that this thread does next, which turns a suspected race into a proven one. */
#pragma once

#include "model/order.h"

/* Until the marker lands, or without one, until the stream is idle. False if patience ran out, of
 * which there is less each time that it does. */
bool cg_hold_for(struct cg_stream *stream, struct cg_marker marker);
