#nullable enable
using System;
using System.Collections.Generic;
using System.Text;
using Framelock.Interop;

namespace Framelock
{
    /// <summary>What to show. Each update fills the same object in anew, and reuses its states: read them, but
    /// neither change nor keep them.</summary>
    public sealed unsafe class Update<TState, TEvent> where TState : new() where TEvent : unmanaged
    {
        private readonly int[] seats = new int[8];
        private readonly List<Message> messages = new List<Message>();
        private GameEvent<TEvent>[] events = new GameEvent<TEvent>[64];
        private int seatCount, eventCount, cueCount;
        private bool deadReckon;

        internal Update() { }

        /// <summary>What the client is doing.</summary>
        public Status Status { get; private set; }
        /// <summary>Whether there are states to draw. There are none until the match's setup has come.</summary>
        public bool HasView { get; private set; }
        /// <summary>Whether the confirmed state was replaced, so that events were skipped or are untrue.</summary>
        public bool HasJumped { get; private set; }
        /// <summary>What has really happened, a moment ago.</summary>
        public Timeline<TState> Confirmed { get; private set; }
        /// <summary>A guess at the present. Without prediction it is the confirmed timeline.</summary>
        public Timeline<TState> Predicted { get; private set; }
        /// <summary>The first player's seat; 0 for a client that has none.</summary>
        public int Seat => seats[0];
        /// <summary>Those of the players here, in order.</summary>
        public ReadOnlySpan<int> Seats => seats.AsSpan(0, seatCount);
        /// <summary>Those of the confirmed frames that this update ran. They are final.</summary>
        public ReadOnlySpan<GameEvent<TEvent>> Events => events.AsSpan(0, eventCount);
        /// <summary>Each event once, as soon as any timeline has it. One may prove wrong, so use them for effects.</summary>
        public ReadOnlySpan<GameEvent<TEvent>> Cues => events.AsSpan(eventCount, cueCount);
        /// <summary>The side messages that came since the last update.</summary>
        public IReadOnlyList<Message> Messages => messages.Count == 0 ? Array.Empty<Message>() : (IReadOnlyList<Message>)messages;

        /// <summary>The timeline to draw what belongs to a seat from. Shots are stamped with the moments that it shows.</summary>
        public Timeline<TState> Of(int seat) => deadReckon || seat == Seat || Seats.IndexOf(seat) >= 0 ? Predicted : Confirmed;

        internal void Read<TInput, TCommand>(FlUpdate* it, Session<TState, TInput, TCommand, TEvent> session)
            where TInput : unmanaged where TCommand : unmanaged
        {
            Box<TState>? Find(void* state) => state == null ? null : session.State(state);
            Timeline<TState> TimelineOf(FlTimeline* line) => !HasView ? default : new Timeline<TState>(
                Find(line->Previous), Find(line->Current), Find(line->BeforeCorrection), Find(line->AfterCorrection), *line);

            (Status, HasView, HasJumped, deadReckon) = (new Status(it->Status), it->HasView != 0, it->HasJumped != 0, it->DeadReckon != 0);
            (Confirmed, Predicted) = (TimelineOf(&it->Confirmed), TimelineOf(&it->Predicted));
            (seatCount, eventCount, cueCount) = (it->SeatCount, (int)it->EventCount, (int)it->CueCount);
            for (int index = 0; index < seats.Length; index++) seats[index] = it->Seats[index];
            if (events.Length < eventCount + cueCount) events = new GameEvent<TEvent>[2 * (eventCount + cueCount)];
            for (int index = 0; index < eventCount + cueCount; index++)
            {
                FlEvent one = index < eventCount ? it->Events[index] : it->Cues[index - eventCount];
                events[index] = new GameEvent<TEvent>(*(TEvent*)one.Event, (int)one.Frame, one.IsPast != 0);
            }
            messages.Clear();
            for (int index = 0; index < (int)it->MessageCount; index++) messages.Add(new Message(it->Messages[index]));
        }
    }

    /// <summary>Two states in a row, and how far between them the screen is.</summary>
    public readonly struct Timeline<TState> where TState : new()
    {
        private readonly Box<TState>? previous, current, before, after;

        internal Timeline(Box<TState>? previous, Box<TState>? current, Box<TState>? before, Box<TState>? after, in FlTimeline it)
        {
            (this.previous, this.current, this.before, this.after) = (previous, current, before, after);
            (Alpha, Time, Frames) = (it.Alpha, it.Time, (int)it.Frames);
        }

        /// <summary>The state one step before <see cref="Current"/>.</summary>
        public ref readonly TState Previous => ref Open(previous);
        /// <summary>The newest state.</summary>
        public ref readonly TState Current => ref Open(current);
        /// <summary>Draw the previous state blended toward the current one by this much, from 0 to 1.</summary>
        public Fixed Alpha { get; }
        /// <summary>The moment that this blend shows.</summary>
        public ViewTime Time { get; }
        /// <summary>How many steps the current state has taken.</summary>
        public int Frames { get; }
        /// <summary>Whether this update replaced a wrong guess.</summary>
        public bool HasCorrection => before != null;
        /// <summary>If so: one frame's state with that guess.</summary>
        public ref readonly TState BeforeCorrection => ref Open(before);
        /// <summary>The same frame's state with what has arrived since.</summary>
        public ref readonly TState AfterCorrection => ref Open(after);

        private static ref TState Open(Box<TState>? box) =>
            ref (box ?? throw new InvalidOperationException("there is no such state; check HasView or HasCorrection")).Value;
    }

    /// <summary>One of the game's events.</summary>
    public readonly struct GameEvent<TEvent>
    {
        internal GameEvent(TEvent what, int frame, bool isPast) => (What, Frame, IsPast) = (what, frame, isPast);

        /// <summary>What the game emitted.</summary>
        public TEvent What { get; }
        /// <summary>The frame whose step emitted it.</summary>
        public int Frame { get; }
        /// <summary>Whether it came from a fast-forward: count it, but play no sound for it.</summary>
        public bool IsPast { get; }
    }

    /// <summary>Who a side message is for. Any other value is a seat.</summary>
    public enum Audience
    {
        /// <summary>Everyone.</summary>
        All = -1,
        /// <summary>The sender's team.</summary>
        Team = -2,
    }

    /// <summary>A side message, such as a line of chat.</summary>
    public sealed class Message
    {
        internal unsafe Message(in FlMessage it) =>
            (Seat, Name, Audience, Bytes) = (it.Seat, Native.Text(it.Name)!, (Audience)it.Audience, new Span<byte>(it.Bytes, (int)it.Size).ToArray());

        /// <summary>The sender's seat.</summary>
        public int Seat { get; }
        /// <summary>The sender's name.</summary>
        public string Name { get; }
        /// <summary>Who it was for.</summary>
        public Audience Audience { get; }
        /// <summary>What they sent.</summary>
        public ReadOnlyMemory<byte> Bytes { get; }
        /// <summary>Those bytes as UTF-8.</summary>
        public string Text => Encoding.UTF8.GetString(Bytes.Span);
    }
}
