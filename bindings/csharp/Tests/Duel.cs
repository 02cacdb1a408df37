using CoinGame;
using Framelock;

// Two targets that run and shoot at each other. `tests/typescript.test.js` has the same game.
internal sealed class Duel : Game<Duel.State, Duel.Aim, Duel.Taunt, int>
{
    internal sealed class State { public History[] Targets = new History[2]; public int Hits, Misses; public string Said = ""; }
    internal struct Aim { public short Y; public bool Fires; }
    internal struct Taunt { public int Number; }

    public override string Id => "duel/1";

    internal static string Hashes()
    {
        int hits = 0, misses = 0;
        StateHash duel = new Duel().SelfTest((in State state, int seat, ref Rng rng, out Aim aim) =>
        {
            (hits, misses, aim) = (state.Hits, state.Misses, new Aim { Y = (short)rng.Range(-3, 4), Fires = rng.Chance(1, 2) });
            return rng.Chance(1, 9) ? new Taunt { Number = rng.Range(-999, 999) } : (Taunt?)null;
        }, frames: 200);
        Program.Equal(true, hits > 10 && misses > 10);
        return $"{new Coins().SelfTest(Coins.Chase, 4, 600).Hash} {duel.Hash}";
    }

    private static void Record(State state, int frame)
    {
        for (int seat = 0; seat < 2; seat++)
            state.Targets[seat].Record(frame, new Pose(new Vec3(10 * seat, frame % 7 - 3, 0), Rotation.FromYaw(Angle.FromDegrees(frame))));
    }

    public override State Create(Setup setup, ref Rng rng)
    {
        var size = new[] { new Vec3(1, 1, 1) };
        var state = new State { Targets = new[] { new History(size), new History(size) } };
        Record(state, 0);
        return state;
    }

    public override void Step(ref State state, Frame<Aim, Taunt, int> frame, ref Rng rng)
    {
        for (int seat = 0; seat < 2; seat++)
        {
            if (!frame.Input(seat).Fires) continue;
            var shot = new Shot(new Vec3(10 * seat, frame.Input(seat).Y, 0), new Vec3(1 - 2 * seat, 0, 0), frame.Sight(seat).Others, frame.Number);
            Trace trace = shot.Trace(state.Targets, seat);
            if (trace.Verdict == Verdict.Hit) state.Hits += trace.Target + trace.Distance.ToInt();
            else state.Misses++;
        }
        foreach (var it in frame.Commands) state.Said = $"{frame.Player(it.Seat).Name}: é{it.Command.Number}";
        Record(state, frame.Number + 1);
    }

    public override bool IsFiring(in Aim input) => input.Fires;

    public override void Copy(in State source, ref State target)
    {
        for (int seat = 0; seat < 2; seat++) source.Targets[seat].CopyTo(ref target.Targets[seat]);
        (target.Hits, target.Misses, target.Said) = (source.Hits, source.Misses, source.Said);
    }

    public override void SerializeState(Serializer serializer, ref State state)
    {
        for (int seat = 0; seat < 2; seat++) serializer.Field("target", ref state.Targets[seat]);
        serializer.Field("hits", ref state.Hits);
        serializer.Field("misses", ref state.Misses);
        serializer.Field("said", ref state.Said, 99);
    }

    public override void SerializeInput(Serializer serializer, ref Aim input)
    {
        serializer.Field("y", ref input.Y);
        serializer.Field("fires", ref input.Fires);
    }

    public override void SerializeCommand(Serializer serializer, ref Taunt command) => serializer.Field("number", ref command.Number);
}
