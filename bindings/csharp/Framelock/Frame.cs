#nullable enable
using System;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>All that the players did in one frame. Asking about a seat that the match lacks throws.</summary>
    public readonly unsafe ref struct Frame<TInput, TCommand, TEvent>
        where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        private readonly FlFrame* frame;

        internal Frame(FlFrame* frame) => this.frame = frame;

        /// <summary>Its step takes the state at this number to the state at the next.</summary>
        public int Number => (int)frame->Number;
        /// <summary>Logic frames a second.</summary>
        public int TickRate => frame->TickRate;
        /// <summary>How many seats the match has, taken or open.</summary>
        public int Seats => frame->SeatCount;
        /// <summary>By seat, and then in the order in which they were given.</summary>
        public CommandList<TCommand> Commands => new CommandList<TCommand>(frame->Commands, (int)frame->CommandCount);
        /// <summary>What your backend sent to this frame; empty if it sent nothing.</summary>
        public ReadOnlySpan<byte> SystemCommand => new ReadOnlySpan<byte>(frame->SystemCommand, (int)frame->SystemCommandSize);

        /// <summary>Whether the frame's result is only drawn. A big world may then step only what is near the
        /// seats that it <see cref="IsPredictedFor"/>. Once a game asks, its predicted state is rebuilt at an interval.</summary>
        public bool IsPredicted => Prediction(0).IsPredicted;

        /// <summary>What the seat holds. Any value may arrive from another machine.</summary>
        public TInput Input(int seat) => *(TInput*)Seat(seat)->Input;
        /// <summary>What the seat saw, for an input that is firing; else the present.</summary>
        public Sight Sight(int seat) => Seat(seat)->Sight;
        /// <summary>Whether a person is driving the seat.</summary>
        public Presence Presence(int seat) => Seat(seat)->Presence;
        /// <summary>Whether that changed in this frame.</summary>
        public bool HasPresenceChanged(int seat) => Seat(seat)->HasChanged != 0;
        /// <summary>Whether a player took the seat in this frame.</summary>
        public bool HasJoined(int seat) => Seat(seat)->HasJoined != 0;
        /// <summary>Whether that player replaced another.</summary>
        public bool IsSubstituted(int seat) => Seat(seat)->IsSubstitute != 0;
        /// <summary>Whether the frame is predicted, and the seat is one of this client's.</summary>
        public bool IsPredictedFor(int seat) => Prediction(seat).IsOwn;

        /// <summary>Who has the seat; null if it is open. It allocates.</summary>
        public Player? Player(int seat)
        {
            FlPlayer player;
            Check(fl_frame_player(frame, checked((byte)seat), &player));
            return Framelock.Player.Of(player);
        }

        /// <summary>Reports something that happened in this frame.</summary>
        public void Emit(TEvent value) => Check(fl_frame_emit(frame, &value));

        private FlSeat* Seat(int seat) => (uint)seat < frame->SeatCount ? frame->Seats + seat : throw new ArgumentOutOfRangeException(nameof(seat));

        private (bool IsPredicted, bool IsOwn) Prediction(int seat)
        {
            byte isPredicted, isOwn;
            Check(fl_frame_predicted_for(frame, checked((byte)seat), &isPredicted, &isOwn));
            return (isPredicted != 0, isOwn != 0);
        }
    }

    /// <summary>A command, with who gave it and what they saw.</summary>
    public readonly struct Issued<TCommand>
    {
        internal Issued(int seat, Sight sight, TCommand command) => (Seat, Sight, Command) = (seat, sight, command);

        /// <summary>Who gave it.</summary>
        public int Seat { get; }
        /// <summary>What was on their screen.</summary>
        public Sight Sight { get; }
        /// <summary>Any value may arrive from another machine.</summary>
        public TCommand Command { get; }
    }

    /// <summary>A frame's commands, for <c>foreach</c>.</summary>
    public unsafe ref struct CommandList<TCommand> where TCommand : unmanaged
    {
        private readonly FlCommand* all;
        private int index;

        internal CommandList(FlCommand* all, int count)
        {
            this.all = all;
            (Count, index) = (count, -1);
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>For <c>foreach</c>.</summary>
        public readonly Issued<TCommand> Current => (uint)index < Count
            ? new Issued<TCommand>(all[index].Seat, all[index].Sight, *(TCommand*)all[index].Command)
            : throw new InvalidOperationException();

        /// <summary>For <c>foreach</c>.</summary>
        public readonly CommandList<TCommand> GetEnumerator() => this;
        /// <summary>For <c>foreach</c>.</summary>
        public bool MoveNext() => ++index < Count;
    }
}
