using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using CoinGame;
using Framelock;
using static Program;

// Adds up what is held and given. A command of 100 wins.
internal class Sums : PlainGame<Sums.State, short, int, int>
{
    internal unsafe struct State { public fixed long Held[4]; public long Given; }

    public override string Id => "sums/1";
    public override State Create(Setup setup, ref Rng rng) => new State { Given = setup.Options.Length };
    public override Outcome GetOutcome(in State state) => state.Given < 100 ? null : new Outcome { Winners = new[] { 1 }, Scores = new[] { -5L }, Details = "é" };

    public override unsafe void Step(ref State state, Frame<short, int, int> frame, ref Rng rng)
    {
        for (int seat = 0; seat < frame.Seats; seat++) state.Held[seat] = frame.Input(seat);
        foreach (var it in frame.Commands)
        {
            state.Given += it.Command;
            frame.Emit(it.Seat);
        }
    }
}

internal static class Features
{
    internal static void Run()
    {
        byte[] file = PlayInCompany();
        WatchAndContinue(file);
        UseTheToolkit();
        RunTheUnitySample();
    }

    private static unsafe byte[] PlayInCompany()
    {
        var game = new Sums();
        using var host = game.Host("127.0.0.1:0", new Join("r", "ada") { Seats = 4, Options = new byte[2], PauseTime = TimeSpan.FromMinutes(1) });
        Until(() => host.Update(0).Seats.Length == 1);
        using var couch = game.Connect(host.HostAddress, new Join("r", "bo") { Predict = 30, Team = 1, LocalPlayers = { new LocalPlayer("cy") } });
        Until(() => couch.Update(0).Seats.Length == 2);
        using var third = game.Connect(host.HostAddress, new Join("r", "di") { WaitForLoading = true });
        using var watcher = game.Connect(host.HostAddress, new Join("r", "eve") { Role = Role.Spectator });
        var (events, cues, heard) = (new List<int>(), new List<int>(), new List<Message>());
        void Play(Func<bool> isDone) => Until(() =>
        {
            heard.AddRange(host.Update(1).Messages);
            var update = couch.Update(new short[] { 2, -3 });
            events.AddRange(update.Events.ToArray().Select(it => it.What));
            cues.AddRange(update.Cues.ToArray().Select(it => it.What));
            third.Update(4);
            watcher.Update(0);
            return isDone();
        });

        Play(() => third.Last.Status.Kind == StatusKind.Loading);
        third.Ready();
        Play(() => watcher.Last.Confirmed.Frames > 90 && watcher.Last.Confirmed.Current.Held[2] == -3);
        Equal(("cy", false), (watcher.GetPlayer(2, out _).Name, watcher.Command(1)));
        Equal(true, couch.Command(5, player: 1) && couch.Say("hé"));
        Play(() => events.Count > 0 && heard.Count > 0);
        Equal(("2", "2", "bo hé", 7L), (string.Concat(events), string.Concat(cues), $"{heard[0].Name} {heard[0].Text}", couch.Last.Confirmed.Current.Given));

        Equal(true, couch.Pause());
        Play(() => host.Last.Status.Kind == StatusKind.Paused);
        Equal((1, false, true), (host.Last.Status.Seat, host.Unpause(), couch.Unpause()));
        third.PlantDesync(third.Last.Confirmed.Frames + 30, (ref Sums.State state) => state.Given++);
        Play(() => third.GetDesyncs().Any(it => it.IsRepaired));
        Equal("bytes[32]: 8, expected 7", third.GetDesyncs()[0].Fields.Single());

        using (var again = couch.GetInstantReplay(TimeSpan.FromSeconds(7)))
            Equal((1, true), (again.Update(TimeSpan.FromMinutes(1)).Events.Length, again.IsOver));
        Play(() => host.Last.Status.Kind == StatusKind.Live);
        host.Command(100);
        Play(() => host.HasEnded && couch.HasEnded && third.HasEnded && watcher.HasEnded);
        Outcome outcome = watcher.GetOutcome();
        Equal((1, -5L, "é", host.GetHash().Hash), (outcome.Winners.Single(), outcome.Scores.Single(), outcome.Details, watcher.GetHash().Hash));
        Equal(host.GetHash().Hash, game.Verify(host.GetRecording()).Hash);
        return host.GetRecording();
    }

    private static void WatchAndContinue(byte[] file)
    {
        using var replay = new Sums().Replay(file);
        replay.SetSpeed(0);
        replay.Seek(60);
        Equal(60, replay.Update(0).Confirmed.Frames);
        using var saved = new Sums().PlayLocally(new Join("s", "bo") { SavedGame = file, SavedGameAt = 60 });
        Equal((1, 2L, true), (saved.Update(0).Seat, saved.Last.Confirmed.Current.Given, saved.Last.Confirmed.Frames >= 60));
        Fails(ErrorCode.Invalid, "sums/1", () => new Coins().Replay(file));
    }

    internal static void Tokens(string address, string token)
    {
        using var refused = new Sums().Connect(address, new Join("r", "eve"));
        Until(() => refused.Update(0).Status.Ending == Ending.Refused);
        Contains("token", refused.EndingText);
        using var client = new Sums().Connect(address, new Join("r", "") { Token = token, Seats = 1 });
        Until(() => client.Update(0).HasView && client.GetTicket() != null);
        Equal("ada", client.GetPlayer(0, out _).Name);
    }

    private static void UseTheToolkit()
    {
        Shape wall = Shape.Polygon(new Vec2(-1, -5), new Vec2(1, -5), new Vec2(1, 5), new Vec2(-1, 5));
        using var index = new SpatialIndex();
        index.Add(7, wall);
        index.Add(8, Shape.Circle(new Vec2(6, 0), 1), layers: 6);
        var keys = new int[2];
        string Keys(Span<int> found) => string.Concat(found.ToArray());
        Equal(("78", "8"), (Keys(index.Overlapping(Shape.Circle(default, 9), keys)), Keys(index.Overlapping(Shape.Box(default, new Vec2(9, 9)), keys, 4))));
        Equal(("87", "8"), (Keys(index.Nearest(new Vec2(9, 0), 99, keys)), Keys(index.InCone(new Vec2(3, 0), default, Angle.FromDegrees(20), 9, keys))));
        Hit ray = index.Raycast(new Vec2(-9, 0), new Vec2(1, 0), 99).Value;
        Equal((7, (Fixed)8, new Vec2(-1, 0)), (ray.Key, ray.Distance, ray.Normal));
        Equal((Fixed)2, index.Sweep(Shape.Circle(new Vec2(10, 0), 1), new Vec2(-9, 0)).Value.Distance.Round());
        Equal((Fixed)1, index.Contacts(Shape.Capsule(new Vec2(7, 0), new Vec2(9, 0), 1), new Contact[1])[0].Depth.Round());
        Fails(ErrorCode.Buffer, "needs 2", () => index.Overlapping(Shape.Circle(default, 9), new int[1]));
        foreach (Fixed cell in new[] { Fixed.Zero, Fixed.Half })
        {
            using var map = new NavigationMap(new Vec2(-10, -10), new Vec2(10, 10), new[] { wall }, Fixed.Half, cell);
            Vec2 from = new Vec2(-5, 1), to = new Vec2(5, 1);
            Vec2[] path = map.FindPath(from, to, new Vec2[32], out PathEnd end).ToArray();
            Equal((PathEnd.Goal, to, true, false), (end, path.Last(), path.Any(it => it.Y > 5), map.IsClear(from, to)));
            uint budget = 1;
            map.FindPath(from, to, new Vec2[32], out end, ref budget);
            Equal((PathEnd.OutOfBudget, 0U), (end, budget));
        }
    }

    private static void RunTheUnitySample()
    {
        var sample = new CoinsBehaviour();
        void Call(string name) => typeof(CoinsBehaviour).GetMethod(name, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(sample, null);
        Call("OnEnable");
        Until(() =>
        {
            Call("Update");
            return UnityEngine.GameObject.All.Count == 3 && UnityEngine.GameObject.All[1].transform.position.z > 1;
        });
        Call("OnDisable");
    }
}
