using System;
using System.Linq;
using System.Runtime.InteropServices;
using CoinGame;
using Framelock;
using static Program;

internal static class Misuse
{
    private sealed class Meddler : Sums
    {
        internal Action InStep;
        public override void Step(ref State state, Frame<short, int, int> frame, ref Rng rng) => InStep();
    }

    private sealed class Raw<T> : PlainGame<T, byte, byte, byte> where T : unmanaged
    {
        public override string Id => "raw/1";
        internal byte LastByte;

        public override unsafe T Create(Setup setup, ref Rng rng)
        {
            T state = default;
            ((byte*)&state)[sizeof(T) - 1] = LastByte;
            return state;
        }

        public override void Step(ref T state, Frame<byte, byte, byte> frame, ref Rng rng) { }
        internal void Test() => SelfTest((in T state, int seat, ref Rng rng, out byte input) => input = 0, frames: 2);
    }

    private class Shallow : Game<World, byte, byte, byte>
    {
        public override string Id => "shallow/1";
        public override World Create(Setup setup, ref Rng rng) => new World { Runners = new Runner[1] };
        public override void Step(ref World state, Frame<byte, byte, byte> frame, ref Rng rng) => state.Runners[0].Score++;
        public override void Copy(in World source, ref World target) => target.Runners = source.Runners;
        public override void SerializeState(Serializer serializer, ref World state) => new Coins().SerializeState(serializer, ref state);
    }

    private sealed class Forgetful : Shallow
    {
        public override void Step(ref World state, Frame<byte, byte, byte> frame, ref Rng rng) => state.Coin.X += 1;
        public override void Copy(in World source, ref World target) => target.Runners = source.Runners;
    }

#pragma warning disable CS0649
    private struct Padded { public byte A; public long B; }
    [StructLayout(LayoutKind.Sequential, Pack = 1)] private struct Packed { public DayOfWeek A; public Vec2 B; public Rng C; public char D; public bool E; }
    private struct Pointing { public IntPtr A; }

    internal static void Run()
    {
        var join = new Join("r", "ada") { Seats = 1 };
        Fails(ErrorCode.Null, "room", () => new Sums().PlayLocally(new Join(null, "ada")));
        Fails(ErrorCode.Null, "addresses", () => new Sums().Connect(null, join));
        Fails(ErrorCode.Invalid, "seats", () => new Sums().PlayLocally(new Join("r", "ada") { Seats = 200 }));

        var game = new Meddler();
        var client = game.PlayLocally(join);
        game.InStep = () =>
        {
            Fails(ErrorCode.Busy, "callback", () => client.Update(0));
            Fails(ErrorCode.Busy, "callback", client.Dispose);
            throw new DivideByZeroException("no coins");
        };
        Until(() => client.Update(0).Status.Ending == Ending.GameFailed);
        Contains("DivideByZeroException: no coins", client.EndingText);
        Contains("Misuse", client.GameException.StackTrace);
        client.Dispose();
        client.Dispose();
        Fails(ErrorCode.Handle, "freed", () => client.Update(0));

        new Raw<Packed>().Test();
        Fails(ErrorCode.Game, "7 of its bytes are padding", new Raw<Padded>().Test);
        Fails(ErrorCode.Game, "pointer", new Raw<Pointing>().Test);
        Fails(ErrorCode.Game, "share memory", () => new Shallow().SelfTest((in World state, int seat, ref Rng rng, out byte input) => input = 0));
        Fails(ErrorCode.Game, "not copied", () => new Forgetful().SelfTest((in World state, int seat, ref Rng rng, out byte input) => input = 0));
        Fails(ErrorCode.Game, "a bool in Packed is 2", new Raw<Packed> { LastByte = 2 }.Test);
        // The first use of each path may allocate once.
        Equal(true, Enumerable.Range(0, 3).Any(_ => Costs.OfUpdates(3000).Garbage == 0));
    }
}
