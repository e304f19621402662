"""Writes a C++ program of random functions, each of which copies to or from its locals.

Every copy goes both ways, with exactly the bytes that remain in its variable and with one more.
The program prints the results as `copy NUMBER EXACT LONGER_UPLOAD LONGER_DOWNLOAD`.
"""

from dataclasses import dataclass, field, replace
from random import Random

TYPES = ("char", "short", "int", "long", "float", "double", "long double", "Pair", "Odd", "Wide")
LENGTHS = (1, 2, 3, 5, 8, 10, 16, 17, 33, 64, 100)
DEEPEST_SCOPE = 3

PRELUDE = """\
#include <stddef.h>
#include <stdio.h>
#include <string.h>
extern "C" int cudaMalloc(void **, size_t), cudaMemcpy(void *, const void *, size_t, int);
extern "C" int cudaMemset(void *, int, size_t);
struct Pair { int key; double value; };
struct Odd { char bytes[7]; };
struct Wide { long words[9]; };
#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
static void *device;
static volatile int zero;

// The device is given the bytes that are there now, so a download that is let through is harmless.
APART static void copy(int number, const volatile void *variable, size_t size, size_t offset) {
    char *start = (char *)variable + offset;
    size_t bytes = size - offset;
    int exact = cudaMemcpy(device, start, bytes, 1) | cudaMemcpy(start, device, bytes, 2);
    int upload = cudaMemcpy(device, start, bytes + 1, 1);
    static char present[1 << 16];
    exact |= cudaMemcpy(device, memcpy(present, start, bytes + 1), bytes + 1, 1);
    int download = cudaMemcpy(start, device, bytes + 1, 2);
    printf("copy %d %d %d %d\\n", number, exact, upload, download);
}
APART static void descend(int depth, int number, void *variable, size_t size) {
    volatile char filler[24] = {};
    depth ? descend(depth - 1, number, variable, size) : copy(number, variable, size, 0);
    filler[zero] = 1;
}
template <class T> APART T make() { T value = {}; *(volatile char *)&value = zero; return value; }
"""


@dataclass(frozen=True)
class Copy:
    """Where one copy's variable lives."""

    variable: str
    shape: str
    in_inner_scope: bool
    in_branch: bool = False


@dataclass
class Program:
    random: Random
    copies: list[Copy] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    names: int = 0

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def number(self, shape: str, depth: int, variable: str) -> int:
        self.copies.append(Copy(variable, shape, depth > 0))
        return len(self.copies) - 1

    def copy(self, shape: str, depth: int, variable: str, offset: str = "0") -> str:
        number = self.number(shape, depth, variable)
        return f"copy({number}, &{variable}, sizeof {variable}, {offset});"

    def define(self, attribute: str, parameters: str, body: str) -> str:
        name = self.name("function")
        self.functions.append(f"{attribute} void {name}({parameters}) {{\n{body}\nzero = 0;\n}}")
        return name

    def variable(self, depth: int) -> tuple[str, str]:
        """A declaration, and a statement that copies what it declares."""
        kind, length = self.random.choice(TYPES), self.random.choice(LENGTHS)
        name = self.name("local")
        array = f"{kind} {name}[{length}] = {{}};"
        shape = self.random.choice(
            ("scalar", "array") * 3
            + ("interior", "matrix", "aligned", "callers_frame", "vla", "by_value", "temporary")
        )
        match shape:
            case "scalar":
                return f"{kind} {name} = {{}};", self.copy(shape, depth, name)
            case "array":
                return array, self.copy(shape, depth, name)
            case "interior":
                offset = f"{self.random.randrange(length)} * sizeof({kind})"
                return array, self.copy(shape, depth, name, offset)
            case "matrix":
                return f"{kind} {name}[3][{length}] = {{}};", self.copy(shape, depth, name)
            case "aligned":
                return f"alignas(64) {array}", self.copy(shape, depth, name)
            case "callers_frame":
                frames, number = self.random.randrange(4), self.number(shape, depth, name)
                return array, f"descend({frames}, {number}, {name}, sizeof {name});"
            case "vla":
                return f"{kind} {name}[{length} + zero];", self.copy(shape, depth, name)
            case "by_value":
                callee = self.define("APART", f"{kind} {name}", self.copy(shape, 0, name))
                return "", f"{callee}(make<{kind}>());"
            case _:
                callee = self.define("APART", f"const {kind} &{name}", self.copy(shape, 0, name))
                return "", f"{callee}(make<{kind}>());"

    def scope(self, depth: int) -> str:
        """An inner scope of some sort. Each of its copies runs at least once."""
        start = len(self.copies)
        first = self.block(depth)
        match self.random.choice(("nested", "siblings", "loop", "branches", "inlined")):
            case "nested":
                return f"{{\n{first}\n}}"
            case "siblings":
                return f"{{\n{first}\n}}\n{{\n{self.block(depth)}\n}}"
            case "loop":
                return f"for (int i = 0; i < 2 + zero; i++) {{\n{first}\n}}"
            case "branches":
                branches = f"if (i == zero) {{\n{first}\n}} else {{\n{self.block(depth)}\n}}"
                self.copies[start:] = [replace(c, in_branch=True) for c in self.copies[start:]]
                return f"for (int i = 0; i < 2 + zero; i++) {branches}"
            case _:
                return f"{self.define('INLINED', '', first)}();"

    def block(self, outer_depth: int) -> str:
        depth = outer_depth + 1
        variables = [self.variable(depth) for _ in range(self.random.randint(1, 3))]
        statements = [statement for _, statement in variables]
        if self.random.randrange(DEEPEST_SCOPE) >= depth + (depth > 0):
            statements.append(self.scope(depth))
        self.random.shuffle(statements)
        return "\n".join([declaration for declaration, _ in variables] + statements)


def generate(seed: int, functions: int) -> tuple[str, list[Copy]]:
    """The source, and its copies by number."""
    program = Program(Random(seed))
    calls = [f"{program.define('APART', '', program.block(-1))}();" for _ in range(functions)]
    setup = "if (cudaMalloc(&device, 1 << 16) || cudaMemset(device, 0, 1 << 16)) return 1;"
    main = ["int main() {", setup, *calls, "}\n"]
    return "\n".join([PRELUDE, *program.functions, *main]), program.copies
