#nullable enable
using System;
using System.Text;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>Changes a state.</summary>
    public delegate void StateChange<TState>(ref TState state);

    internal unsafe delegate int BufferQuery(byte* buffer, nuint capacity, nuint* size);

    /// <summary>One machine's place in a match. It keeps time with the relay and reconnects by itself. Use it
    /// and its instant replays from one thread at a time. A method that returns false could not act just now.</summary>
    public sealed unsafe class Client<TState, TInput, TCommand, TEvent> : IDisposable
        where TState : new() where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        private readonly Session<TState, TInput, TCommand, TEvent> session;
        private ulong handle;

        internal Client(ulong handle, Session<TState, TInput, TCommand, TEvent> session) => (this.handle, this.session) = (handle, session);

        /// <summary>What the last update gave.</summary>
        public Update<TState, TEvent> Last { get; } = new Update<TState, TEvent>();
        /// <summary>Whether nothing more will happen.</summary>
        public bool HasEnded => Last.Status.Kind == StatusKind.Ended;
        /// <summary>Why it has ended, in words that can be shown; null until then.</summary>
        public string? EndingText => Ask((buffer, capacity, size) => fl_client_ending(handle, buffer, capacity, size));
        /// <summary>The last exception that the game threw, with its stack.</summary>
        public Exception? GameException => session.Exception;
        /// <summary>The match's id, once its seats are filled.</summary>
        public string? MatchId => Ask((buffer, capacity, size) => fl_client_match_id(handle, buffer, capacity, size));
        /// <summary>For a host: the address that it listens on, with the real port.</summary>
        public string? HostAddress => Ask((buffer, capacity, size) => fl_client_host_address(handle, buffer, capacity, size));

        /// <summary>Figures as of the last update.</summary>
        public Stats Stats
        {
            get
            {
                var stats = new FlStats { Size = (nuint)sizeof(FlStats) };
                Check(fl_client_stats(handle, &stats));
                return new Stats(stats);
            }
        }

        /// <summary>Call it on every drawn frame. It takes what the player holds, talks to the relay, runs the frames
        /// that are due, and returns what to show. It never blocks.</summary>
        public Update<TState, TEvent> Update(TInput input) => Update(new ReadOnlySpan<TInput>(&input, 1));

        /// <summary>The same, with an input for each player here.</summary>
        public Update<TState, TEvent> Update(ReadOnlySpan<TInput> inputs)
        {
            var update = new FlUpdate { Size = (nuint)sizeof(FlUpdate) };
            fixed (TInput* all = inputs) Check(fl_client_update(handle, all, (nuint)inputs.Length, &update));
            Last.Read(&update, session);
            return Last;
        }

        /// <summary>Queues a command. It will happen exactly once, after those before it, unless the client ends first.</summary>
        public bool Command(TCommand command, byte player = 0) => Try(fl_client_command(handle, player, &command));

        /// <summary>Sends a side message of up to 1 KiB, outside the frames.</summary>
        public bool Say(ReadOnlySpan<byte> bytes, Audience audience = Audience.All)
        {
            fixed (byte* at = bytes) return Try(fl_client_say(handle, (int)audience, at, (nuint)bytes.Length));
        }

        /// <summary>The same for text.</summary>
        public bool Say(string text, Audience audience = Audience.All) => Say(Encoding.UTF8.GetBytes(text), audience);
        /// <summary>Says that the game has loaded. It is needed only with <see cref="Join.WaitForLoading"/>.</summary>
        public void Ready() => Check(fl_client_ready(handle));
        /// <summary>Asks to stop the match for everyone, as the room allows.</summary>
        public bool Pause() => Try(fl_client_set_paused(handle, 1));
        /// <summary>Ends this player's own pause.</summary>
        public bool Unpause() => Try(fl_client_set_paused(handle, 0));
        /// <summary>For an app that goes to the background, or comes back. A suspended client gives up on nothing.</summary>
        public void SetSuspended(bool isSuspended) => Check(fl_client_set_suspended(handle, Bool(isSuspended)));
        /// <summary>Changes the prediction, and whether the screen blends two states, from the next update on.</summary>
        public void SetDrawing(byte predict, bool deadReckon = false, bool interpolate = true) =>
            Check(fl_client_set_drawing(handle, predict, Bool(deadReckon), Bool(interpolate)));
        /// <summary>Leaves once the queued commands have landed. Keep updating until it has ended.</summary>
        public void Leave() => Check(fl_client_leave(handle));
        /// <summary>Plays until the state at this frame, and then leaves.</summary>
        public void LeaveAt(int frames) => Check(fl_client_leave_at(handle, checked((uint)frames)));
        /// <summary>In a replay: the next update goes on from the state at this frame, or the nearest that the match has.</summary>
        public void Seek(int frames) => Check(fl_client_seek(handle, (uint)Math.Max(frames, 0)));
        /// <summary>In a replay: sets the speed, from 0 to 64.</summary>
        public void SetSpeed(double speed) => Check(fl_client_set_speed(handle, speed));
        /// <summary>On a relay that has keys: a secret that gets a player their seat back, as their token, after a restart of the game.</summary>
        public string? GetTicket(byte player = 0) => Ask((buffer, capacity, size) => fl_client_ticket(handle, player, buffer, capacity, size));
        /// <summary>For a local client or a host: the match so far, as the bytes of a .flk file.</summary>
        public byte[]? GetRecording() => Read((buffer, capacity, size) => fl_client_recording(handle, buffer, capacity, size));

        /// <summary>The confirmed state's hash.</summary>
        public StateHash GetHash()
        {
            FlStateHash hash;
            Check(fl_client_hash(handle, &hash));
            return new StateHash(hash);
        }

        /// <summary>Who has a seat in the confirmed state; null if it is open.</summary>
        public Player? GetPlayer(int seat, out Presence presence)
        {
            FlPlayer player;
            fixed (Presence* at = &presence) Check(fl_client_player(handle, checked((byte)seat), &player, at));
            return Player.Of(player);
        }

        /// <summary>Its own desyncs, oldest first.</summary>
        public Desync[] GetDesyncs()
        {
            var all = new Desync[Stats.Desyncs];
            for (uint index = 0; index < all.Length; index++)
            {
                FlDesync desync;
                Check(fl_client_desync(handle, index, &desync));
                all[index] = new Desync(desync);
            }
            return all;
        }

        /// <summary>The result, once it has ended with <see cref="Ending.Finished"/>.</summary>
        public Outcome? GetOutcome()
        {
            FlOutcome it;
            if (!Try(fl_client_outcome(handle, &it))) return null;
            return new Outcome
            {
                Winners = Array.ConvertAll(new Span<byte>(it.Winners, (int)it.WinnerCount).ToArray(), seat => (int)seat),
                Scores = new Span<long>(it.Scores, (int)it.ScoreCount).ToArray(),
                Details = Text(it.Details)!,
            };
        }

        /// <summary>A copy of about this much of the match's end, for a kill-cam; null if there is nothing to show.</summary>
        public InstantReplay<TState, TInput, TCommand, TEvent>? GetInstantReplay(TimeSpan length)
        {
            ulong replay;
            bool exists = Try(fl_client_instant_replay(handle, (uint)Math.Clamp(length.TotalMilliseconds, 0, uint.MaxValue), &replay));
            return exists ? new InstantReplay<TState, TInput, TCommand, TEvent>(replay, session) : null;
        }

        /// <summary>For testing what a game does about a desync: changes the state once, after this online client's step of a frame.</summary>
        public void PlantDesync(int frame, StateChange<TState> change)
        {
            session.Fault = change;
            Check(fl_client_plant_desync(handle, checked((uint)frame), Callbacks.Corrupter));
        }

        /// <summary>Leaves the match without waiting for the relay's answer. A host ends it.</summary>
        public void Dispose()
        {
            Check(fl_client_free(handle));
            handle = 0;
        }

        private static string? Ask(BufferQuery query) => Read(query) is { } bytes ? Encoding.UTF8.GetString(bytes, 0, bytes.Length - 1) : null;

        // A host's recording grows between two calls.
        private static byte[]? Read(BufferQuery query)
        {
            for (nuint size = 0; ;)
            {
                var bytes = new byte[2 * (int)size];
                int result;
                fixed (byte* buffer = bytes) result = query(buffer, (nuint)bytes.Length, &size);
                if (result != (int)ErrorCode.Buffer) return Try(result) ? bytes.AsSpan(0, (int)size).ToArray() : null;
            }
        }
    }
}
