using System;
using System.IO;
using System.Linq;
using Framelock;

// Holds the math to the lines of `cargo run --example vectors`.
internal static class Vectors
{
    private static long[] a;

    private static Fixed F(int at) => Fixed.FromBits(a[at]);
    private static Angle A(int at) => Angle.FromBits((uint)a[at]);
    private static Vec2 V(int at) => new Vec2(F(at), F(at + 1));
    private static Vec3 W(int at) => new Vec3(F(at), F(at + 1), F(at + 2));
    private static Rng R() => new Rng((ulong)a[0], (ulong)a[1]);

    private static object Compute(string name) => name switch
    {
        "fixed_from_ratio" => Fixed.FromRatio((int)a[0], (int)a[1]),
        "fixed_to_int" => F(0).ToInt(),
        "fixed_add" => F(0) + F(1),
        "fixed_sub" => F(0) - F(1),
        "fixed_mul" => F(0) * F(1),
        "fixed_div" => F(0) / F(1),
        "fixed_neg" => -F(0),
        "fixed_abs" => F(0).Abs(),
        "fixed_floor" => F(0).Floor(),
        "fixed_ceil" => F(0).Ceiling(),
        "fixed_round" => F(0).Round(),
        "fixed_sqrt" => F(0).Sqrt(),
        "fixed_lerp" => F(0).Lerp(F(1), F(2)),
        "angle_from_degrees" => Angle.FromDegrees(F(0)),
        "angle_from_radians" => Angle.FromRadians(F(0)),
        "angle_to_degrees" => A(0).ToDegrees(),
        "angle_sin" => A(0).Sin(),
        "angle_cos" => A(0).Cos(),
        "angle_tan" => A(0).Tan(),
        "angle_atan2" => Angle.Atan2(F(0), F(1)),
        "angle_asin" => Angle.Asin(F(0)),
        "angle_acos" => Angle.Acos(F(0)),
        "angle_lerp" => A(0).Lerp(A(1), F(2)),
        "angle_turn_toward" => A(0).TurnToward(A(1), A(2)),
        "vec2_add" => V(0) + V(2),
        "vec2_sub" => V(0) - V(2),
        "vec2_mul" => V(0) * F(2),
        "vec2_div" => V(0) / F(2),
        "vec2_dot" => V(0).Dot(V(2)),
        "vec2_cross" => V(0).Cross(V(2)),
        "vec2_length" => V(0).Length(),
        "vec2_normalize" => V(0).Normalize(),
        "vec2_clamp_length" => V(0).ClampLength(F(2)),
        "vec2_is_within" => V(0).IsWithin(F(2)),
        "vec2_lerp" => V(0).Lerp(V(2), F(4)),
        "vec2_rotate" => V(0).Rotate(A(2)),
        "vec3_add" => W(0) + W(3),
        "vec3_sub" => W(0) - W(3),
        "vec3_mul" => W(0) * F(3),
        "vec3_div" => W(0) / F(3),
        "vec3_dot" => W(0).Dot(W(3)),
        "vec3_cross" => W(0).Cross(W(3)),
        "vec3_length" => W(0).Length(),
        "vec3_normalize" => W(0).Normalize(),
        "vec3_clamp_length" => W(0).ClampLength(F(3)),
        "vec3_is_within" => W(0).IsWithin(F(3)),
        "vec3_lerp" => W(0).Lerp(W(3), F(6)),
        "rng_next" => R().Next(),
        "rng_below" => R().Below((uint)a[2]),
        "rng_range" => R().Range((int)a[2], (int)a[3]),
        "rng_fixed" => R().Range(F(2), F(3)),
        "rng_chance" => R().Chance((uint)a[2], (uint)a[3]),
        _ => throw new ArgumentException(name),
    };

    private static string Bits(object value) => value switch
    {
        Fixed it => $"{it.Bits}",
        Angle it => $"{it.Bits}",
        Vec2 it => $"{it.X.Bits} {it.Y.Bits}",
        Vec3 it => $"{Bits(it.XY)} {it.Z.Bits}",
        _ => $"{Convert.ToInt64(value)}",
    };

    internal static int Check(TextReader lines)
    {
        int count = 0;
        for (string line; (line = lines.ReadLine()) != null; count++)
        {
            string[] words = line.Split(" = ")[0].Split(' ');
            a = words.Skip(1).Select(long.Parse).ToArray();
            Program.Equal(line, $"{string.Join(" ", words)} = {Bits(Compute(words[0]))}");
        }
        return count;
    }
}
