#nullable enable
using System;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>A player without a person. It sets its input, and returns a command or null.</summary>
    public delegate TCommand? Bot<TState, TInput, TCommand>(in TState state, int seat, ref Rng rng, out TInput input) where TCommand : struct;

    /// <summary>A game's rules. Its own fields are its assets, which never change in a match. All that does is in the state.</summary>
    /// <typeparam name="TState">The whole state. For a plain struct, derive from <see cref="PlainGame{TState, TInput, TCommand, TEvent}"/>.</typeparam>
    /// <typeparam name="TInput">What a player holds: up to 64 bytes when serialized.</typeparam>
    /// <typeparam name="TCommand">What a player does once: up to 8 KiB.</typeparam>
    /// <typeparam name="TEvent">What a step tells the presentation.</typeparam>
    public abstract unsafe class Game<TState, TInput, TCommand, TEvent>
        where TState : new() where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        /// <summary>The game's name and rules version, such as "coins/1".</summary>
        public abstract string Id { get; }
        /// <summary>Logic frames a second in a new room.</summary>
        public virtual int TickRate => 60;
        /// <summary>For a game that asks whether a frame is predicted: the confirmed frames after which that state is rebuilt.</summary>
        public virtual int PredictionRebuildFrames => 10;

        /// <summary>The state at frame 0.</summary>
        public abstract TState Create(Setup setup, ref Rng rng);
        /// <summary>Advances the state by one frame. If it throws, the client ends with <see cref="Ending.GameFailed"/>.</summary>
        public abstract void Step(ref TState state, Frame<TInput, TCommand, TEvent> frame, ref Rng rng);
        /// <summary>Makes <paramref name="target"/>, a new or an earlier state, equal to <paramref name="source"/>. The two must share nothing that changes.</summary>
        public abstract void Copy(in TState source, ref TState target);
        /// <summary>Passes on each field of the state. It reads into a new state.</summary>
        public abstract void SerializeState(Serializer serializer, ref TState state);
        /// <summary>By default an input travels as raw memory.</summary>
        public virtual void SerializeInput(Serializer serializer, ref TInput input) => serializer.Raw("bytes", ref input);
        /// <summary>By default a command travels as raw memory.</summary>
        public virtual void SerializeCommand(Serializer serializer, ref TCommand command) => serializer.Raw("bytes", ref command);
        /// <summary>Writes the assets, so that a client with other ones is refused.</summary>
        public virtual void WriteAssets(Serializer serializer) { }
        /// <summary>The result, once there is one. The match ends at the first state that has it.</summary>
        public virtual Outcome? GetOutcome(in TState state) => null;
        /// <summary>For held fire: whether this input shoots, and so needs its seat's sight.</summary>
        public virtual bool IsFiring(in TInput input) => false;

        /// <summary>Whether two events are one cue, before and after a rollback. By default their memory is compared, so
        /// override it for an event that has padding.</summary>
        public virtual bool IsSameCue(in TEvent a, in TEvent b)
        {
            fixed (TEvent* first = &a, second = &b)
                return new Span<byte>(first, sizeof(TEvent)).SequenceEqual(new Span<byte>(second, sizeof(TEvent)));
        }

        /// <summary>Starts joining a room on a relay or a host. The address is HOST:PORT for UDP or a ws:// URL, or
        /// several with spaces between them. It blocks only to resolve names.</summary>
        public Client<TState, TInput, TCommand, TEvent> Connect(string address, Join join) =>
            Start(address, join, (game, at, options, client) => fl_client_connect(game, at, options, client));

        /// <summary>Runs a relay for one match on a thread of this process, listening on that address, and takes seat 0.</summary>
        public Client<TState, TInput, TCommand, TEvent> Host(string address, Join join) =>
            Start(address, join, (game, at, options, client) => fl_client_host(game, at, options, client));

        /// <summary>Plays on this machine alone, with no socket and no delay.</summary>
        public Client<TState, TInput, TCommand, TEvent> PlayLocally(Join join) =>
            Start("", join, (game, _, options, client) => fl_client_local(game, options, client));

        /// <summary>Shows the match in the bytes of a .flk file.</summary>
        public Client<TState, TInput, TCommand, TEvent> Replay(ReadOnlySpan<byte> file)
        {
            using var pins = new Pins();
            var session = new Session<TState, TInput, TCommand, TEvent>(this);
            FlGame game = session.Open(pins);
            ulong client;
            fixed (byte* bytes = file) Check(fl_client_replay(&game, bytes, (nuint)file.Length, &client));
            return new Client<TState, TInput, TCommand, TEvent>(client, session);
        }

        /// <summary>Runs a .flk file to its end, and throws unless each hash that its players had comes out.</summary>
        public StateHash Verify(ReadOnlySpan<byte> file)
        {
            using var pins = new Pins();
            FlGame game = new Session<TState, TInput, TCommand, TEvent>(this).Open(pins);
            FlStateHash last;
            fixed (byte* bytes = file) Check(fl_verify(&game, bytes, (nuint)file.Length, &last));
            return new StateHash(last);
        }

        /// <summary>Tests that the game is deterministic. Bots play a match, each frame of which is also run a second
        /// time, on a copy, and on a state that was saved and loaded. It throws with the first field that differs.</summary>
        public StateHash SelfTest(Bot<TState, TInput, TCommand> bot, byte seats = 2, uint frames = 3600, ulong seed = 1)
        {
            using var pins = new Pins();
            FlGame game = new Session<TState, TInput, TCommand, TEvent>(this) { Player = bot ?? throw new ArgumentNullException(nameof(bot)) }.Open(pins);
            FlStateHash last;
            Check(fl_self_test(&game, Callbacks.Bot, seats, frames, seed, &last));
            return new StateHash(last);
        }

        private Client<TState, TInput, TCommand, TEvent> Start(string address, Join join, Starter start)
        {
            using var pins = new Pins();
            byte* at = pins.Of(address);
            FlJoin options = (join ?? throw new ArgumentNullException(nameof(join))).ToNative(pins);
            var session = new Session<TState, TInput, TCommand, TEvent>(this);
            FlGame game = session.Open(pins);
            ulong client;
            Check(start(&game, at, &options, &client));
            return new Client<TState, TInput, TCommand, TEvent>(client, session);
        }
    }

    internal unsafe delegate int Starter(FlGame* game, byte* address, FlJoin* join, ulong* client);

    /// <summary>A game whose state is a struct with no references. It needs no code to copy, save or load that.</summary>
    public abstract class PlainGame<TState, TInput, TCommand, TEvent> : Game<TState, TInput, TCommand, TEvent>
        where TState : unmanaged where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        /// <inheritdoc/>
        public sealed override void Copy(in TState source, ref TState target) => target = source;

        /// <summary>By default the state is saved as raw memory, and a desync is named by its bytes.</summary>
        public override void SerializeState(Serializer serializer, ref TState state) => serializer.Raw("bytes", ref state);
    }
}
