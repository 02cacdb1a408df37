// Each misuse gives an error that names its cause, and no crash. It is C++, to throw an exception too.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <framelock.hpp>
#include <stdexcept>
#include <thread>

#include "../coins/coins.h"

#define EXPECT(condition) expect(condition, __LINE__)
#define FAILS(call, code, cause) EXPECT((call) == (code) && strstr(fl_last_error(), cause))

static void expect(bool holds, int line) {
    if (holds) return;
    fprintf(stderr, "misuse.cpp:%d; the last error: %s\n", line, fl_last_error());
    exit(1);
}

static fl_client client;
static const fl_frame *kept;
static fl_update update = {sizeof update};
static fl_join join = {sizeof join, "room", {"ada"}};
static int releases, calls;

static void play(const fl_game &game, uint32_t frames) {
    EXPECT(fl_client_local(&game, &join, &client) == FL_OK);
    do {
        EXPECT(fl_client_update(client, nullptr, 0, &update) == FL_OK);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    } while (update.status.kind != FL_STATUS_ENDED && update.confirmed.frames < frames);
}

static void expect_failure(const char *cause) {
    char text[512];
    size_t size;
    EXPECT(update.status.ending == FL_ENDING_GAME_FAILED);
    EXPECT(fl_client_ending(client, text, sizeof text, &size) == FL_OK && strstr(text, cause));
    EXPECT(fl_client_free(client) == FL_OK);
}

static void nulls_and_sizes() {
    fl_game game = COINS;
    game.release = [](void *) { releases++; };
    FAILS(fl_client_local(nullptr, &join, &client), FL_ERROR_NULL, "game");
    FAILS(fl_client_local(&game, nullptr, &client), FL_ERROR_NULL, "join");
    FAILS(fl_client_local(&game, &join, nullptr), FL_ERROR_NULL, "client");
    FAILS(fl_client_connect(&game, nullptr, &join, &client), FL_ERROR_NULL, "addresses");
    FAILS(fl_client_connect(&game, "", &join, &client), FL_ERROR_INVALID, "address");
    FAILS(fl_client_replay(&game, nullptr, 9, &client), FL_ERROR_NULL, "bytes");
    FAILS(fl_client_replay(&game, (const uint8_t *)"not a match", 11, &client), FL_ERROR_INVALID, "");
    fl_join wrong = join;
    wrong.size = 0;
    FAILS(fl_client_local(&game, &wrong, &client), FL_ERROR_INVALID, "sizeof");
    wrong = join, wrong.room = "\xff";
    FAILS(fl_client_local(&game, &wrong, &client), FL_ERROR_INVALID, "UTF-8");
    wrong = join, wrong.role = 9;
    FAILS(fl_client_local(&game, &wrong, &client), FL_ERROR_INVALID, "role");
    game.step = nullptr;
    FAILS(fl_client_local(&game, &join, &client), FL_ERROR_NULL, "step");
    EXPECT(releases == 10);
}

static void handles_and_buffers() {
    play(COINS, 3);
    char id[33] = "untouched";
    size_t size;
    FAILS(fl_client_match_id(client, id, 32, &size), FL_ERROR_BUFFER, "needs 33");
    EXPECT(size == 33 && !strcmp(id, "untouched") && fl_client_match_id(client, id, 33, &size) == FL_OK);
    FAILS(fl_client_match_id(client, nullptr, 33, &size), FL_ERROR_NULL, "buffer");
    FAILS(fl_client_update(client, nullptr, 1, &update), FL_ERROR_NULL, "inputs");
    FAILS(fl_client_update(client, nullptr, 0, nullptr), FL_ERROR_NULL, "update");
    FAILS(fl_client_command(client, 1, nullptr), FL_ERROR_INVALID, "no player");
    FAILS(fl_client_seek(client, 0), FL_ERROR_STATE, "replay");
    FAILS(fl_index_free(client), FL_ERROR_HANDLE, "an index");
    EXPECT(fl_client_free(client) == FL_OK && fl_client_free(0) == FL_OK);
    FAILS(fl_client_free(client), FL_ERROR_HANDLE, "freed");
    FAILS(fl_client_update(client, nullptr, 0, &update), FL_ERROR_HANDLE, "freed");
}

static void calls_from_a_callback() {
    fl_game game = COINS;
    game.step = [](void *, void *, const fl_frame *frame, fl_rng *) {
        fl_update inner = {sizeof inner};
        FAILS(fl_client_update(client, nullptr, 0, &inner), FL_ERROR_BUSY, "callback");
        FAILS(fl_client_free(client), FL_ERROR_BUSY, "callback");
        FAILS(fl_frame_emit(frame, nullptr), FL_ERROR_NULL, "event");
        kept = frame;
    };
    play(game, 3);
    uint32_t value = 0;
    FAILS(fl_frame_emit(kept, &value), FL_ERROR_HANDLE, "callback");
    FAILS(fl_io_u32((fl_io *)kept, "x", &value), FL_ERROR_HANDLE, "callback");
    EXPECT(fl_client_free(client) == FL_OK);
}

static void a_view_outlasts_the_call_to_leave() {
    fl_join predicting = join;
    predicting.predict = 16;
    EXPECT(fl_client_host(&COINS, "127.0.0.1:0", &predicting, &client) == FL_OK);
    do EXPECT(fl_client_update(client, nullptr, 0, &update) == FL_OK);
    while (!update.has_view || update.predicted.frames <= update.confirmed.frames);
    EXPECT(fl_client_leave(client) == FL_OK && ((const Coins *)update.predicted.current)->count == 1);
    while (update.status.ending != FL_ENDING_LEFT) EXPECT(fl_client_update(client, nullptr, 0, &update) == FL_OK);
    EXPECT(fl_client_free(client) == FL_OK);
}

// Rust refuses a tag in the form of a 64-bit number, so every language must.
static void a_variants_tag_has_32_bits() {
    static uint8_t tag[9] = {253, 1};
    fl_game game = COINS;
    fl_state_hash last;
    game.state.serialize = [](void *, fl_io *io, void *) {
        uint32_t index;
        fl_io_is_reading(io) ? fl_io_variant(io, "kind", &index, 2) : fl_io_bytes(io, "kind", tag, sizeof tag);
    };
    FAILS(fl_self_test(&game, chase, 1, 1, 1, &last), FL_ERROR_GAME, "does not decode");
}

static void throw_in_step(void *, void *, const fl_frame *frame, fl_rng *) {
    if (frame->number == 2) throw std::runtime_error("out of coins");
}

static void failures() {
    fl_game game = COINS;
    game.step = fl_guarded<throw_in_step>;
    play(game, 99);
    expect_failure("out of coins");
    game = COINS, game.create = [](void *, void *, const fl_setup *, fl_rng *) { fl_fail("no map"); };
    play(game, 99);
    EXPECT(!update.has_view);
    expect_failure("no map");
    game = COINS, game.input.serialize = [](void *, fl_io *io, void *) { fl_io_i8(io, "x", nullptr); };
    Stick stick = {1, 0};
    play(game, 0);
    EXPECT(fl_client_update(client, &stick, 1, &update) == FL_OK);
    expect_failure("`value` is null");
}

static void faults_that_the_self_test_finds() {
    fl_state_hash last;
    EXPECT(fl_self_test(&COINS, chase, 4, 600, 1, &last) == FL_OK && last.frames == 600);
    fl_game game = COINS;
    game.step = [](void *, void *state, const fl_frame *, fl_rng *) { ((Coins *)state)->coin.y = ++calls; };
    FAILS(fl_self_test(&game, chase, 2, 9, 1, &last), FL_ERROR_GAME, "a second run gave another state (coin.y");
    game.step = [](void *, void *state, const fl_frame *, fl_rng *) {
        ((Coins *)state)->runners[1].score = ++((Coins *)state)->runners[9].score;
    };
    FAILS(fl_self_test(&game, chase, 2, 9, 1, &last), FL_ERROR_GAME, "in frame 1, a saved and loaded state");
    game = COINS, game.copy = [](void *, void *to, const void *from) { ((Coins *)to)->count = ((const Coins *)from)->count; };
    FAILS(fl_self_test(&game, chase, 2, 9, 1, &last), FL_ERROR_GAME, "not copied");
}

int main() {
    join.seats = 1;
    nulls_and_sizes();
    handles_and_buffers();
    calls_from_a_callback();
    a_view_outlasts_the_call_to_leave();
    a_variants_tag_has_32_bits();
    failures();
    faults_that_the_self_test_finds();
}
