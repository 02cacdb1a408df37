#nullable enable
using System;
using Framelock;

namespace CoinGame
{
    public struct Runner { public Vec2 Position; public uint Score; }
    public sealed class World { public Runner[] Runners = Array.Empty<Runner>(); public Vec2 Coin; }
    // What a player holds: each axis is -1, 0 or 1.
    public struct Stick { public sbyte X, Y; }
    // What a player does once.
    public struct Grab { }
    public struct Scored { public int Seat; }

    public sealed class Coins : Game<World, Stick, Grab, Scored>
    {
        public override string Id => "coins/1";

        private static Vec2 Anywhere(ref Rng rng) => new Vec2(rng.Range(-20, 21), rng.Range(-20, 21));

        public override World Create(Setup setup, ref Rng rng) =>
            new World { Runners = new Runner[setup.Seats], Coin = Anywhere(ref rng) };

        public override void Step(ref World state, Frame<Stick, Grab, Scored> frame, ref Rng rng)
        {
            Fixed pace = Fixed.FromRatio(6, frame.TickRate);
            for (int seat = 0; seat < frame.Seats; seat++)
            {
                // Any value may arrive from another machine, so the rules bound it.
                Stick stick = frame.Input(seat);
                state.Runners[seat].Position += new Vec2(stick.X, stick.Y).Normalize() * pace;
            }
            foreach (Issued<Grab> grab in frame.Commands)
            {
                if (!(state.Runners[grab.Seat].Position - state.Coin).IsWithin(3)) continue;
                state.Runners[grab.Seat].Score++;
                state.Coin = Anywhere(ref rng);
                frame.Emit(new Scored { Seat = grab.Seat });
            }
        }

        public override Outcome? GetOutcome(in World state)
        {
            int winner = Array.FindIndex(state.Runners, runner => runner.Score >= 20);
            return winner < 0 ? null : new Outcome { Winners = new[] { winner } };
        }

        public override void Copy(in World source, ref World target)
        {
            Array.Resize(ref target.Runners, source.Runners.Length);
            source.Runners.CopyTo(target.Runners, 0);
            target.Coin = source.Coin;
        }

        public override void SerializeState(Serializer serializer, ref World state)
        {
            serializer.Field("runners", ref state.Runners, 128, (Serializer each, ref Runner runner) =>
            {
                each.Field("position", ref runner.Position);
                each.Field("score", ref runner.Score);
            });
            serializer.Field("coin", ref state.Coin);
        }

        // A player without a person.
        public static Grab? Chase(in World state, int seat, ref Rng rng, out Stick stick)
        {
            Vec2 way = state.Coin - state.Runners[seat].Position;
            stick = new Stick { X = (sbyte)way.X.Round().Sign(), Y = (sbyte)way.Y.Round().Sign() };
            return way.IsWithin(2) && rng.Chance(1, 5) ? new Grab() : (Grab?)null;
        }
    }
}
