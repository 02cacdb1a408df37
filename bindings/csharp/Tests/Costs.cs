using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;
using CoinGame;
using Framelock;

internal static class Costs
{
    // Two bots play online with prediction. It times the guest's whole updates, after as many to warm up.
    internal static (double Microseconds, long Garbage) OfUpdates(int count)
    {
        using var host = new Coins().Host("127.0.0.1:0", new Join("r", "ada") { Seed = 1 });
        using var guest = new Coins().Connect(host.HostAddress, new Join("r", "bo") { Predict = 16 });
        var (sticks, rng, ticks, garbage) = (new Stick[2], new Rng(1), 0L, 0L);
        var clients = new[] { host, guest };
        for (int round = -count; round < count; round++, Thread.Sleep(1))
        {
            for (int index = 0; index < 2; index++)
            {
                (long bytes, long began) = (GC.GetAllocatedBytesForCurrentThread(), Stopwatch.GetTimestamp());
                var update = clients[index].Update(sticks[index]);
                if (round >= 0 && index == 1) ticks += Stopwatch.GetTimestamp() - began;
                if (update.HasView && Coins.Chase(update.Predicted.Current, update.Seat, ref rng, out sticks[index]) is Grab grab) clients[index].Command(grab);
                if (round >= 0) garbage += GC.GetAllocatedBytesForCurrentThread() - bytes;
            }
        }
        Program.Equal(true, guest.Stats.Rollbacks > 0 && !guest.HasEnded);
        return (ticks * 1e6 / Stopwatch.Frequency / count, garbage);
    }

    internal static void Print(string path)
    {
        (byte[] file, StateHash last) = (File.ReadAllBytes(path), default);
        double best = Enumerable.Range(0, 600).Min(_ =>
        {
            var clock = Stopwatch.StartNew();
            last = new Coins().Verify(file);
            return clock.Elapsed.TotalSeconds;
        });
        (double microseconds, long garbage) = OfUpdates(8000);
        Console.WriteLine(FormattableString.Invariant($"{last.Frames} {last.Hash} {best} {microseconds} {garbage}"));
    }
}
