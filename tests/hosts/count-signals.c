// count-signals: says that it is ready, and then prints how many SIGINTs it gets within half a second of the first.
#include "case.h"
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t count;

static void note(int signal) { count++; }

int main(void) {
    setup();
    signal(SIGINT, note);
    puts("ready");
    fflush(stdout);
    while (!count) usleep(1000);
    FOR(i, 50) usleep(10000);
    printf("%d\n", count);
    return done();
}
