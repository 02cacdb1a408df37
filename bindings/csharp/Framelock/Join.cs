#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>What a client does in a match.</summary>
    public enum Role
    {
        /// <summary>It plays, unless its token says otherwise.</summary>
        Player,
        /// <summary>It watches without a seat.</summary>
        Spectator,
        /// <summary>It runs the game without a seat, as the room's authority.</summary>
        Referee,
    }

    /// <summary>Who decides when states or outcomes differ.</summary>
    public enum Voting
    {
        /// <summary>Most of the players.</summary>
        Majority,
        /// <summary>Each team has one vote.</summary>
        Teams,
        /// <summary>Only the referee.</summary>
        Referee,
    }

    /// <summary>One player at this machine.</summary>
    public class LocalPlayer
    {
        /// <summary>The same name takes its seat back, even from a new process.</summary>
        public LocalPlayer(string name) => Name = name;

        /// <summary>A token's name replaces it.</summary>
        public string Name { get; }
        /// <summary>For a relay that has keys: a token from your backend, or a ticket.</summary>
        public string? Token { get; set; }
        /// <summary>Their team.</summary>
        public byte Team { get; set; }
        /// <summary>Up to 128 bytes that the game finds in their <see cref="Player"/>.</summary>
        public byte[]? Loadout { get; set; }

        internal unsafe FlLocalPlayer PlayerToNative(Pins pins) => new FlLocalPlayer
        {
            Name = pins.Of(Name),
            Token = pins.Of(Token),
            Team = Team,
            Loadout = pins.Of(Loadout),
            LoadoutSize = (nuint)(Loadout?.Length ?? 0),
        };
    }

    /// <summary>Which room to join and as whom. From <see cref="Seats"/> on, it describes the room to create if there is none.</summary>
    public sealed class Join : LocalPlayer
    {
        /// <summary>Joins this room under this name, as player 0.</summary>
        public Join(string room, string name) : base(name) => Room = room;

        /// <summary>The room's name.</summary>
        public string Room { get; }
        /// <summary>For couch play: up to 7 more players, who are numbered from 1.</summary>
        public IList<LocalPlayer> LocalPlayers { get; } = new List<LocalPlayer>();
        /// <summary>What the client does.</summary>
        public Role Role { get; set; }
        /// <summary>The most frames by which the predicted timeline runs ahead; 0 for pure lockstep.</summary>
        public byte Predict { get; set; }
        /// <summary>Whether the other players are drawn from the predicted timeline too.</summary>
        public bool DeadReckon { get; set; }
        /// <summary>Whether to catch up by frames alone, and so get every event of the match.</summary>
        public bool WithoutSnapshots { get; set; }
        /// <summary>Whether the client stays <see cref="StatusKind.Loading"/> until it is told that the game is ready.</summary>
        public bool WaitForLoading { get; set; }
        /// <summary>The longest instant replay, up to a minute; null for 7 s.</summary>
        public TimeSpan? InstantReplay { get; set; }
        /// <summary>How long to keep trying a silent relay; null for 30 s.</summary>
        public TimeSpan? Timeout { get; set; }
        /// <summary>How long one update may spend on fast-forwarding; null for 8 ms.</summary>
        public TimeSpan? CatchUpBudget { get; set; }
        /// <summary>For a local client or a host: a folder to write the match to as it is played.</summary>
        public string? RecordIn { get; set; }
        /// <summary>How many players the room is for.</summary>
        public byte Seats { get; set; } = 2;
        /// <summary>Logic frames a second; null for the game's.</summary>
        public ushort? TickRate { get; set; }
        /// <summary>The wait before frame 0, and after a pause.</summary>
        public TimeSpan Countdown { get; set; }
        /// <summary>Up to 4 KiB that the game finds in its <see cref="Setup"/>.</summary>
        public byte[]? Options { get; set; }
        /// <summary>For the match's generator; null has the relay draw one.</summary>
        public ulong? Seed { get; set; }
        /// <summary>Frames to a datagram.</summary>
        public byte SendInterval { get; set; } = 1;
        /// <summary>If set, each frame waits this long at most for every live player's input.</summary>
        public TimeSpan? Strict { get; set; }
        /// <summary>For how long each player may pause in all.</summary>
        public TimeSpan PauseTime { get; set; }
        /// <summary>If set, only the player in this seat may.</summary>
        public byte? Pauser { get; set; }
        /// <summary>Who decides when states differ.</summary>
        public Voting Voting { get; set; }
        /// <summary>How many may watch at once; null for 1,000.</summary>
        public ushort? Spectators { get; set; }
        /// <summary>How far the relay keeps them behind the players.</summary>
        public TimeSpan SpectatorDelay { get; set; }
        /// <summary>If set, a new name may take a seat that was left, this long after its player timed out.</summary>
        public TimeSpan? Substitutes { get; set; }
        /// <summary>The bytes of a .flk file, for the match to go on from.</summary>
        public byte[]? SavedGame { get; set; }
        /// <summary>The frame to go on from; 0 for the file's end.</summary>
        public uint SavedGameAt { get; set; }

        private static uint Milliseconds(TimeSpan? time) => (uint)Math.Clamp(Math.Ceiling(time?.TotalMilliseconds ?? 0), 0, uint.MaxValue);

        internal unsafe FlJoin ToNative(Pins pins) => new FlJoin
        {
            Size = (nuint)sizeof(FlJoin),
            Room = pins.Of(Room),
            Player = PlayerToNative(pins),
            LocalPlayers = pins.Of(LocalPlayers.Select(it => it.PlayerToNative(pins)).ToArray()),
            LocalPlayerCount = (nuint)LocalPlayers.Count,
            Role = (byte)Role,
            Predict = Predict,
            DeadReckon = Bool(DeadReckon),
            WithoutSnapshots = Bool(WithoutSnapshots),
            WaitForLoading = Bool(WaitForLoading),
            InstantReplayMs = Milliseconds(InstantReplay),
            TimeoutMs = Milliseconds(Timeout),
            CatchUpBudgetMs = Milliseconds(CatchUpBudget),
            RecordIn = pins.Of(RecordIn),
            Seats = Seats,
            TickRate = TickRate ?? 0,
            CountdownMs = Milliseconds(Countdown),
            Options = pins.Of(Options),
            OptionsSize = (nuint)(Options?.Length ?? 0),
            HasSeed = Bool(Seed.HasValue),
            Seed = Seed ?? 0,
            SendInterval = SendInterval,
            StrictMs = Milliseconds(Strict),
            PauseMs = Milliseconds(PauseTime),
            HasOnePauser = Bool(Pauser.HasValue),
            Pauser = Pauser ?? 0,
            Voting = (byte)Voting,
            LimitsSpectators = Bool(Spectators.HasValue),
            Spectators = Spectators ?? 0,
            SpectatorDelayMs = Milliseconds(SpectatorDelay),
            TakesSubstitutes = Bool(Substitutes.HasValue),
            SubstituteWaitMs = Milliseconds(Substitutes),
            SavedGame = pins.Of(SavedGame),
            SavedGameSize = (nuint)(SavedGame?.Length ?? 0),
            SavedGameAt = SavedGameAt,
        };
    }
}
