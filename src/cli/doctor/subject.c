/* The program that the doctor was asked about, and the libraries that it loads at its start. */
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/remark.h"
#include "cli/elf_file.h"
#include "cli/program.h"
#include "cli/support.h"
#include "os/module.h"
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NVCC_MARK "Cuda compilation tools, release "

static bool defines(Elf *elf, const char *symbol) {
    GElf_Shdr header;
    Elf_Data *symbols = cg_elf_section_of_type(elf, SHT_DYNSYM, &header);
    GElf_Sym entry;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (entry.st_shndx != SHN_UNDEF && name && strcmp(name, symbol) == 0)
            return true;
    }
    return false;
}

/* gcc's static runtime exports its malloc, and not the functions that cuguard would call. */
static bool hides_asan(Elf *elf) {
    static const char mark[] = "AddressSanitizer";
    Elf_Data *constants = defines(elf, "malloc") && !defines(elf, "__asan_init")
                              ? cg_elf_section_named(elf, ".rodata")
                              : NULL;
    return constants && constants->d_buf &&
           memmem(constants->d_buf, constants->d_size, mark, sizeof mark);
}

/* Of the nvcc that compiled its kernels, as CUDA counts; 0 if it does not show. */
static int toolkit_version(Elf *elf) {
    char digits[sizeof "99.99"] = "";
    Elf_Data *kernels = cg_elf_section_named(elf, ".nv_fatbin");
    if (!kernels || kernels->d_size < sizeof digits)
        return 0;
    const char *mark =
        memmem(kernels->d_buf, kernels->d_size - sizeof digits, NVCC_MARK, strlen(NVCC_MARK));
    if (!mark)
        return 0;
    memcpy(digits, mark + strlen(NVCC_MARK), sizeof digits - 1);
    char *end;
    long major = strtol(digits, &end, 10);
    return *end == '.' ? (int)(major * 1000 + strtol(end + 1, NULL, 10) * 10) : 0;
}

struct modules {
    char runtime[PATH_MAX];          /* the path of libcudart, or empty */
    char malloc_owner[NAME_MAX + 1]; /* empty if that is libc, from which cuguard takes over */
    bool has_asan, hides_asan, has_cuguard, has_driver;
};

static void add_module(struct modules *modules, const char *path) {
    const char *name = cg_base_name(path);
    bool is_cuguard = cg_starts_with(name, "libcuguard.so");
    modules->has_cuguard |= is_cuguard;
    modules->has_driver |= cg_starts_with(name, "libcuda.so");
    if (!*modules->runtime && cg_starts_with(name, "libcudart"))
        snprintf(modules->runtime, sizeof modules->runtime, "%s", path);

    Elf *elf = is_cuguard || cg_starts_with(name, "libc.so") ? NULL : cg_elf_open(path);
    modules->has_asan |= defines(elf, "__asan_init");
    modules->hides_asan |= hides_asan(elf);
    if (!*modules->malloc_owner && defines(elf, "malloc"))
        snprintf(modules->malloc_owner, sizeof modules->malloc_owner, "%s", name);
    elf_end(elf);
}

/* A line is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void add_listed(struct modules *modules, char *line) {
    char *arrow = strstr(line, " => ");
    char *address = strrchr(line, '(');
    if (address && address > line) {
        address[-1] = '\0';
        add_module(modules, arrow ? arrow + strlen(" => ") : line);
    } else if (arrow) {
        *arrow = '\0';
        bool is_driver = cg_starts_with(line, "libcuda.so");
        modules->has_driver |= is_driver;
        modules->has_cuguard |= cg_starts_with(line, "libcuguard.so");
        if (!is_driver)
            cg_remark(CG_WARNING,
                      "It needs %s, which the loader does not find. Add its folder to "
                      "LD_LIBRARY_PATH, or link with -rpath.",
                      line);
    }
}

/* Our own loader lists the libraries, so that none of the program's code runs. */
static struct modules modules_of(const char *path) {
    struct modules modules = {0};
    struct cg_module loader;
    struct cg_errand listing;
    add_module(&modules, path);
    if (!cg_module_of(_r_debug.r_brk, &loader))
        return modules;
    setenv("LD_TRACE_LOADED_OBJECTS", "1", true);
    cg_errand_run(&listing, (const char *[]){loader.path, path, NULL});
    unsetenv("LD_TRACE_LOADED_OBJECTS");
    if (listing.status != 0) {
        cg_remark(CG_WARNING, "Its libraries are unknown: the loader %s.", listing.ending);
        cg_remark_quote(listing.output);
    }
    char *rest = listing.output;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (line[0] == '\t')
            add_listed(&modules, line + 1);
    return modules;
}

static void describe_heap(const struct modules *modules) {
    if (modules->has_asan)
        cg_remark(CG_FINE, "AddressSanitizer owns malloc. It checks loads and stores in the code "
                           "built with it, and cuguard checks copies against its bounds.");
    else if (modules->hides_asan)
        cg_remark(CG_WARNING, "It holds AddressSanitizer by -static-libasan, which hides it from "
                              "cuguard, so copies will not be checked against the heap. Link with "
                              "-rdynamic too, or without -static-libasan.");
    else if (*modules->malloc_owner)
        cg_remark(
            CG_WARNING,
            "malloc belongs to %s, so the heap will not be checked; pinned, managed and "
            "device memory will. Run without that allocator, unless it only wraps the next one.",
            modules->malloc_owner);
    else
        cg_remark(CG_FINE, "cuguard will own malloc, and guard the heap.");
    cg_doctor_asan_options(modules->has_asan);
}

void cg_doctor_any_program(void) {
    struct modules modules = modules_of(cg_executable_path());
    describe_heap(&modules);
}

static void describe_static_runtime(Elf *elf, bool has_gpu) {
    if (has_gpu)
        cg_remark(CG_FINE, "It holds the static CUDA runtime, whose calls will be checked.");
    else
        cg_remark(CG_PROBLEM, "It holds the static CUDA runtime, which needs a real GPU. To run "
                              "it on the simulator, link it with -cudart shared.");
    int version = toolkit_version(elf);
    if (version) {
        cg_remark(CG_FINE, "Its kernels were compiled by CUDA %d.%d.", CG_DOTTED(version));
        cg_doctor_compare_versions(version);
    }
}

static void describe_dynamic(const char *path, Elf *elf, const struct cg_program *program,
                             bool has_gpu) {
    struct modules modules = modules_of(path);
    if (modules.has_cuguard)
        cg_remark(CG_FINE, "It loads libcuguard, so it is checked however it is started.");
    else if (program->is_privileged)
        cg_remark(CG_PROBLEM, "It is set-uid, set-gid or has capabilities, so the loader will not "
                              "preload cuguard. Run a plain copy, or link with -lcuguard.");
    else
        cg_remark(CG_NOTE, "It does not link libcuguard. Start it with `cuguard --`.");

    if (program->has_static_runtime)
        describe_static_runtime(elf, has_gpu);
    else if (*modules.runtime)
        cg_doctor_runtime(modules.runtime);
    else if (modules.has_driver)
        cg_remark(CG_FINE, "It calls the driver directly, and those calls will be checked.");
    else
        cg_remark(CG_NOTE, "It shows no CUDA runtime. One that its libraries hold or load later, "
                           "as under Python, is checked too.");
    cg_doctor_debug_information(path);
    describe_heap(&modules);
    if (!modules.has_asan && !modules.hides_asan)
        cg_remark(CG_NOTE, "Where a block has no trap, a stray store is found later, by its guard, "
                           "and a stray load is not found. For AddressSanitizer's checks of each, "
                           "add -Xcompiler -fsanitize=address.");
}

void cg_doctor_program(const char *path, bool has_gpu) {
    struct cg_program program = cg_program_inspect(path);
    Elf *elf = cg_elf_open(path);
    if (access(path, X_OK) != 0)
        cg_remark(CG_PROBLEM, "It is not executable. Name the program that you run.");
    else if (program.is_static)
        cg_remark(CG_PROBLEM, "It is statically linked, so cuguard cannot be loaded into it and "
                              "nothing will be checked. Link it dynamically.");
    else if (elf)
        describe_dynamic(path, elf, &program, has_gpu);
    else {
        cg_remark(CG_NOTE, "It is a script, or cannot be read. `cuguard --` checks the programs "
                           "that it starts; name one of them to learn more.");
        cg_doctor_any_program();
    }
    elf_end(elf);
}
