#nullable enable
using System;

namespace Framelock
{
    /// <summary>Sine, cosine and arctangent with 62 fractional bits, by the same series as the engine's.</summary>
    internal static class Trig
    {
        internal const long TurnsPerRadian = 0x0a2f_9836_e4e4_4152;
        private const long RadiansPerQuarter = 0x6487_ed51_10b4_611a;
        private const long RadiansPerStep = 0x0006_487e_d511;
        // The table has an entry every 2²² steps.
        private const int EntryBits = 22, Quarter = 256;

        private static readonly long[] Arctangent = Reciprocals(1, -3, 5, -7, 9, -11, 13, -15, 17, -19, 21, -23);
        private static readonly long[] Sines = SineTable();

        private static long[] Reciprocals(params long[] divisors) => Array.ConvertAll(divisors, it => (1L << 62) / it);

        private static long Multiply(long a, long b) => (long)Wide.Product(a, b).ShiftRight(62).Low;

        private static long PartOf(long value, long fraction) => (long)Wide.Product(value, fraction).High;

        private static long EvenSeries(long[] coefficients, long x)
        {
            long square = Multiply(x, x), sum = 0;
            for (int term = coefficients.Length - 1; term >= 0; term--) sum = coefficients[term] + Multiply(sum, square);
            return sum;
        }

        // From 0° to 270°, which holds the cosines up to 180° as well.
        private static long[] SineTable()
        {
            long[] sine = Reciprocals(1, -6, 120, -5_040, 362_880, -39_916_800);
            long[] cosine = Reciprocals(1, -2, 24, -720, 40_320, -3_628_800, 479_001_600);
            var table = new long[3 * Quarter + 1];
            for (int entry = 0; entry <= Quarter / 2; entry++)
            {
                long radians = RadiansPerQuarter / Quarter * entry;
                long sin = Multiply(EvenSeries(sine, radians), radians), cos = EvenSeries(cosine, radians);
                (table[entry], table[Quarter - entry]) = (sin, cos);
                (table[2 * Quarter - entry], table[Quarter + entry]) = (sin, cos);
                (table[2 * Quarter + entry], table[3 * Quarter - entry]) = (-sin, -cos);
            }
            return table;
        }

        internal static (long Sin, long Cos) SinCos(uint angle)
        {
            long magnitude = Math.Abs((long)(int)angle), entry = (magnitude + (1 << (EntryBits - 1))) >> EntryBits;
            long sin = Sines[entry], cos = Sines[entry + Quarter];
            long rest = (magnitude - (entry << EntryBits)) * RadiansPerStep;
            long halfSquare = PartOf(rest, rest / 2), sinRest = rest - PartOf(halfSquare, rest / 3);
            return ((sin - PartOf(sin, halfSquare) + PartOf(cos, sinRest)) * Math.Sign((int)angle),
                cos - PartOf(cos, halfSquare) - PartOf(sin, sinRest));
        }

        /// <summary>To 32 fractional bits, halves away from zero.</summary>
        internal static long Round(long value) => (value + (1 << 29) + (value >> 63)) >> 30;

        internal static uint Atan2(long y, long x)
        {
            ulong rise = Wide.Magnitude(y), run = Wide.Magnitude(x);
            uint acute = rise > run ? (1U << 30) - InFirstOctant(run, rise) : InFirstOctant(rise, run);
            uint upper = x < 0 ? (1U << 31) - acute : acute;
            return y < 0 ? 0 - upper : upper;
        }

        private static uint InFirstOctant(ulong rise, ulong run)
        {
            if (rise == 0) return 0;
            bool isSteep = Wide.Multiply(rise, 12).IsAbove(Wide.Multiply(run, 5));
            return isSteep ? (1U << 29) - OfGentleSlope(run - rise, run + rise) : OfGentleSlope(rise, run);
        }

        private static uint OfGentleSlope(ulong rise, ulong run)
        {
            // The run has overflowed only where the rise is 0.
            if (rise == 0) return 0;
            long slope = (long)new Wide(rise >> 2, rise << 62).Divide(run).Low;
            return (uint)Round(Multiply(Multiply(EvenSeries(Arctangent, slope), slope), TurnsPerRadian));
        }
    }
}
