// Holds the math to the lines of `cargo run --example vectors`, which it reads from its input.
#include <framelock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t a[8], got[3];
#define V2(at) ((fl_vec2){a[at], a[at + 1]})
#define V3(at) ((fl_vec3){a[at], a[at + 1], a[at + 2]})
#define IS(function) !strcmp(name, #function)
#define ONE(function, ...) if (IS(function)) return got[0] = fl_##function(__VA_ARGS__), 1
#define TWO(function, ...) if (IS(function)) return memcpy(got, (fl_vec2[]){fl_##function(__VA_ARGS__)}, 16), 2
#define THREE(function, ...) if (IS(function)) return memcpy(got, (fl_vec3[]){fl_##function(__VA_ARGS__)}, 24), 3
#define VECTOR(v, V, n, MANY) \
    MANY(v##_add, V(0), V(n)); MANY(v##_sub, V(0), V(n)); MANY(v##_mul, V(0), a[n]); MANY(v##_div, V(0), a[n]); \
    ONE(v##_dot, V(0), V(n)); ONE(v##_length, V(0)); MANY(v##_normalize, V(0)); MANY(v##_clamp_length, V(0), a[n]); \
    ONE(v##_is_within, V(0), a[n]); MANY(v##_lerp, V(0), V(n), a[2 * n])

static int compute(const char *name) {
    fl_rng rng = fl_rng_new(a[0], a[1]);
    ONE(fixed_from_ratio, a[0], a[1]); ONE(fixed_to_int, a[0]); ONE(fixed_add, a[0], a[1]); ONE(fixed_sub, a[0], a[1]);
    ONE(fixed_mul, a[0], a[1]); ONE(fixed_div, a[0], a[1]); ONE(fixed_neg, a[0]); ONE(fixed_abs, a[0]);
    ONE(fixed_floor, a[0]); ONE(fixed_ceil, a[0]); ONE(fixed_round, a[0]); ONE(fixed_sqrt, a[0]);
    ONE(fixed_lerp, a[0], a[1], a[2]);
    ONE(angle_from_degrees, a[0]); ONE(angle_from_radians, a[0]); ONE(angle_to_degrees, a[0]); ONE(angle_sin, a[0]);
    ONE(angle_cos, a[0]); ONE(angle_tan, a[0]); ONE(angle_atan2, a[0], a[1]); ONE(angle_asin, a[0]); ONE(angle_acos, a[0]);
    ONE(angle_lerp, a[0], a[1], a[2]); ONE(angle_turn_toward, a[0], a[1], a[2]);
    VECTOR(vec2, V2, 2, TWO); ONE(vec2_cross, V2(0), V2(2)); TWO(vec2_rotate, V2(0), a[2]);
    VECTOR(vec3, V3, 3, THREE); THREE(vec3_cross, V3(0), V3(3));
    ONE(rng_next, &rng); ONE(rng_below, &rng, a[2]); ONE(rng_range, &rng, a[2], a[3]); ONE(rng_fixed, &rng, a[2], a[3]);
    ONE(rng_chance, &rng, a[2], a[3]);
    return 0;
}

int main(void) {
    char line[512];
    long checked = 0;
    while (fgets(line, sizeof line, stdin)) {
        const char *name = strtok(line, " ");
        char *word;
        for (int index = 0; *(word = strtok(NULL, " ")) != '='; index++) a[index] = strtoll(word, NULL, 10);
        int count = compute(name), same = 0;
        while (same < count && got[same] == strtoll(strtok(NULL, " "), NULL, 10)) same++;
        if (count == 0 || same < count) return printf("line %ld: %s differs\n", checked + 1, name), 1;
        checked++;
    }
    printf("%ld\n", checked);
    return 0;
}
