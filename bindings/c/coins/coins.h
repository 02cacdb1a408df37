#include <framelock.h>

typedef struct { fl_vec2 position; uint32_t score; } Runner;
typedef struct { uint32_t count; Runner runners[FL_MAX_SEATS]; fl_vec2 coin; } Coins;
// What a player holds: each axis is -1, 0 or 1. The command, a grab, has no fields.
typedef struct { int8_t x, y; } Stick;
// The event.
typedef struct { uint8_t seat; } Scored;

static void serialize_coins(void *context, fl_io *io, void *value) {
    Coins *game = (Coins *)value;
    fl_io_begin(io, "runners");
    fl_io_length(io, &game->count, FL_MAX_SEATS);
    for (uint32_t seat = 0; seat < game->count; seat++) {
        fl_io_begin(io, NULL);
        fl_io_vec2(io, "position", &game->runners[seat].position);
        fl_io_u32(io, "score", &game->runners[seat].score);
        fl_io_end(io);
    }
    fl_io_end(io);
    fl_io_vec2(io, "coin", &game->coin);
}

static void serialize_stick(void *context, fl_io *io, void *value) {
    fl_io_i8(io, "x", &((Stick *)value)->x);
    fl_io_i8(io, "y", &((Stick *)value)->y);
}

static fl_vec2 anywhere(fl_rng *rng) {
    // One draw to a statement, since C does not say in which order arguments are evaluated.
    fl_vec2 place;
    place.x = fl_rng_range(rng, -20, 21) * FL_ONE;
    place.y = fl_rng_range(rng, -20, 21) * FL_ONE;
    return place;
}

static void create(void *context, void *state, const fl_setup *setup, fl_rng *rng) {
    Coins *game = (Coins *)state;
    game->count = setup->seat_count;
    game->coin = anywhere(rng);
}

static void step(void *context, void *state, const fl_frame *frame, fl_rng *rng) {
    Coins *game = (Coins *)state;
    fl_fixed pace = fl_fixed_from_ratio(6, frame->tick_rate);
    for (uint8_t seat = 0; seat < frame->seat_count; seat++) {
        // Any value may arrive from another machine, so the rules bound it.
        const Stick *stick = (const Stick *)frame->seats[seat].input;
        fl_vec2 push = {stick->x * FL_ONE, stick->y * FL_ONE};
        Runner *runner = &game->runners[seat];
        runner->position = fl_vec2_add(runner->position, fl_vec2_mul(fl_vec2_normalize(push), pace));
    }
    for (size_t index = 0; index < frame->command_count; index++) {
        Scored scored = {frame->commands[index].seat};
        Runner *runner = &game->runners[scored.seat];
        if (fl_vec2_is_within(fl_vec2_sub(runner->position, game->coin), 3 * FL_ONE)) {
            runner->score++;
            game->coin = anywhere(rng);
            fl_frame_emit(frame, &scored);
        }
    }
}

static bool outcome(void *context, const void *state, fl_outcome *result) {
    const Coins *game = (const Coins *)state;
    for (uint8_t seat = 0; seat < game->count; seat++) {
        if (game->runners[seat].score >= 20) {
            result->winners[result->winner_count++] = seat;
            return true;
        }
    }
    return false;
}

// A player without a person. It returns true to grab.
static bool chase(void *context, const void *state, uint8_t seat, fl_rng *rng, void *input, void *command) {
    const Coins *game = (const Coins *)state;
    fl_vec2 way = fl_vec2_sub(game->coin, game->runners[seat].position);
    fl_fixed x = fl_fixed_round(way.x), y = fl_fixed_round(way.y);
    ((Stick *)input)->x = (int8_t)((x > 0) - (x < 0));
    ((Stick *)input)->y = (int8_t)((y > 0) - (y < 0));
    return fl_vec2_is_within(way, 2 * FL_ONE) && fl_rng_chance(rng, 1, 5);
}

static const fl_game COINS = {
    .size = sizeof(fl_game),
    .id = "coins/1",
    .state = {sizeof(Coins), serialize_coins},
    .input = {sizeof(Stick), serialize_stick},
    .event_size = sizeof(Scored),
    .create = create,
    .step = step,
    .outcome = outcome,
};
