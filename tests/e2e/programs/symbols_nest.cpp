// Calls the probe from inlined, templated and local functions.
#define INLINED inline __attribute__((always_inline))

extern "C" void print_caller();

namespace ns {
template <typename Number> INLINED void report(Number) {
    print_caller(); // in report
}

struct Solver {
    void step(int count);
};

__attribute__((noinline)) void Solver::step(int count) {
    report(count); // in step
}

namespace {
__attribute__((noinline)) void hidden() {
    auto local = []() __attribute__((always_inline)) {
        print_caller(); // in local
    };
    local(); // in hidden
}
} // namespace
} // namespace ns

extern "C" void run() {
    ns::Solver().step(1);
    ns::hidden();
}
