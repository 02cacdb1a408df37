// The structs of framelock.h, which documents them. A bool is a byte, so that none needs marshalling.
#nullable enable
#pragma warning disable CS0649 // The library sets them.
using System;

namespace Framelock.Interop
{
    internal struct FlType { public nuint Size; public IntPtr Serialize; }

    internal unsafe struct FlGame
    {
        public nuint Size;
        public byte* Id;
        public ushort TickRate;
        public uint PredictionRebuildFrames;
        public IntPtr Context;
        public FlType State, Input, Command;
        public nuint EventSize;
        public IntPtr Create, Step, Outcome, Copy, Destroy, WriteAssets, IsFiring, IsSameCue, Release;
    }

    internal unsafe struct FlOutcome
    {
        public const int MaxSeats = 128;
        public nuint WinnerCount;
        public fixed byte Winners[MaxSeats];
        public nuint ScoreCount;
        public fixed long Scores[MaxSeats];
        public byte* Details;
    }

    internal unsafe struct FlPlayer { public byte* Name; public byte Team; public byte* Loadout; public nuint LoadoutSize; }

    internal unsafe struct FlSetup
    {
        public nuint Size;
        public ushort TickRate;
        public byte SeatCount;
        public FlPlayer* Players;
        public byte* Options;
        public nuint OptionsSize;
    }

    internal unsafe struct FlSeat { public void* Input; public Sight Sight; public Presence Presence; public byte HasChanged, HasJoined, IsSubstitute; }

    internal unsafe struct FlCommand { public void* Command; public Sight Sight; public byte Seat; }

    internal unsafe struct FlFrame
    {
        public nuint Size;
        public uint Number;
        public ushort TickRate;
        public byte SeatCount;
        public FlSeat* Seats;
        public FlCommand* Commands;
        public nuint CommandCount;
        public byte* SystemCommand;
        public nuint SystemCommandSize;
    }

    internal unsafe struct FlLocalPlayer { public byte* Name, Token; public byte Team; public byte* Loadout; public nuint LoadoutSize; }

    internal unsafe struct FlJoin
    {
        public nuint Size;
        public byte* Room;
        public FlLocalPlayer Player;
        public FlLocalPlayer* LocalPlayers;
        public nuint LocalPlayerCount;
        public byte Role, Predict, DeadReckon, WithoutSnapshots, WaitForLoading;
        public uint InstantReplayMs, TimeoutMs, CatchUpBudgetMs;
        public byte* RecordIn;
        public byte Seats;
        public ushort TickRate;
        public uint CountdownMs;
        public byte* Options;
        public nuint OptionsSize;
        public byte HasSeed;
        public ulong Seed;
        public byte SendInterval;
        public uint StrictMs, PauseMs;
        public byte HasOnePauser, Pauser, Voting, LimitsSpectators;
        public ushort Spectators;
        public uint SpectatorDelayMs;
        public byte TakesSubstitutes;
        public uint SubstituteWaitMs;
        public byte* SavedGame;
        public nuint SavedGameSize;
        public uint SavedGameAt;
    }

    internal struct FlStatus { public StatusKind Kind; public Ending Ending; public uint Milliseconds, Done, Total; public byte Seat; }

    internal unsafe struct FlTimeline { public void* Previous, Current, BeforeCorrection, AfterCorrection; public Fixed Alpha; public ViewTime Time; public uint Frames; }

    internal unsafe struct FlEvent { public void* Event; public uint Frame; public byte IsPast; }

    internal unsafe struct FlMessage { public byte* Name, Bytes; public nuint Size; public int Audience; public byte Seat; }

    internal unsafe struct FlUpdate
    {
        public nuint Size;
        public FlStatus Status;
        public byte HasView, HasJumped, DeadReckon, SeatCount;
        public fixed byte Seats[8];
        public FlTimeline Confirmed, Predicted;
        public FlEvent* Events;
        public nuint EventCount;
        public FlEvent* Cues;
        public nuint CueCount;
        public FlMessage* Messages;
        public nuint MessageCount;
    }

    internal struct FlStats
    {
        public nuint Size;
        public ulong CommandsSent, CommandsApplied, Rollbacks;
        public uint RollbackDepth, RoundTripUs, InputDelayUs, ConfirmDelayUs, LongestStallUs;
        public uint FramesReceived, Reconnects, SimulatedFrom, DesyncCount;
        public float Loss;
        public byte IsUnverified, HasLink, IsWebSocket;
    }

    internal unsafe struct FlStateHash { public uint Frames; public fixed byte Hash[65]; }

    internal unsafe struct FlDesync { public uint Frame, LastFrame; public byte IsRepaired; public byte* Fields; }

    internal struct FlShot { public Vec3 Origin, Direction; public Fixed MaxDistance; public ViewTime Time; public uint Now, MaxRewind; }

    internal unsafe struct FlShape { public byte Kind; public Angle Angle; public Vec2 A, B; public Fixed Radius; public Vec2* Corners; public nuint CornerCount; }

    internal struct FlBody { public int Key; public uint Layers; public FlShape Shape; }

    internal struct FlHit { public byte IsHit; public int Key; public Fixed Distance; public Vec2 Point, Normal; }
}
