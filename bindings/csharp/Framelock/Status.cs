#nullable enable
using System;
using Framelock.Interop;

namespace Framelock
{
    /// <summary>What a client is doing. Later versions may add more.</summary>
    public enum StatusKind
    {
        /// <summary>Looking for the relay.</summary>
        Connecting,
        /// <summary>Seated, while other players arrive or load.</summary>
        WaitingForPlayers,
        /// <summary>The game has yet to say that it is ready.</summary>
        Loading,
        /// <summary>The match starts, or goes on, in <see cref="Status.Time"/>.</summary>
        Starting,
        /// <summary>Playing.</summary>
        Live,
        /// <summary>The player in <see cref="Status.Seat"/> has paused, for <see cref="Status.Time"/> more at most.</summary>
        Paused,
        /// <summary>The relay's operator has stopped the match.</summary>
        Held,
        /// <summary>A strict room waits for the input of <see cref="Status.Seat"/>.</summary>
        WaitingFor,
        /// <summary>The game has suspended the client.</summary>
        Suspended,
        /// <summary>The relay has been silent for 400 ms.</summary>
        WeakSignal,
        /// <summary>The relay has been silent for over 2 s.</summary>
        Reconnecting,
        /// <summary><see cref="Status.Done"/> of a snapshot's <see cref="Status.Total"/> bytes have come.</summary>
        Downloading,
        /// <summary>Fast-forwarding: <see cref="Status.Done"/> of <see cref="Status.Total"/> frames.</summary>
        CatchingUp,
        /// <summary>Waiting for the relay to confirm its goodbye.</summary>
        Leaving,
        /// <summary>Nothing more will happen; see <see cref="Status.Ending"/>.</summary>
        Ended,
    }

    /// <summary>Why a client stopped. Later versions may add more.</summary>
    public enum Ending
    {
        /// <summary>It has not.</summary>
        None,
        /// <summary>It left on purpose.</summary>
        Left,
        /// <summary>The game reached its outcome.</summary>
        Finished,
        /// <summary>The relay ended the match.</summary>
        MatchOver,
        /// <summary>The relay would not let it in.</summary>
        Refused,
        /// <summary>Another client with the same name took the seat.</summary>
        Replaced,
        /// <summary>The relay was silent for too long.</summary>
        Unreachable,
        /// <summary>The match runs faster than this machine or its link.</summary>
        TooSlow,
        /// <summary>Its state kept differing from the others', or from a recording's.</summary>
        Diverged,
        /// <summary>The recording stops before the match's end.</summary>
        CutShort,
        /// <summary>One end broke the protocol.</summary>
        Protocol,
        /// <summary>The game threw an exception.</summary>
        GameFailed,
    }

    /// <summary>A client's status, with the figures that its kind has.</summary>
    public readonly struct Status
    {
        private readonly FlStatus it;

        internal Status(FlStatus it) => this.it = it;

        /// <summary>What it is doing.</summary>
        public StatusKind Kind => it.Kind;
        /// <summary>Why it has ended.</summary>
        public Ending Ending => it.Ending;
        /// <summary>What is left of a countdown or a pause.</summary>
        public TimeSpan Time => it.Milliseconds == uint.MaxValue ? TimeSpan.MaxValue : TimeSpan.FromMilliseconds(it.Milliseconds);
        /// <summary>Who is waited for.</summary>
        public int Seat => it.Seat;
        /// <summary>How far it has got.</summary>
        public int Done => (int)it.Done;
        /// <summary>Out of how much.</summary>
        public int Total => (int)it.Total;
    }

    /// <summary>Figures about a client's connection and prediction.</summary>
    public readonly struct Stats
    {
        private readonly FlStats it;

        internal Stats(FlStats it) => this.it = it;

        /// <summary>The best recent round trip; zero until one is known.</summary>
        public TimeSpan RoundTrip => Microseconds(it.RoundTripUs);
        /// <summary>The share of recent datagrams that were lost, from 0 to 1.</summary>
        public float Loss => it.Loss;
        /// <summary>From an input being taken until the predicted timeline shows it.</summary>
        public TimeSpan InputDelay => Microseconds(it.InputDelayUs);
        /// <summary>The same for the confirmed timeline.</summary>
        public TimeSpan ConfirmDelay => Microseconds(it.ConfirmDelayUs);
        /// <summary>The longest wait between two frames since it was first live.</summary>
        public TimeSpan LongestStall => Microseconds(it.LongestStallUs);
        /// <summary>How many frames the last update ran again because a guess was wrong.</summary>
        public int RollbackDepth => (int)it.RollbackDepth;
        /// <summary>How many updates did so.</summary>
        public long Rollbacks => (long)it.Rollbacks;
        /// <summary>How many frames have arrived.</summary>
        public int FramesReceived => (int)it.FramesReceived;
        /// <summary>How often it got its seat back on a new connection.</summary>
        public int Reconnects => (int)it.Reconnects;
        /// <summary>Commands that it has queued, for all its players.</summary>
        public long CommandsSent => (long)it.CommandsSent;
        /// <summary>How many of them have come back in frames.</summary>
        public long CommandsApplied => (long)it.CommandsApplied;
        /// <summary>The state from which it began to step: the match's first, or a snapshot's.</summary>
        public int SimulatedFrom => (int)it.SimulatedFrom;
        /// <summary>Whether that snapshot came from one player, with no other to confirm it.</summary>
        public bool IsUnverified => it.IsUnverified != 0;
        /// <summary>Whether its present link is a WebSocket.</summary>
        public bool IsWebSocket => it.IsWebSocket != 0;
        /// <summary>How many of its own desyncs it remembers: the last 64.</summary>
        public int Desyncs => (int)it.DesyncCount;

        private static TimeSpan Microseconds(uint count) => TimeSpan.FromTicks(count * 10L);
    }

    /// <summary>One of a client's own desyncs.</summary>
    public sealed class Desync
    {
        internal unsafe Desync(FlDesync it)
        {
            (Frame, LastFrame, IsRepaired) = ((int)it.Frame, (int)it.LastFrame, it.IsRepaired != 0);
            Fields = Native.Text(it.Fields)!.Split('\n', StringSplitOptions.RemoveEmptyEntries);
        }

        /// <summary>The first frame that differed.</summary>
        public int Frame { get; }
        /// <summary>The same, unless only a range is known.</summary>
        public int LastFrame { get; }
        /// <summary>Each that differed, such as "runners[0].score: 4, expected 3".</summary>
        public System.Collections.Generic.IReadOnlyList<string> Fields { get; }
        /// <summary>Whether the client has been given a right state.</summary>
        public bool IsRepaired { get; }
    }
}
