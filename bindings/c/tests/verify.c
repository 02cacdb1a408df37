// Runs a recording of the coin game, and prints its last frame and hash and the best of 600 times.
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <time.h>

#include "../coins/coins.h"

static double now(void) {
    struct timespec it;
    clock_gettime(CLOCK_MONOTONIC, &it);
    return it.tv_sec + it.tv_nsec / 1e9;
}

int main(void) {
    static uint8_t bytes[1 << 24];
    size_t size = fread(bytes, 1, sizeof bytes, stdin);
    fl_state_hash last;
    double best = 1e9;
    for (int round = 0; round < 600; round++) {
        double began = now();
        if (fl_verify(&COINS, bytes, size, &last) != FL_OK) return puts(fl_last_error()), 1;
        double taken = now() - began;
        best = taken < best ? taken : best;
    }
    printf("%u %s %f\n", last.frames, last.hash, best);
    return 0;
}
