// One bot in the coin game, with the flags and the result line of `framelock-sim bots`.
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "coins.h"

// A command that is given closer to the last frame than this might not land.
enum { LANDING_FRAMES = 90 };

typedef struct {
    const char *relay;
    fl_join join;
    uint32_t frames, corrupt_at;
    bool is_json;
} Options;

static void check(fl_result result) {
    if (result != FL_OK) {
        fprintf(stderr, "error: %s\n", fl_last_error());
        exit(1);
    }
}

static void misused(const char *cause, const char *flag) {
    fprintf(stderr, "error: %s %s\n", flag, cause);
    fputs("usage: sample --relay ADDR --room ROOM [--name NAME] [--players P] [--frames N] [--predict FRAMES] "
          "[--corrupt-at N] [--json]\n", stderr);
    exit(2);
}

static uint32_t number(const char *flag, const char *text, uint32_t most) {
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || value > most) misused("needs a whole number in its range", flag);
    return (uint32_t)value;
}

static Options parse(char **words) {
    Options it = {.join = {.size = sizeof(fl_join), .player = {.name = "c"}}, .frames = UINT32_MAX, .corrupt_at = UINT32_MAX};
    while (*words) {
        const char *flag = *words++;
        if (!strcmp(flag, "--json")) {
            it.is_json = true;
            continue;
        }
        const char *value = *words++;
        if (!value) misused("needs a value", flag);
        else if (!strcmp(flag, "--relay")) it.relay = value;
        else if (!strcmp(flag, "--room")) it.join.room = value;
        else if (!strcmp(flag, "--name")) it.join.player.name = value;
        else if (!strcmp(flag, "--players")) it.join.seats = (uint8_t)number(flag, value, FL_MAX_SEATS);
        else if (!strcmp(flag, "--predict")) it.join.predict = (uint8_t)number(flag, value, UINT8_MAX);
        else if (!strcmp(flag, "--frames")) it.frames = number(flag, value, UINT32_MAX);
        else if (!strcmp(flag, "--corrupt-at")) it.corrupt_at = number(flag, value, UINT32_MAX);
        else misused("is not a flag", flag);
    }
    if (!it.relay || !it.join.room) misused("are needed", "--relay and --room");
    return it;
}

static void corrupt(void *context, void *state) { ((Coins *)state)->runners[0].score ^= 1; }

// With `is_list`, each line is a string of its own.
static void print_string(const char *text, bool is_list) {
    putchar('"');
    for (; *text; text++) {
        if (*text == '\n' && is_list) fputs("\",\"", stdout);
        else if (*text == '"' || *text == '\\') printf("\\%c", *text);
        else if ((unsigned char)*text < ' ') printf("\\u%04x", *text);
        else putchar(*text);
    }
    putchar('"');
}

// Returns whether the last one was repaired.
static bool print_desyncs(fl_client client, uint32_t count, bool is_json) {
    fl_desync it = {.is_repaired = true};
    for (uint32_t index = 0; index < count; index++) {
        check(fl_client_desync(client, index, &it));
        if (!is_json) {
            printf("\n  a desync in frame %" PRIu32 ": %s, %srepaired", it.frame, it.fields, it.is_repaired ? "" : "not ");
            continue;
        }
        printf("%s{\"fields\":[", index ? "," : "");
        if (*it.fields) print_string(it.fields, true);
        printf("],\"frame\":%" PRIu32 ",\"last_frame\":%" PRIu32 ",\"repaired\":%s}", it.frame, it.last_frame,
               it.is_repaired ? "true" : "false");
    }
    return it.is_repaired;
}

static bool report(fl_client client, const Options *options, uint8_t seat, bool is_websocket) {
    fl_stats stats = {.size = sizeof stats};
    fl_state_hash last;
    check(fl_client_stats(client, &stats));
    check(fl_client_hash(client, &last));
    uint32_t stall = stats.longest_stall_us / 1000;
    if (!options->is_json) {
        printf("%s: seat %d, frame %" PRIu32 ", hash %s, %" PRIu64 " of %" PRIu64 " commands applied, longest stall %" PRIu32
               " ms, %" PRIu32 " reconnects, %" PRIu64 " rollbacks, simulated from frame %" PRIu32,
               options->join.player.name, seat, last.frames, last.hash, stats.commands_applied, stats.commands_sent, stall,
               stats.reconnects, stats.rollbacks, stats.simulated_from);
        bool is_sound = print_desyncs(client, stats.desync_count, false);
        putchar('\n');
        return is_sound;
    }
    printf("{\"commands_applied\":%" PRIu64 ",\"commands_sent\":%" PRIu64 ",\"desyncs\":[", stats.commands_applied, stats.commands_sent);
    bool is_sound = print_desyncs(client, stats.desync_count, true);
    printf("],\"frames\":%" PRIu32 ",\"hash\":\"%s\",\"longest_stall_ms\":%" PRIu32 ",\"name\":", last.frames, last.hash, stall);
    print_string(options->join.player.name, false);
    printf(",\"reconnects\":%" PRIu32 ",\"rollbacks\":%" PRIu64 ",\"room\":", stats.reconnects, stats.rollbacks);
    print_string(options->join.room, false);
    printf(",\"seat\":%d,\"simulated_from\":%" PRIu32 ",\"transport\":\"%s\"}\n", seat, stats.simulated_from,
           is_websocket ? "websocket" : "udp");
    return is_sound;
}

int main(int count, char **words) {
    Options options = parse(words + 1);
    fl_client client;
    check(fl_client_connect(&COINS, options.relay, &options.join, &client));
    if (options.frames != UINT32_MAX) check(fl_client_leave_at(client, options.frames));
    check(fl_client_plant_desync(client, options.corrupt_at, corrupt));

    fl_update update = {.size = sizeof update};
    fl_rng rng = fl_rng_new((uint64_t)time(NULL), 0);
    Stick stick = {0, 0};
    uint32_t acted_at = UINT32_MAX;
    while (update.status.kind != FL_STATUS_ENDED) {
        check(fl_client_update(client, &stick, 1, &update));
        if (update.status.kind == FL_STATUS_LIVE && update.confirmed.frames != acted_at) {
            acted_at = update.confirmed.frames;
            bool grabs = chase(NULL, update.predicted.current, update.seats[0], &rng, &stick, NULL);
            if (grabs && acted_at + LANDING_FRAMES < options.frames) fl_client_command(client, 0, NULL);
        }
        nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    }

    fl_ending ending = update.status.ending;
    bool is_planned = ending == FL_ENDING_LEFT || ending == FL_ENDING_FINISHED ||
                      (ending == FL_ENDING_MATCH_OVER && options.frames == UINT32_MAX);
    if (!is_planned) {
        char cause[8192];
        size_t size;
        check(fl_client_ending(client, cause, sizeof cause, &size));
        fprintf(stderr, "error: %s\n", cause);
    }
    bool is_sound = is_planned && report(client, &options, update.seats[0], !strncmp(options.relay, "ws", 2));
    check(fl_client_free(client));
    return !is_sound;
}
