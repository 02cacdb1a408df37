// Runs one of the parts below. `bindings/tests` starts it, on .NET and on Mono.
using System;
using System.Diagnostics;
using System.Threading;
using Framelock;

internal static class Program
{
    private static void Main(string[] args)
    {
        switch (args[0])
        {
            case "vectors": Console.WriteLine(Vectors.Check(Console.In)); break;
            case "self-test": Console.WriteLine(Duel.Hashes()); break;
            case "features": Features.Run(); break;
            case "tokens": Features.Tokens(args[1], args[2]); break;
            case "misuse": Misuse.Run(); break;
            case "measure": Costs.Print(args[1]); break;
            default: throw new ArgumentException(args[0]);
        }
    }

    internal static void Equal<T>(T expected, T actual)
    {
        if (!Equals(expected, actual)) throw new InvalidOperationException($"expected {expected}, and got {actual}");
    }

    internal static void Contains(string part, string text) => Equal(part, text?.Contains(part) == true ? part : text);

    internal static void Fails(ErrorCode code, string cause, Action call)
    {
        try { call(); }
        catch (FramelockException error)
        {
            Contains(cause, error.Message);
            Equal(code, error.Code);
            return;
        }
        throw new InvalidOperationException($"it did not fail with {cause}");
    }

    internal static void Until(Func<bool> isDone)
    {
        for (var clock = Stopwatch.StartNew(); !isDone(); Thread.Sleep(2))
            if (clock.Elapsed.TotalSeconds > 60) throw new TimeoutException();
    }
}
