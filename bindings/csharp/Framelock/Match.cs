#nullable enable
using System;
using Framelock.Interop;

namespace Framelock
{
    /// <summary>Whether a person is driving a seat. Its input is the default unless it is live.</summary>
    public enum Presence
    {
        /// <summary>The seat is open, or its player is loading.</summary>
        NotArrived,
        /// <summary>The player is caught up and sends input.</summary>
        Live,
        /// <summary>The relay has not heard from the player for 0.5 s.</summary>
        Silent,
        /// <summary>The player is fast-forwarding.</summary>
        CatchingUp,
        /// <summary>The player left on purpose.</summary>
        Quit,
        /// <summary>The player was silent for too long.</summary>
        TimedOut,
        /// <summary>The player was kicked, or broke the protocol.</summary>
        Removed,
        /// <summary>The player kept desyncing.</summary>
        Diverged,
    }

    /// <summary>A moment on a screen.</summary>
    public readonly struct ViewTime
    {
        private readonly uint bits;

        /// <summary>So many 256ths of a frame after a state.</summary>
        public ViewTime(int frame, byte fraction) => bits = (uint)frame << 8 | fraction;

        /// <summary>The state before it.</summary>
        public int Frame => (int)(bits >> 8);
        /// <summary>How far on from that, in 256ths of a frame.</summary>
        public byte Fraction => (byte)bits;
    }

    /// <summary>What a player had on their screen, for hit rewind.</summary>
    public readonly struct Sight
    {
        /// <summary>The moment at which they saw the others.</summary>
        public ViewTime Others { get; }
        /// <summary>The moment at which they saw themselves.</summary>
        public ViewTime Own { get; }
    }

    /// <summary>Who has a seat.</summary>
    public sealed class Player
    {
        private Player(string name, int team, byte[] loadout) => (Name, Team, Loadout) = (name, team, loadout);

        /// <summary>Their name.</summary>
        public string Name { get; }
        /// <summary>Their team.</summary>
        public int Team { get; }
        /// <summary>The bytes that they joined with.</summary>
        public ReadOnlyMemory<byte> Loadout { get; }

        internal static unsafe Player? Of(in FlPlayer it) =>
            Native.Text(it.Name) is { } name ? new Player(name, it.Team, new Span<byte>(it.Loadout, (int)it.LoadoutSize).ToArray()) : null;
    }

    /// <summary>What a match begins with.</summary>
    public sealed class Setup
    {
        internal unsafe Setup(FlSetup* it)
        {
            var players = new Player?[it->SeatCount];
            for (int seat = 0; seat < players.Length; seat++) players[seat] = Player.Of(it->Players[seat]);
            (TickRate, Players) = (it->TickRate, players);
            Options = new Span<byte>(it->Options, (int)it->OptionsSize).ToArray();
        }

        /// <summary>Logic frames a second.</summary>
        public int TickRate { get; }
        /// <summary>How many seats the match has, taken or open.</summary>
        public int Seats => Players.Count;
        /// <summary>One for each seat; null for an open one.</summary>
        public System.Collections.Generic.IReadOnlyList<Player?> Players { get; }
        /// <summary>The bytes that the room's creator chose.</summary>
        public ReadOnlyMemory<byte> Options { get; }
    }

    /// <summary>A match's result.</summary>
    public sealed class Outcome
    {
        /// <summary>The seats that won; none for a draw.</summary>
        public int[] Winners { get; set; } = Array.Empty<int>();
        /// <summary>By seat.</summary>
        public long[] Scores { get; set; } = Array.Empty<long>();
        /// <summary>Up to 4 KiB for your backend.</summary>
        public string Details { get; set; } = "";
    }

    /// <summary>A state's frame and hash, which are the same on every machine.</summary>
    public readonly struct StateHash
    {
        internal unsafe StateHash(FlStateHash it) => (Frames, Hash) = ((int)it.Frames, Native.Text(it.Hash)!);

        /// <summary>How many steps it has taken.</summary>
        public int Frames { get; }
        /// <summary>In hexadecimal.</summary>
        public string Hash { get; }
    }
}
