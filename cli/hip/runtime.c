/* Stands in for libamdhip64 inside a program. Each function is a jump to wavegrind's function of that name.
 *
 * `wavegrind hipcc` defines FUNCTIONS(X), which lists the names, and BUILT_BY, which is the path of its own file. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { hipErrorNoDevice = 100 };

typedef void *Lookup(const char *name);

static int (*unsupported)(const char *name);

static int missing(const char *name) {
    static int has_said;
    if (unsupported)
        return unsupported(name);
    if (!has_said++)
        fputs("wavegrind: this program was built by `wavegrind hipcc`, and cannot load the emulator; "
              "start it with `wavegrind run`\n", stderr);
    return hipErrorNoDevice;
}

#if defined(__x86_64__)
#define JUMP(target) "jmp *" target "(%rip)\n"
#elif defined(__aarch64__)
#define JUMP(target) "adrp x16, " target "\nldr x16, [x16, :lo12:" target "]\nbr x16\n"
#endif

/* Each library of a program has a copy, and calls its own, which is ready before its other constructors run. */
#define DEFINE(name)                                                          \
    static int missing_##name(void) { return missing(#name); }                \
    __attribute__((used)) static void *target_##name = missing_##name;        \
    __asm__(".pushsection .text\n.weak " #name "\n.protected " #name "\n"     \
            ".type " #name ", %function\n" #name ":\n" JUMP("target_" #name) ".popsection");
FUNCTIONS(DEFINE)

#define LIST(name) {#name, &target_##name},
static const struct {
    const char *name;
    void **target;
} functions[] = {FUNCTIONS(LIST)};

static const char *no_emulator(void) { return "the emulator cannot be loaded"; }

__attribute__((constructor(101))) static void start(void) {
    target_hipGetErrorName = target_hipGetErrorString = no_emulator;
    const char *of_run = getenv("WAVEGRIND_DRIVER");
    void *driver = dlopen(of_run ? of_run : BUILT_BY, RTLD_NOW);
    Lookup *extension = driver ? (Lookup *)dlsym(driver, "clGetExtensionFunctionAddress") : NULL;
    Lookup *function = extension ? (Lookup *)extension("wavegrindHipFunction") : NULL;
    if (!function)
        return;
    unsupported = (int (*)(const char *))function("wavegrindUnsupported");
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *address = function(functions[i].name);
        if (address)
            *functions[i].target = address;
    }
}
