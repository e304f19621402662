// The guarded locals, as nvcc's host code.
#include "guarded.cpp"
