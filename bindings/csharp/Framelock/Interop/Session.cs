#nullable enable
using System;
using System.Collections.Generic;

namespace Framelock.Interop
{
    /// <summary>A state on the managed heap, so that a reference to one is safe whatever the library frees.</summary>
    internal sealed class Box<TState> where TState : new()
    {
        internal TState Value = new TState();
    }

    /// <summary>One client's states. The library holds each as its number, from 1. They are reused, so that play
    /// makes no garbage.</summary>
    internal sealed unsafe class Session<TState, TInput, TCommand, TEvent> : Callbacks
        where TState : new() where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        private readonly Game<TState, TInput, TCommand, TEvent> game;
        private readonly List<Box<TState>> states = new List<Box<TState>>();
        private readonly Stack<int> unused = new Stack<int>();
        // The library copies it after the callback has returned.
        private readonly Pins details = new Pins();

        internal Session(Game<TState, TInput, TCommand, TEvent> game) => this.game = game;

        internal Bot<TState, TInput, TCommand>? Player { get; set; }
        internal StateChange<TState>? Fault { get; set; }

        internal FlGame Open(Pins pins)
        {
            byte* id = pins.Of(game.Id);
            (ushort tickRate, uint rebuild) = checked(((ushort)game.TickRate, (uint)game.PredictionRebuildFrames));
            FlGame it = Register();
            it.Id = id;
            (it.TickRate, it.PredictionRebuildFrames) = (tickRate, rebuild);
            (it.Input.Size, it.Command.Size, it.EventSize) = ((nuint)sizeof(TInput), (nuint)sizeof(TCommand), (nuint)sizeof(TEvent));
            return it;
        }

        internal Box<TState> State(void* state) => states[*(int*)state - 1];

        private Box<TState> Allocate(int* state)
        {
            if (unused.Count == 0) states.Add(new Box<TState>());
            *state = unused.Count == 0 ? states.Count : unused.Pop();
            // In a self-test, an earlier state must not make up for a field that is not copied.
            if (Player != null) State(state).Value = new TState();
            return State(state);
        }

        protected override void Create(int* state, FlSetup* setup, ref Rng rng) => Allocate(state).Value = game.Create(new Setup(setup), ref rng);

        protected override void Step(int* state, FlFrame* frame, ref Rng rng) =>
            game.Step(ref State(state).Value, new Frame<TInput, TCommand, TEvent>(frame), ref rng);

        protected override bool Outcome(int* state, FlOutcome* outcome)
        {
            if (!(game.GetOutcome(State(state).Value) is { } it)) return false;
            var winners = new Span<byte>(outcome->Winners, FlOutcome.MaxSeats);
            for (int index = 0; index < it.Winners.Length; index++) winners[index] = checked((byte)it.Winners[index]);
            it.Scores.CopyTo(new Span<long>(outcome->Scores, FlOutcome.MaxSeats));
            (outcome->WinnerCount, outcome->ScoreCount) = ((nuint)it.Winners.Length, (nuint)it.Scores.Length);
            details.Dispose();
            outcome->Details = details.Of(it.Details);
            return true;
        }

        protected override void Copy(int* to, int* from) => game.Copy(State(from).Value, ref (*to == 0 ? Allocate(to) : State(to)).Value);

        protected override void Destroy(int* state)
        {
            if (*state != 0) unused.Push(*state);
            if (unused.Count == states.Count) details.Dispose();
        }

        protected override void SerializeState(Serializer serializer, int* state)
        {
            if (*state == 0) Allocate(state).Value = new TState();
            game.SerializeState(serializer, ref State(state).Value);
        }

        protected override void SerializeInput(Serializer serializer, void* input) => game.SerializeInput(serializer, ref *(TInput*)input);

        protected override void SerializeCommand(Serializer serializer, void* command) => game.SerializeCommand(serializer, ref *(TCommand*)command);

        protected override void WriteAssets(Serializer serializer) => game.WriteAssets(serializer);

        protected override bool IsFiring(void* input) => game.IsFiring(*(TInput*)input);

        protected override bool IsSameCue(void* a, void* b) => game.IsSameCue(*(TEvent*)a, *(TEvent*)b);

        protected override bool RunBot(int* state, int seat, ref Rng rng, void* input, void* command)
        {
            TCommand? given = Player!(State(state).Value, seat, ref rng, out *(TInput*)input);
            *(TCommand*)command = given.GetValueOrDefault();
            return given.HasValue;
        }

        protected override void Corrupt(int* state) => Fault?.Invoke(ref State(state).Value);
    }
}
