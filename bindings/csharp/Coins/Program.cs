// One bot in the coin game, with the flags and the result line of `framelock-sim bots`.
#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.Json;
using System.Threading;
using CoinGame;
using Framelock;

// A command that is given closer to the last frame than this might not land.
const int LandingFrames = 90;
string[] known = { "--relay", "--room", "--name", "--players", "--frames", "--predict", "--corrupt-at" };
var flags = new Dictionary<string, string> { ["--name"] = "csharp" };
var words = new Queue<string>(args.Where(it => it != "--json"));
while (words.Count > 1 && known.Contains(words.Peek())) flags[words.Dequeue()] = words.Dequeue();
if (words.Count > 0 || !flags.ContainsKey("--relay") || !flags.ContainsKey("--room"))
{
    Console.Error.WriteLine("usage: sample --relay ADDR --room ROOM [--name NAME] [--players P] [--frames N] [--predict FRAMES] [--corrupt-at N] [--json]");
    return 2;
}

try
{
    var join = new Join(flags["--room"], flags["--name"])
    {
        Seats = (byte)(Number("--players", 128) ?? 2),
        Predict = (byte)(Number("--predict", 255) ?? 0),
    };
    using var client = new Coins().Connect(flags["--relay"], join);
    int? frames = Number("--frames", int.MaxValue);
    if (frames != null) client.LeaveAt(frames.Value);
    if (Number("--corrupt-at", int.MaxValue) is int frame) client.PlantDesync(frame, (ref World world) => world.Runners[0].Score ^= 1);

    (Rng rng, Stick stick, int actedAt) = (new Rng((ulong)Environment.TickCount64), default, -1);
    while (!client.HasEnded)
    {
        var update = client.Update(stick);
        if (update.Status.Kind == StatusKind.Live && update.Confirmed.Frames != actedAt)
        {
            actedAt = update.Confirmed.Frames;
            Grab? grab = Coins.Chase(update.Predicted.Current, update.Seat, ref rng, out stick);
            if (grab != null && !(actedAt + LandingFrames >= frames)) client.Command(grab.Value);
        }
        Thread.Sleep(3);
    }
    Ending ending = client.Last.Status.Ending;
    bool isPlanned = ending is Ending.Left or Ending.Finished || (ending == Ending.MatchOver && frames == null);
    return isPlanned ? Report(client, join) : Fail(client.EndingText);
}
catch (Exception error) when (error is FramelockException or FormatException)
{
    return Fail(error.Message);
}

int? Number(string flag, int most) => !flags.TryGetValue(flag, out string? text) ? null
    : int.TryParse(text, NumberStyles.None, CultureInfo.InvariantCulture, out int value) && value <= most ? value
    : throw new FormatException($"{flag} needs a whole number up to {most}");

int Fail(string? cause)
{
    Console.Error.WriteLine($"error: {cause}");
    return 1;
}

int Report(Client<World, Stick, Grab, Scored> client, Join join)
{
    (Stats stats, StateHash last, Desync[] desyncs) = (client.Stats, client.GetHash(), client.GetDesyncs());
    (int seat, long stall) = (client.Last.Seat, (long)stats.LongestStall.TotalMilliseconds);
    var json = new
    {
        commands_applied = stats.CommandsApplied,
        commands_sent = stats.CommandsSent,
        desyncs = desyncs.Select(it => new { fields = it.Fields, frame = it.Frame, last_frame = it.LastFrame, repaired = it.IsRepaired }),
        frames = last.Frames,
        hash = last.Hash,
        longest_stall_ms = stall,
        name = join.Name,
        reconnects = stats.Reconnects,
        rollbacks = stats.Rollbacks,
        room = join.Room,
        seat,
        simulated_from = stats.SimulatedFrom,
        transport = flags["--relay"].StartsWith("ws", StringComparison.Ordinal) ? "websocket" : "udp",
    };
    Console.WriteLine(args.Contains("--json") ? JsonSerializer.Serialize(json)
        : $"{join.Name}: seat {seat}, frame {last.Frames}, hash {last.Hash}, {stats.CommandsApplied} of {stats.CommandsSent} commands applied, "
        + $"longest stall {stall} ms, {stats.Reconnects} reconnects, {stats.Rollbacks} rollbacks, simulated from frame {stats.SimulatedFrom}"
        + string.Concat(desyncs.Select(it => $"\n  a desync in frame {it.Frame}: {string.Join("; ", it.Fields)}, {(it.IsRepaired ? "" : "not ")}repaired")));
    return desyncs.LastOrDefault()?.IsRepaired == false ? Fail("it ended on a state that the others do not share") : 0;
}
