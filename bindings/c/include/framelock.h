// Framelock for C and C++. cbindgen makes this file from the library's source.
//
// - A function that can fail returns an fl_result, and fl_last_error() then gives the cause.
// - A handle is a number. One that is 0, was freed or is of another kind gives an error.
// - Where a struct begins with `size`, set that to its sizeof. Any other field may be left 0.
// - Text is UTF-8. A function that writes to a buffer always gives the length that it needs.
// - A handle may be used from any thread, but from one at a time.

#ifndef FRAMELOCK_H
#define FRAMELOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most seats that a match can have.
#define FL_MAX_SEATS 128

// The most bytes that an input can take in memory. Encoded, it can take 64.
#define FL_MAX_INPUT_SIZE 256

// The client plays, unless its token says otherwise.
#define FL_ROLE_PLAYER 0

// It watches without a seat.
#define FL_ROLE_SPECTATOR 1

// It runs the game without a seat, as the room's authority.
#define FL_ROLE_REFEREE 2

// When states differ, most players are right.
#define FL_VOTING_MAJORITY 0

// Each team has one vote.
#define FL_VOTING_TEAMS 1

// Only the referee decides.
#define FL_VOTING_REFEREE 2

// A circle of `radius` around `a`.
#define FL_SHAPE_CIRCLE 0

// A capsule of `radius` from `a` to `b`.
#define FL_SHAPE_CAPSULE 1

// A box around `a`, with the half sizes `b`, turned by `angle`.
#define FL_SHAPE_BOX 2

// The convex polygon with these `corners`.
#define FL_SHAPE_POLYGON 3

// Every layer. A query sees a body if the two share a bit.
#define FL_ALL_LAYERS 4294967295

// A side message is for everyone. A number from 0 up is one seat.
#define FL_AUDIENCE_ALL -1

// It is for the sender's team.
#define FL_AUDIENCE_TEAM -2

// How a call went.
typedef enum fl_result {
    // It worked.
    FL_OK = 0,
    // A pointer that is needed was null.
    FL_ERROR_NULL = 1,
    // A handle is 0, was freed or is of another kind, or a callback's argument was used outside it.
    FL_ERROR_HANDLE = 2,
    // A buffer is too short. The length that it needs has been given.
    FL_ERROR_BUFFER = 3,
    // The handle is in use: by the call that runs this callback, or by another thread.
    FL_ERROR_BUSY = 4,
    // A value is outside its limits, or a file or an address cannot be used.
    FL_ERROR_INVALID = 5,
    // It cannot be done now or in this mode, as with a command after the match has ended.
    FL_ERROR_STATE = 6,
    // One of the game's callbacks failed, or the game is not deterministic.
    FL_ERROR_GAME = 7,
    // A bug in Framelock. The handle can only be freed.
    FL_ERROR_INTERNAL = 8,
} fl_result;

// Whether a person is driving a seat. Its input is all zeros unless it is live.
typedef enum fl_presence {
    // The seat is open, or its player is loading.
    FL_PRESENCE_NOT_ARRIVED = 0,
    // The player is caught up and sends input.
    FL_PRESENCE_LIVE = 1,
    // The relay has not heard from the player for 0.5 s.
    FL_PRESENCE_SILENT = 2,
    // The player is fast-forwarding.
    FL_PRESENCE_CATCHING_UP = 3,
    // The player left on purpose.
    FL_PRESENCE_QUIT = 4,
    // The player was silent for too long.
    FL_PRESENCE_TIMED_OUT = 5,
    // The player was kicked, or broke the protocol.
    FL_PRESENCE_REMOVED = 6,
    // The player kept desyncing.
    FL_PRESENCE_DIVERGED = 7,
} fl_presence;

// What a client is doing. Later versions may add more.
typedef enum fl_status_kind {
    // Looking for the relay.
    FL_STATUS_CONNECTING = 0,
    // Seated, while other players arrive or load.
    FL_STATUS_WAITING_FOR_PLAYERS = 1,
    // The game has yet to call fl_client_ready().
    FL_STATUS_LOADING = 2,
    // The match starts, or goes on, in `milliseconds`.
    FL_STATUS_STARTING = 3,
    // Playing.
    FL_STATUS_LIVE = 4,
    // The player in `seat` has paused, for `milliseconds` more at most.
    FL_STATUS_PAUSED = 5,
    // The relay's operator has stopped the match.
    FL_STATUS_HELD = 6,
    // A strict room waits for the input of `seat`.
    FL_STATUS_WAITING_FOR = 7,
    // The game has suspended the client.
    FL_STATUS_SUSPENDED = 8,
    // The relay has been silent for 400 ms.
    FL_STATUS_WEAK_SIGNAL = 9,
    // The relay has been silent for over 2 s.
    FL_STATUS_RECONNECTING = 10,
    // `done` of a snapshot's `total` bytes have come.
    FL_STATUS_DOWNLOADING = 11,
    // Fast-forwarding: `done` of `total` frames.
    FL_STATUS_CATCHING_UP = 12,
    // Waiting for the relay to confirm its goodbye.
    FL_STATUS_LEAVING = 13,
    // Nothing more will happen; see `ending`.
    FL_STATUS_ENDED = 14,
} fl_status_kind;

// Why a client stopped. fl_client_ending() gives it in words. Later versions may add more.
typedef enum fl_ending {
    // It has not.
    FL_ENDING_NONE = 0,
    // It left on purpose.
    FL_ENDING_LEFT = 1,
    // The game reached its outcome.
    FL_ENDING_FINISHED = 2,
    // The relay ended the match.
    FL_ENDING_MATCH_OVER = 3,
    // The relay would not let it in.
    FL_ENDING_REFUSED = 4,
    // Another client with the same name took the seat.
    FL_ENDING_REPLACED = 5,
    // The relay was silent for too long.
    FL_ENDING_UNREACHABLE = 6,
    // The match runs faster than this machine or its link.
    FL_ENDING_TOO_SLOW = 7,
    // Its state kept differing from the others', or from a recording's.
    FL_ENDING_DIVERGED = 8,
    // The recording stops before the match's end.
    FL_ENDING_CUT_SHORT = 9,
    // One end broke the protocol.
    FL_ENDING_PROTOCOL = 10,
    // One of the game's callbacks failed.
    FL_ENDING_GAME_FAILED = 11,
} fl_ending;

// Where a path leads.
typedef enum fl_path_end {
    // To the goal.
    FL_PATH_GOAL = 0,
    // The goal cannot be reached, so to the nearest point that can.
    FL_PATH_NEAREST = 1,
    // The budget ran out, so only part of the way, or nowhere.
    FL_PATH_OUT_OF_BUDGET = 2,
} fl_path_end;

// Whether a shot hit, and why not.
typedef enum fl_verdict {
    // It hit.
    FL_VERDICT_HIT = 0,
    // The ray met no box within its distance.
    FL_VERDICT_NOTHING_IN_PATH = 1,
    // Its time is later than the present.
    FL_VERDICT_FUTURE = 2,
    // Its time is older than its limit, or than any of the histories keeps.
    FL_VERDICT_TOO_OLD = 3,
} fl_verdict;

// What a `serialize` callback passes its fields to. The bytes are those of a Rust game with the same
// fields. `name` is for a desync's report, and is null for an item of a list. Once a call has failed
// so does the callback, so their results need no checking.
typedef struct fl_io fl_io;

// One of a game's structs. The library keeps its values, aligned to 16 bytes and zeroed at first.
typedef struct fl_type {
    // Its sizeof; 0 for an input or a command that has no fields.
    size_t size;
    // Passes each field to one of the fl_io functions, in a fixed order. The one function writes,
    // reads and describes. It is needed unless `size` is 0.
    void (*serialize)(void *context, struct fl_io *io, void *value);
} fl_type;

// Who has a seat.
typedef struct fl_player {
    // Null for an open seat.
    const char *name;
    // Their team.
    uint8_t team;
    // The bytes that they joined with.
    const uint8_t *loadout;
    // How many.
    size_t loadout_size;
} fl_player;

// What a match begins with.
typedef struct fl_setup {
    // sizeof(fl_setup).
    size_t size;
    // Logic frames a second.
    uint16_t tick_rate;
    // How many seats the match has, taken or open.
    uint8_t seat_count;
    // One for each seat.
    const struct fl_player *players;
    // The bytes that the room's creator chose.
    const uint8_t *options;
    // How many.
    size_t options_size;
} fl_setup;

// A seeded generator (PCG32). It is not for secrets. Drawing from null gives 0.
typedef struct fl_rng {
    // Changed by each draw.
    uint64_t state;
    // Its stream.
    uint64_t increment;
} fl_rng;

// A moment on a screen, in 256ths of a frame.
typedef uint32_t fl_time;

// What a player had on their screen, for hit rewind.
typedef struct fl_sight {
    // The moment at which they saw the others.
    fl_time others;
    // The moment at which they saw themselves.
    fl_time own;
} fl_sight;

// One seat in one frame.
typedef struct fl_seat {
    // What it holds.
    const void *input;
    // What it saw, for an input that is firing; else the present.
    struct fl_sight sight;
    // Whether a person is driving it.
    enum fl_presence presence;
    // Whether that changed in this frame.
    bool has_changed;
    // Whether a player took it in this frame.
    bool has_joined;
    // Whether that player replaced another.
    bool is_substitute;
} fl_seat;

// A command in a frame.
typedef struct fl_command {
    // The game's struct.
    const void *command;
    // What its player saw.
    struct fl_sight sight;
    // Who gave it.
    uint8_t seat;
} fl_command;

// All that the players did in one frame. It lasts until `step` returns.
typedef struct fl_frame {
    // sizeof(fl_frame).
    size_t size;
    // Its step takes the state at this number to the state at the next.
    uint32_t number;
    // Logic frames a second.
    uint16_t tick_rate;
    // How many seats the match has.
    uint8_t seat_count;
    // One for each seat.
    const struct fl_seat *seats;
    // By seat, and then in the order in which they were given.
    const struct fl_command *commands;
    // How many.
    size_t command_count;
    // What your backend sent to this frame, or null.
    const uint8_t *system_command;
    // Its length.
    size_t system_command_size;
} fl_frame;

// A match's result.
typedef struct fl_outcome {
    // How many of `winners` count; none for a draw.
    size_t winner_count;
    // Their seats.
    uint8_t winners[FL_MAX_SEATS];
    // How many of `scores` count.
    size_t score_count;
    // By seat.
    int64_t scores[FL_MAX_SEATS];
    // Up to 4 KiB for your backend, or null. It is read after the callback has returned, so it must not be
    // on its stack.
    const char *details;
} fl_outcome;

// A game's rules. The library copies this struct. Each callback gets `context` first, runs on the
// thread that called the library, and can fail with fl_fail(). A failure in reading an input or a command
// counts as bad bytes from another player, and one in `is_firing` or `is_same_cue` as false.
typedef struct fl_game {
    // sizeof(fl_game).
    size_t size;
    // The game's name and rules version, such as "coins/1".
    const char *id;
    // Logic frames a second in a new room; 0 for 60.
    uint16_t tick_rate;
    // For a game that calls fl_frame_predicted_for(): the confirmed frames after which its predicted
    // state is rebuilt; 0 for 10.
    uint32_t prediction_rebuild_frames;
    // Yours. Keep in it what never changes, such as the map.
    void *context;
    // All that `step` changes or depends on. About five are alive at once.
    struct fl_type state;
    // What a player holds. All zeros is the input of a player who is not live.
    struct fl_type input;
    // What a player does once.
    struct fl_type command;
    // The sizeof of what `step` tells the presentation.
    size_t event_size;
    // Fills in the state at frame 0. It is needed.
    void (*create)(void *context, void *state, const struct fl_setup *setup, struct fl_rng *rng);
    // Advances the state by one frame. Any value of their types may arrive as an input or a command.
    // It is needed.
    void (*step)(void *context, void *state, const struct fl_frame *frame, struct fl_rng *rng);
    // True, with `outcome` filled in, once the match is decided.
    bool (*outcome)(void *context, const void *state, struct fl_outcome *outcome);
    // For a state that owns memory or handles: makes `to` equal to `from`. `to` is all zeros or an
    // earlier state. Without it a state is copied by memcpy.
    void (*copy)(void *context, void *to, const void *from);
    // Frees what such a state owns. The state may be one that was only partly made or read.
    void (*destroy)(void *context, void *state);
    // Writes the assets, so that a client with other ones is refused.
    void (*write_assets)(void *context, struct fl_io *io);
    // For held fire: whether this input shoots, and so needs its seat's `sight`.
    bool (*is_firing)(void *context, const void *input);
    // Whether two events are one cue, before and after a rollback. Without it they are compared by
    // memcmp, so zero their padding.
    bool (*is_same_cue)(void *context, const void *a, const void *b);
    // Called last, once for each call that was given this struct, even one that failed.
    void (*release)(void *context);
} fl_game;

// One player at this machine.
typedef struct fl_local_player {
    // The same name takes its seat back, even from a new process. It may be null with a token.
    const char *name;
    // For a relay that has keys: a token from your backend, or a ticket.
    const char *token;
    // Their team.
    uint8_t team;
    // Up to 128 bytes that the game finds in their fl_player.
    const uint8_t *loadout;
    // How many.
    size_t loadout_size;
} fl_local_player;

// Which room to join and as whom. From `seats` on, it describes the room to create if there is none.
typedef struct fl_join {
    // sizeof(fl_join).
    size_t size;
    // The room's name.
    const char *room;
    // Player 0.
    struct fl_local_player player;
    // For couch play: up to 7 more, who are numbered from 1.
    const struct fl_local_player *local_players;
    // How many.
    size_t local_player_count;
    // One of FL_ROLE_*.
    uint8_t role;
    // The most frames by which the predicted timeline runs ahead; 0 for pure lockstep.
    uint8_t predict;
    // Whether the other players are drawn from the predicted timeline too.
    bool dead_reckon;
    // Whether to catch up by frames alone, and so get every event of the match.
    bool without_snapshots;
    // Whether the client stays FL_STATUS_LOADING until fl_client_ready().
    bool wait_for_loading;
    // The longest instant replay, up to a minute; 0 for 7 s.
    uint32_t instant_replay_ms;
    // How long to keep trying a silent relay; 0 for 30 s.
    uint32_t timeout_ms;
    // How long one update may spend on fast-forwarding; 0 for 8 ms.
    uint32_t catch_up_budget_ms;
    // For a local client or a host: a folder to write the match to as it is played.
    const char *record_in;
    // How many players the room is for; 0 for 2.
    uint8_t seats;
    // Logic frames a second; 0 for the game's.
    uint16_t tick_rate;
    // The wait before frame 0, and after a pause.
    uint32_t countdown_ms;
    // Up to 4 KiB that the game finds in its fl_setup.
    const uint8_t *options;
    // How many.
    size_t options_size;
    // Whether `seed` counts. Otherwise the relay draws one.
    bool has_seed;
    // For the match's generator.
    uint64_t seed;
    // Frames to a datagram; 0 for 1.
    uint8_t send_interval;
    // If not 0, each frame waits this long at most for every live player's input.
    uint32_t strict_ms;
    // If not 0, each player may pause for this long in all.
    uint32_t pause_ms;
    // Whether only the player in `pauser` may.
    bool has_one_pauser;
    // That seat.
    uint8_t pauser;
    // One of FL_VOTING_*.
    uint8_t voting;
    // Whether `spectators` counts. Otherwise 1,000 may watch.
    bool limits_spectators;
    // How many may watch at once.
    uint16_t spectators;
    // How far the relay keeps them behind the players.
    uint32_t spectator_delay_ms;
    // Whether a new name may take a seat that was left.
    bool takes_substitutes;
    // How long such a seat is kept for a player who timed out.
    uint32_t substitute_wait_ms;
    // The bytes of a .flk file, for the match to go on from.
    const uint8_t *saved_game;
    // How many.
    size_t saved_game_size;
    // The frame to go on from; 0 for the file's end.
    uint32_t saved_game_at;
} fl_join;

// One machine's place in a match. It keeps time with the relay and reconnects by itself.
typedef uint64_t fl_client;

// A client's status, with the figures that its kind has.
typedef struct fl_status {
    // What it is doing.
    enum fl_status_kind kind;
    // Why it has ended.
    enum fl_ending ending;
    // UINT32_MAX for a pause with no limit.
    uint32_t milliseconds;
    // How far it has got.
    uint32_t done;
    // Out of how much.
    uint32_t total;
    // Who is waited for.
    uint8_t seat;
} fl_status;

// A number from -2^31 to just under 2^31, times 2^32. Compare these as integers. For arithmetic use
// the functions, which saturate and round toward zero.
typedef int64_t fl_fixed;

// Two states in a row, and how far between them the screen is.
typedef struct fl_timeline {
    // The state one step before `current`.
    const void *previous;
    // The newest state.
    const void *current;
    // If this update replaced a wrong guess: one frame's state with that guess, or else null.
    const void *before_correction;
    // The same frame's state with what has arrived since.
    const void *after_correction;
    // Draw `previous` blended toward `current` by this much, from 0 to 1.
    fl_fixed alpha;
    // The moment that this blend shows.
    fl_time time;
    // How many steps `current` has taken.
    uint32_t frames;
} fl_timeline;

// One of the game's events.
typedef struct fl_event {
    // The game's struct.
    const void *event;
    // The frame whose step emitted it.
    uint32_t frame;
    // Whether it came from a fast-forward: count it, but play no sound for it.
    bool is_past;
} fl_event;

// A side message, such as a line of chat.
typedef struct fl_message {
    // The sender's name.
    const char *name;
    // What they sent. It may be any bytes.
    const uint8_t *bytes;
    // How many.
    size_t size;
    // FL_AUDIENCE_ALL, FL_AUDIENCE_TEAM or a seat.
    int32_t audience;
    // The sender's seat.
    uint8_t seat;
} fl_message;

// What to show. Its pointers last until that handle is next updated, made to seek, or freed.
typedef struct fl_update {
    // sizeof(fl_update).
    size_t size;
    // What the client is doing.
    struct fl_status status;
    // Whether there are states to draw. There are none until the match's setup has come.
    bool has_view;
    // Whether the confirmed state was replaced, so that events were skipped or are untrue.
    bool has_jumped;
    // Whether the other players are drawn from the predicted timeline.
    bool dead_reckon;
    // How many players here have a seat; none for a spectator or a referee.
    uint8_t seat_count;
    // Their seats, in order.
    uint8_t seats[8];
    // What has really happened, a moment ago.
    struct fl_timeline confirmed;
    // A guess at the present. Without prediction it is the confirmed timeline.
    struct fl_timeline predicted;
    // Those of the confirmed frames that this update ran. They are final.
    const struct fl_event *events;
    // How many.
    size_t event_count;
    // Each event once, as soon as any timeline has it. One may prove wrong, so use them for effects.
    const struct fl_event *cues;
    // How many.
    size_t cue_count;
    // Those that came since the last update.
    const struct fl_message *messages;
    // How many.
    size_t message_count;
} fl_update;

// A copy of a match's last seconds, with its own clock. It may outlive its client.
typedef uint64_t fl_instant_replay;

// Figures about a client's connection and prediction.
typedef struct fl_stats {
    // sizeof(fl_stats).
    size_t size;
    // Commands that it has queued, for all its players.
    uint64_t commands_sent;
    // How many of them have come back in frames.
    uint64_t commands_applied;
    // How many updates ran frames again because a guess was wrong.
    uint64_t rollbacks;
    // How many frames the last update ran again.
    uint32_t rollback_depth;
    // The best recent round trip; 0 until one is known.
    uint32_t round_trip_us;
    // From an input being taken until the predicted timeline shows it.
    uint32_t input_delay_us;
    // The same for the confirmed timeline.
    uint32_t confirm_delay_us;
    // The longest wait between two frames since it was first live.
    uint32_t longest_stall_us;
    // How many frames have arrived.
    uint32_t frames_received;
    // How often it got its seat back on a new connection.
    uint32_t reconnects;
    // The state from which it began to step: the match's first, or a snapshot's.
    uint32_t simulated_from;
    // How many of its own desyncs it remembers: the last 64.
    uint32_t desync_count;
    // The share of recent datagrams that were lost, from 0 to 1.
    float loss;
    // Whether that snapshot came from one player, with no other to confirm it.
    bool is_unverified;
    // Whether it has a link to a relay.
    bool has_link;
    // Whether that is a WebSocket.
    bool is_websocket;
} fl_stats;

// A state's frame and hash.
typedef struct fl_state_hash {
    // How many steps it has taken.
    uint32_t frames;
    // In hexadecimal, with a final NUL.
    char hash[65];
} fl_state_hash;

// One of a client's own desyncs.
typedef struct fl_desync {
    // The first frame that differed.
    uint32_t frame;
    // The same, unless only a range is known.
    uint32_t last_frame;
    // Whether the client has been given a right state.
    bool is_repaired;
    // One line for each field that differed, such as "runners[0].score: 4, expected 3".
    const char *fields;
} fl_desync;

// A point or a direction on the ground plane.
typedef struct fl_vec2 {
    // Along the direction 0.
    fl_fixed x;
    // A quarter turn from that.
    fl_fixed y;
} fl_vec2;

// A point or a direction in space.
typedef struct fl_vec3 {
    // Along the direction 0.
    fl_fixed x;
    // A quarter turn from that.
    fl_fixed y;
    // Up.
    fl_fixed z;
} fl_vec3;

// An angle in 2^32 steps to the turn, counterclockwise from +X. Add and subtract these as integers.
typedef uint32_t fl_angle;

// Where one target's hit boxes were in each recent frame. Keep it in the state: `copy` calls
// fl_history_copy(), `serialize` fl_io_history(), and `destroy` fl_history_free().
typedef uint64_t fl_history;

// A shape in the plane.
typedef struct fl_shape {
    // One of FL_SHAPE_*, which says which fields count.
    uint8_t kind;
    // A box's turn.
    fl_angle angle;
    // The center, or a capsule's first end.
    struct fl_vec2 a;
    // A capsule's second end, or a box's half sizes.
    struct fl_vec2 b;
    // A circle's or a capsule's.
    fl_fixed radius;
    // A polygon's.
    const struct fl_vec2 *corners;
    // How many.
    size_t corner_count;
} fl_shape;

// Where agents of one radius can walk. It does not change, so keep it with the assets. Any number of
// threads may use it at once.
typedef uint64_t fl_map;

// Something in an index.
typedef struct fl_body {
    // Yours. Queries give it back.
    uint32_t key;
    // One bit for each layer that it is on.
    uint32_t layers;
    // Where it is.
    struct fl_shape shape;
} fl_body;

// Bodies that can be asked about. It does not change, so make one in each frame, and keep none in the
// state. Any number of threads may use it at once.
typedef uint64_t fl_index;

// How a shape overlaps a body.
typedef struct fl_contact {
    // The body's.
    uint32_t key;
    // The length of the shortest move that takes the shape out of it.
    fl_fixed depth;
    // The middle of where they touch.
    struct fl_vec2 point;
    // The direction of that move.
    struct fl_vec2 normal;
} fl_contact;

// Where a ray or a moving shape first touches a body.
typedef struct fl_hit {
    // Whether it does. If not, the rest is 0.
    bool is_hit;
    // The body's.
    uint32_t key;
    // How far it got.
    fl_fixed distance;
    // Where they touch.
    struct fl_vec2 point;
    // The direction out of the body.
    struct fl_vec2 normal;
} fl_hit;

// A player without a person. It fills in `input`, and returns true if it has filled in `command` too.
typedef bool (*fl_bot)(void *context,
                       const void *state,
                       uint8_t seat,
                       struct fl_rng *rng,
                       void *input,
                       void *command);

// A rotation in space: a unit quaternion with 30 fractional bits. All zeros is no rotation.
typedef struct fl_rotation {
    // W, X, Y and Z.
    int32_t parts[4];
} fl_rotation;

// Where a box is and how it is turned.
typedef struct fl_pose {
    // Its middle.
    struct fl_vec3 center;
    // Its rotation.
    struct fl_rotation rotation;
} fl_pose;

// A ray to judge against the targets as its shooter saw them.
typedef struct fl_shot {
    // Where it starts.
    struct fl_vec3 origin;
    // It may have any length.
    struct fl_vec3 direction;
    // A weapon's range, or the distance to a wall; INT64_MAX for no limit.
    fl_fixed max_distance;
    // The shooter's `sight.others`.
    fl_time time;
    // The frame's `number`.
    uint32_t now;
    // The most frames to rewind by; UINT32_MAX for no limit.
    uint32_t max_rewind;
} fl_shot;

// The verdict on a shot. For a miss, the other fields are 0.
typedef struct fl_trace {
    // Whether it hit.
    enum fl_verdict verdict;
    // The place in `targets` of the one that it hit.
    uint32_t target;
    // Which of its boxes.
    uint8_t box_index;
    // How far along the ray.
    fl_fixed distance;
    // The point there.
    struct fl_vec3 point;
} fl_trace;

// 1 as an fl_fixed.
#define FL_ONE 4294967296

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Starts joining a room on a relay or a host. `addresses` is HOST:PORT for UDP or a ws:// URL, or
// several with spaces between them, of which it uses one that works. It blocks only to resolve names.
enum fl_result fl_client_connect(const struct fl_game *game,
                                 const char *addresses,
                                 const struct fl_join *join,
                                 fl_client *client);

// Runs a relay for one match on a thread of this process, listening on `address`, and takes seat 0.
// Freeing the client ends the match, and waits up to 2 s for the others.
enum fl_result fl_client_host(const struct fl_game *game,
                              const char *address,
                              const struct fl_join *join,
                              fl_client *client);

// Plays on this machine alone, with no socket and no delay.
enum fl_result fl_client_local(const struct fl_game *game, const struct fl_join *join, fl_client *client);

// Shows the match in the bytes of a .flk file, which it copies.
enum fl_result fl_client_replay(const struct fl_game *game,
                                const uint8_t *bytes,
                                size_t size,
                                fl_client *client);

// Leaves the match without waiting for the relay's answer, and frees the client.
enum fl_result fl_client_free(fl_client client);

// Call it on every drawn frame. It takes an array with what each player here holds, talks to the relay,
// runs the frames that are due, and gives what to show. It never blocks. A player with no input in the
// array holds all zeros.
enum fl_result fl_client_update(fl_client client,
                                const void *inputs,
                                size_t input_count,
                                struct fl_update *update);

// Queues a command of a player here, the first of whom is 0. It will happen exactly once, after those
// before it, unless the client ends first.
enum fl_result fl_client_command(fl_client client, uint8_t player, const void *command);

// Sends a side message of up to 1 KiB, outside the frames, to FL_AUDIENCE_ALL, FL_AUDIENCE_TEAM or a seat.
enum fl_result fl_client_say(fl_client client, int32_t audience, const void *bytes, size_t size);

// Says that the game has loaded. It is needed only with `wait_for_loading`.
enum fl_result fl_client_ready(fl_client client);

// Asks to stop the match for everyone, as the room allows, or ends this player's own pause.
enum fl_result fl_client_set_paused(fl_client client, bool is_paused);

// For an app that goes to the background, or comes back. A suspended client gives up on nothing.
enum fl_result fl_client_set_suspended(fl_client client, bool is_suspended);

// Changes the prediction, and whether the screen blends two states, from the next update on.
enum fl_result fl_client_set_drawing(fl_client client, uint8_t predict, bool dead_reckon, bool interpolate);

// Leaves once the queued commands have landed. Keep updating until the client has ended.
enum fl_result fl_client_leave(fl_client client);

// Plays until the state at `frames`, and then leaves.
enum fl_result fl_client_leave_at(fl_client client, uint32_t frames);

// In a replay: goes to the state at `frames`, or to the nearest that the match has.
enum fl_result fl_client_seek(fl_client client, uint32_t frames);

// In a replay: sets the speed, from 0 to 64.
enum fl_result fl_client_set_speed(fl_client client, double speed);

// For testing what a game does about a desync: calls `change` once, after this online client's step of
// `frame`.
enum fl_result fl_client_plant_desync(fl_client client, uint32_t frame, void (*change)(void *context,
                                                                                       void *state));

// Copies about the last `milliseconds` of the match, for a kill-cam. It may begin up to a second earlier.
enum fl_result fl_client_instant_replay(fl_client client, uint32_t milliseconds, fl_instant_replay *replay);

// Moves on by so many microseconds at its speed, and gives what to show. The status is FL_STATUS_LIVE
// until it has reached its last state.
enum fl_result fl_instant_replay_update(fl_instant_replay replay,
                                        uint32_t elapsed_us,
                                        struct fl_update *update);

// Makes `seat` the view's own. At first that is the client's.
enum fl_result fl_instant_replay_set_seat(fl_instant_replay replay, uint8_t seat);

// Sets its speed, from 0 to 64.
enum fl_result fl_instant_replay_set_speed(fl_instant_replay replay, double speed);

// Goes to the state at `frames`, or to the nearest that it has.
enum fl_result fl_instant_replay_seek(fl_instant_replay replay, uint32_t frames);

// Frees it.
enum fl_result fl_instant_replay_free(fl_instant_replay replay);

// Why this thread's last call that failed did so. It is never null, and lasts until the next fails.
const char *fl_last_error(void);

// In `step`: reports something that happened. The library copies `event_size` bytes.
enum fl_result fl_frame_emit(const struct fl_frame *frame, const void *event);

// In `step`: who has a seat. Its pointers last until `step` returns.
enum fl_result fl_frame_player(const struct fl_frame *frame, uint8_t seat, struct fl_player *player);

// In `step`: whether the frame is predicted, so that its result is only drawn, and if so whether
// `seat` is one of this client's. A big world may then step only what is near those.
enum fl_result fl_frame_predicted_for(const struct fl_frame *frame,
                                      uint8_t seat,
                                      bool *is_predicted,
                                      bool *is_own);

// Gives the figures as of the last update.
enum fl_result fl_client_stats(fl_client client, struct fl_stats *stats);

// Gives the confirmed state's hash, which is the same on every machine.
enum fl_result fl_client_hash(fl_client client, struct fl_state_hash *hash);

// Gives who has a seat in the confirmed state. Its pointers last until the next call on the client.
enum fl_result fl_client_player(fl_client client,
                                uint8_t seat,
                                struct fl_player *player,
                                enum fl_presence *presence);

// Gives one of its desyncs, the oldest being 0. Its text lasts until the next call on the client.
enum fl_result fl_client_desync(fl_client client, uint32_t index, struct fl_desync *desync);

// After FL_ENDING_FINISHED: gives the result. Its details last until the next call on the client.
enum fl_result fl_client_outcome(fl_client client, struct fl_outcome *outcome);

// Gives why it ended, in words that can be shown. `*size` counts the final NUL, as in those below.
enum fl_result fl_client_ending(fl_client client, char *buffer, size_t capacity, size_t *size);

// Gives the match's id, once its seats are filled.
enum fl_result fl_client_match_id(fl_client client, char *buffer, size_t capacity, size_t *size);

// On a relay that has keys: gives a secret that gets a player here their seat back, as their token,
// after a restart of the game. Save it whenever it changes.
enum fl_result fl_client_ticket(fl_client client,
                                uint8_t player,
                                char *buffer,
                                size_t capacity,
                                size_t *size);

// For a host: gives the address that it listens on, with the real port.
enum fl_result fl_client_host_address(fl_client client, char *buffer, size_t capacity, size_t *size);

// For a local client or a host: gives the match so far, as the bytes of a .flk file.
enum fl_result fl_client_recording(fl_client client, uint8_t *buffer, size_t capacity, size_t *size);

// Whether the fields are being read, so that a list may need memory first.
bool fl_io_is_reading(struct fl_io *io);

// Whether the names are used. That is only so for a report.
bool fl_io_is_describing(struct fl_io *io);

// Writes, reads or describes a bool.
enum fl_result fl_io_bool(struct fl_io *io, const char *name, bool *value);

// Writes, reads or describes a uint8_t.
enum fl_result fl_io_u8(struct fl_io *io, const char *name, uint8_t *value);

// Writes, reads or describes an int8_t.
enum fl_result fl_io_i8(struct fl_io *io, const char *name, int8_t *value);

// Writes, reads or describes a uint16_t.
enum fl_result fl_io_u16(struct fl_io *io, const char *name, uint16_t *value);

// Writes, reads or describes an int16_t.
enum fl_result fl_io_i16(struct fl_io *io, const char *name, int16_t *value);

// Writes, reads or describes a uint32_t.
enum fl_result fl_io_u32(struct fl_io *io, const char *name, uint32_t *value);

// Writes, reads or describes an int32_t.
enum fl_result fl_io_i32(struct fl_io *io, const char *name, int32_t *value);

// Writes, reads or describes a uint64_t.
enum fl_result fl_io_u64(struct fl_io *io, const char *name, uint64_t *value);

// Writes, reads or describes an int64_t.
enum fl_result fl_io_i64(struct fl_io *io, const char *name, int64_t *value);

// Writes, reads or describes a vector in the plane.
enum fl_result fl_io_vec2(struct fl_io *io, const char *name, struct fl_vec2 *value);

// Writes, reads or describes a vector in space.
enum fl_result fl_io_vec3(struct fl_io *io, const char *name, struct fl_vec3 *value);

// Writes, reads or describes a generator.
enum fl_result fl_io_rng(struct fl_io *io, const char *name, struct fl_rng *value);

// Writes, reads or describes a fixed-point number.
enum fl_result fl_io_fixed(struct fl_io *io, const char *name, fl_fixed *value);

// Writes, reads or describes an angle.
enum fl_result fl_io_angle(struct fl_io *io, const char *name, fl_angle *value);

// Opens a group, for a struct or a list. It adds no bytes.
enum fl_result fl_io_begin(struct fl_io *io, const char *name);

// Closes the group that was opened last.
enum fl_result fl_io_end(struct fl_io *io);

// The length of a list, before its items, as for a Rust Vec. Reading one over `most` fails and gives 0.
// An array of a fixed length has none.
enum fl_result fl_io_length(struct fl_io *io, uint32_t *count, uint32_t most);

// Which of `count` variants follows, as for a Rust enum. Reading another fails and gives 0. A Rust
// Option is a bool, and then its value if that is true.
enum fl_result fl_io_variant(struct fl_io *io, const char *name, uint32_t *index, uint32_t count);

// Bytes as they are, with no length. A whole struct may go this way only if it has no padding and no
// pointer, and then only between machines of one byte order.
enum fl_result fl_io_bytes(struct fl_io *io, const char *name, void *bytes, size_t size);

// UTF-8 of `*length` bytes, as for a Rust String. `text` holds `capacity` bytes, and gets no final NUL.
enum fl_result fl_io_text(struct fl_io *io,
                          const char *name,
                          char *text,
                          uint32_t *length,
                          uint32_t capacity);

// A target's history. Reading replaces the one that `*history` names, or makes one if that is 0.
enum fl_result fl_io_history(struct fl_io *io, const char *name, fl_history *history);

// A whole number, exactly.
fl_fixed fl_fixed_from_int(int32_t value);

// A quotient of whole numbers.
fl_fixed fl_fixed_from_ratio(int32_t numerator, int32_t denominator);

// The floor, as an integer.
int32_t fl_fixed_to_int(fl_fixed a);

// The nearest double, for drawing.
double fl_fixed_to_double(fl_fixed a);

// a + b.
fl_fixed fl_fixed_add(fl_fixed a, fl_fixed b);

// a - b.
fl_fixed fl_fixed_sub(fl_fixed a, fl_fixed b);

// a * b.
fl_fixed fl_fixed_mul(fl_fixed a, fl_fixed b);

// a / b. Dividing by 0 saturates, and 0 / 0 is 0.
fl_fixed fl_fixed_div(fl_fixed a, fl_fixed b);

// -a.
fl_fixed fl_fixed_neg(fl_fixed a);

// The magnitude.
fl_fixed fl_fixed_abs(fl_fixed a);

// The largest whole number that is not above it.
fl_fixed fl_fixed_floor(fl_fixed a);

// The smallest whole number that is not below it.
fl_fixed fl_fixed_ceil(fl_fixed a);

// The nearest whole number, halves away from zero.
fl_fixed fl_fixed_round(fl_fixed a);

// The square root, rounded down; 0 for a negative number.
fl_fixed fl_fixed_sqrt(fl_fixed a);

// The point `t` of the way from `a` to `b`.
fl_fixed fl_fixed_lerp(fl_fixed a, fl_fixed b, fl_fixed t);

// The nearest angle to so many degrees.
fl_angle fl_angle_from_degrees(fl_fixed degrees);

// The nearest angle to so many radians.
fl_angle fl_angle_from_radians(fl_fixed radians);

// Degrees, from 0 up to 360.
fl_fixed fl_angle_to_degrees(fl_angle a);

// The sine.
fl_fixed fl_angle_sin(fl_angle a);

// The cosine.
fl_fixed fl_angle_cos(fl_angle a);

// The tangent.
fl_fixed fl_angle_tan(fl_angle a);

// The direction of the point (x, y); 0 for (0, 0).
fl_angle fl_angle_atan2(fl_fixed y, fl_fixed x);

// The angle from -90 to 90 degrees with this sine.
fl_angle fl_angle_asin(fl_fixed sine);

// The angle from 0 to 180 degrees with this cosine.
fl_angle fl_angle_acos(fl_fixed cosine);

// The angle `t` of the way from `a` to `b`, by the shorter turn.
fl_angle fl_angle_lerp(fl_angle a, fl_angle b, fl_fixed t);

// Turns `a` toward `b` the shorter way, by `most` at most.
fl_angle fl_angle_turn_toward(fl_angle a, fl_angle b, fl_angle most);

// a + b.
struct fl_vec2 fl_vec2_add(struct fl_vec2 a, struct fl_vec2 b);

// a - b.
struct fl_vec2 fl_vec2_sub(struct fl_vec2 a, struct fl_vec2 b);

// Each axis times `by`.
struct fl_vec2 fl_vec2_mul(struct fl_vec2 a, fl_fixed by);

// Each axis divided by `by`.
struct fl_vec2 fl_vec2_div(struct fl_vec2 a, fl_fixed by);

// The dot product, rounded once.
fl_fixed fl_vec2_dot(struct fl_vec2 a, struct fl_vec2 b);

// The cross product's Z: positive if `b` points to the left of `a`.
fl_fixed fl_vec2_cross(struct fl_vec2 a, struct fl_vec2 b);

// The length, rounded down.
fl_fixed fl_vec2_length(struct fl_vec2 a);

// The same direction with length 1; zero for zero.
struct fl_vec2 fl_vec2_normalize(struct fl_vec2 a);

// The vector, shortened to `most` if it is longer.
struct fl_vec2 fl_vec2_clamp_length(struct fl_vec2 a, fl_fixed most);

// Whether the length is at most `radius`, exactly.
bool fl_vec2_is_within(struct fl_vec2 a, fl_fixed radius);

// The point `t` of the way from `a` to `b`.
struct fl_vec2 fl_vec2_lerp(struct fl_vec2 a, struct fl_vec2 b, fl_fixed t);

// a + b.
struct fl_vec3 fl_vec3_add(struct fl_vec3 a, struct fl_vec3 b);

// a - b.
struct fl_vec3 fl_vec3_sub(struct fl_vec3 a, struct fl_vec3 b);

// Each axis times `by`.
struct fl_vec3 fl_vec3_mul(struct fl_vec3 a, fl_fixed by);

// Each axis divided by `by`.
struct fl_vec3 fl_vec3_div(struct fl_vec3 a, fl_fixed by);

// The dot product, rounded once.
fl_fixed fl_vec3_dot(struct fl_vec3 a, struct fl_vec3 b);

// The cross product.
struct fl_vec3 fl_vec3_cross(struct fl_vec3 a, struct fl_vec3 b);

// The length, rounded down.
fl_fixed fl_vec3_length(struct fl_vec3 a);

// The same direction with length 1; zero for zero.
struct fl_vec3 fl_vec3_normalize(struct fl_vec3 a);

// The vector, shortened to `most` if it is longer.
struct fl_vec3 fl_vec3_clamp_length(struct fl_vec3 a, fl_fixed most);

// Whether the length is at most `radius`, exactly.
bool fl_vec3_is_within(struct fl_vec3 a, fl_fixed radius);

// The point `t` of the way from `a` to `b`.
struct fl_vec3 fl_vec3_lerp(struct fl_vec3 a, struct fl_vec3 b, fl_fixed t);

// The vector, turned counterclockwise.
struct fl_vec2 fl_vec2_rotate(struct fl_vec2 a, fl_angle by);

// A generator for `seed`. Each `stream` gives that seed another sequence.
struct fl_rng fl_rng_new(uint64_t seed, uint64_t stream);

// The next 32 random bits, which are also a random angle.
uint32_t fl_rng_next(struct fl_rng *rng);

// A number from 0 up to but not including `bound`.
uint32_t fl_rng_below(struct fl_rng *rng, uint32_t bound);

// A whole number from `start` up to but not including `end`.
int32_t fl_rng_range(struct fl_rng *rng, int32_t start, int32_t end);

// The same for an fl_fixed.
fl_fixed fl_rng_fixed(struct fl_rng *rng, fl_fixed start, fl_fixed end);

// True `times` times in `out_of`.
bool fl_rng_chance(struct fl_rng *rng, uint32_t times, uint32_t out_of);

// Makes a map of the area between two corners: a navigation mesh if `cell_size` is 0, and else a grid.
enum fl_result fl_map_new(struct fl_vec2 min,
                          struct fl_vec2 max,
                          const struct fl_shape *obstacles,
                          size_t count,
                          fl_fixed radius,
                          fl_fixed cell_size,
                          fl_map *map);

// Frees it.
enum fl_result fl_map_free(fl_map map);

// Gives a path's waypoints, without its start. The search takes its steps from `*budget`, unless that is
// null or the call fails.
enum fl_result fl_map_path(fl_map map,
                           struct fl_vec2 from,
                           struct fl_vec2 to,
                           uint32_t *budget,
                           struct fl_vec2 *waypoints,
                           size_t capacity,
                           size_t *count,
                           enum fl_path_end *end);

// Gives whether a circle can go straight between two points. With a radius of 0 that is the line of sight.
enum fl_result fl_map_is_clear(fl_map map,
                               struct fl_vec2 from,
                               struct fl_vec2 to,
                               fl_fixed radius,
                               bool *is_clear);

// Makes an index of these bodies. Queries give them in this order, unless they say otherwise.
enum fl_result fl_index_new(const struct fl_body *bodies, size_t count, fl_index *index);

// Frees it.
enum fl_result fl_index_free(fl_index index);

// Gives the keys of the bodies that touch a shape: those in a radius, or in a box.
enum fl_result fl_index_overlapping(fl_index index,
                                    const struct fl_shape *shape,
                                    uint32_t layers,
                                    uint32_t *keys,
                                    size_t capacity,
                                    size_t *count);

// The same, with how they overlap.
enum fl_result fl_index_contacts(fl_index index,
                                 const struct fl_shape *shape,
                                 uint32_t layers,
                                 struct fl_contact *contacts,
                                 size_t capacity,
                                 size_t *count);

// Gives the keys of the bodies in a slice of a disc, which opens by `half_angle` to each side.
enum fl_result fl_index_in_cone(fl_index index,
                                struct fl_vec2 apex,
                                fl_angle facing,
                                fl_angle half_angle,
                                fl_fixed range,
                                uint32_t layers,
                                uint32_t *keys,
                                size_t capacity,
                                size_t *count);

// Gives the keys of up to `capacity` bodies within `range` of a point, the nearest first.
enum fl_result fl_index_nearest(fl_index index,
                                struct fl_vec2 point,
                                fl_fixed range,
                                uint32_t layers,
                                uint32_t *keys,
                                size_t capacity,
                                size_t *count);

// Gives the first body along a ray.
enum fl_result fl_index_raycast(fl_index index,
                                struct fl_vec2 origin,
                                struct fl_vec2 direction,
                                fl_fixed length,
                                uint32_t layers,
                                struct fl_hit *hit);

// Gives the first body that a shape touches as it moves by `motion`. It never tunnels.
enum fl_result fl_index_sweep(fl_index index,
                              const struct fl_shape *shape,
                              struct fl_vec2 motion,
                              uint32_t layers,
                              struct fl_hit *hit);

// Runs the bytes of a .flk file to their end, checks each hash that its players had, and gives the last.
enum fl_result fl_verify(const struct fl_game *game,
                         const uint8_t *bytes,
                         size_t size,
                         struct fl_state_hash *last);

// Tests that the game is deterministic. Bots play up to `frames` frames, each of which is also run a
// second time, on a copy, and on a state that was saved and loaded. FL_ERROR_GAME names the first frame
// and field that differ. Compare `last` between your platforms.
enum fl_result fl_self_test(const struct fl_game *game,
                            fl_bot bot,
                            uint8_t seats,
                            uint32_t frames,
                            uint64_t seed,
                            struct fl_state_hash *last);

// A turn about the vertical axis, which takes +X to the direction `yaw`.
struct fl_rotation fl_rotation_from_yaw(fl_angle yaw);

// A right-handed turn about an axis of any length.
struct fl_rotation fl_rotation_from_axis_angle(struct fl_vec3 axis, fl_angle turn);

// Gives the rotation that applies `b` and then `a`.
enum fl_result fl_rotation_mul(struct fl_rotation a, struct fl_rotation b, struct fl_rotation *product);

// Gives `vector`, rotated.
enum fl_result fl_rotation_rotate(struct fl_rotation rotation,
                                  struct fl_vec3 vector,
                                  struct fl_vec3 *rotated);

// Makes an empty history for 1 to 8 boxes of these half sizes. It keeps up to 1,024 `frames`; 0 for 64.
enum fl_result fl_history_new(const struct fl_vec3 *half_extents,
                              size_t box_count,
                              uint32_t frames,
                              fl_history *history);

// Makes `*to` equal to `from`. If `*to` is 0, it gets a new handle.
enum fl_result fl_history_copy(fl_history *to, fl_history from);

// Records one pose for each box. Those of the state after N steps are frame N: record frame 0 in `create`,
// and `number + 1` at the end of `step`.
enum fl_result fl_history_record(fl_history history,
                                 uint32_t frame,
                                 const struct fl_pose *poses,
                                 size_t count);

// Says that the target jumps to the poses that are recorded next.
enum fl_result fl_history_teleport(fl_history history);

// Ends the target's life: it can no longer be hit at any time so far.
enum fl_result fl_history_clear(fl_history history);

// Frees it.
enum fl_result fl_history_free(fl_history history);

// Finds the nearest box in a shot's path. A target that is 0 is left out: use that for the shooter.
enum fl_result fl_shot_trace(const struct fl_shot *shot,
                             const fl_history *targets,
                             size_t count,
                             struct fl_trace *trace);

// Makes the running callback fail with this cause, once it returns. If that is `step`, the client
// ends with FL_ENDING_GAME_FAILED. It does nothing outside a callback.
void fl_fail(const char *cause);

// The timeline to draw what belongs to `seat` from: the predicted one for this client's own players.
// Shots are stamped with the moments that it shows. It is null if there is no view.
const struct fl_timeline *fl_update_timeline(const struct fl_update *update, uint8_t seat);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FRAMELOCK_H */
