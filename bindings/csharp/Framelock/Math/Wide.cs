#nullable enable
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Framelock
{
    /// <summary>A 128-bit integer, so that a formula rounds and saturates once. It is signed in two's
    /// complement where a member says so.</summary>
    internal readonly struct Wide
    {
        private const double Two64 = 18446744073709551616.0;

        internal readonly ulong High, Low;

        internal Wide(ulong high, ulong low) { High = high; Low = low; }

        internal bool IsNegative => (long)High < 0;

        [MethodImpl(AggressiveInlining)]
        internal static ulong Magnitude(long value) => unchecked((ulong)((value ^ (value >> 63)) - (value >> 63)));

        internal static Wide Signed(long value) => new Wide((ulong)(value >> 63), (ulong)value);

        [MethodImpl(AggressiveInlining)]
        internal static Wide Multiply(ulong a, ulong b)
        {
            ulong low = (ulong)(uint)a * (uint)b;
            ulong middle = (a >> 32) * (uint)b + (low >> 32);
            ulong other = (uint)a * (b >> 32) + (uint)middle;
            return new Wide((a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32), a * b);
        }

        /// <summary>The signed product.</summary>
        [MethodImpl(AggressiveInlining)]
        internal static Wide Product(long a, long b)
        {
            Wide it = Multiply((ulong)a, (ulong)b);
            return new Wide(it.High - (ulong)((a >> 63) & b) - (ulong)((b >> 63) & a), it.Low);
        }

        [MethodImpl(AggressiveInlining)]
        public static Wide operator +(Wide a, Wide b) => new Wide(a.High + b.High + (a.Low + b.Low < a.Low ? 1UL : 0), a.Low + b.Low);

        [MethodImpl(AggressiveInlining)]
        public static Wide operator -(Wide a, Wide b) => new Wide(a.High - b.High - (a.Low < b.Low ? 1UL : 0), a.Low - b.Low);

        [MethodImpl(AggressiveInlining)]
        internal bool IsAbove(Wide other) => High > other.High || (High == other.High && Low > other.Low);

        /// <summary>The signed sum, or the nearer end of the range.</summary>
        internal Wide SaturatingAdd(Wide other)
        {
            Wide sum = this + other;
            if (IsNegative != other.IsNegative || sum.IsNegative == IsNegative) return sum;
            return IsNegative ? new Wide(1UL << 63, 0) : new Wide(long.MaxValue, ulong.MaxValue);
        }

        /// <summary>A signed shift by 1 to 63 bits.</summary>
        [MethodImpl(AggressiveInlining)]
        internal Wide ShiftRight(int bits) => new Wide((ulong)((long)High >> bits), High << (64 - bits) | Low >> bits);

        /// <summary>Drops 1 to 63 bits of a signed value, rounding halves away from zero.</summary>
        internal Wide RoundOff(int bits) => (this + new Wide(0, (1UL << (bits - 1)) - (High >> 63))).ShiftRight(bits);

        /// <summary>Drops 32 bits of a signed value, toward zero.</summary>
        [MethodImpl(AggressiveInlining)]
        internal Wide Narrow() => (this + new Wide(0, (ulong)((long)High >> 63) >> 32)).ShiftRight(32);

        /// <summary>The number with these signed bits, or the nearer end of the range.</summary>
        [MethodImpl(AggressiveInlining)]
        internal Fixed Saturate() => Fixed.FromBits((long)High == (long)Low >> 63 ? (long)Low : long.MaxValue ^ ((long)High >> 63));

        internal Wide Divide(ulong divisor) =>
            High < divisor ? new Wide(0, Divide(High, Low, divisor)) : new Wide(High / divisor, Divide(High % divisor, Low, divisor));

        // Long division in two digits of 32 bits. The quotient fits, since high < divisor.
        private static ulong Divide(ulong high, ulong low, ulong divisor)
        {
            if (high == 0) return low / divisor;
            int shift = LeadingZeros(divisor);
            ulong rest = high << shift | low >> 1 >> (63 - shift);
            (divisor, low) = (divisor << shift, low << shift);
            ulong first = NextDigit(ref rest, low >> 32, divisor);
            return first << 32 | NextDigit(ref rest, (uint)low, divisor);
        }

        [MethodImpl(AggressiveInlining)]
        private static ulong NextDigit(ref ulong rest, ulong digit, ulong divisor)
        {
            ulong top = divisor >> 32, guess = rest / top, left = rest - guess * top;
            while (left >> 32 == 0 && (guess >> 32 != 0 || guess * (uint)divisor > (left << 32 | digit)))
            {
                guess--;
                left += top;
            }
            rest = (rest << 32 | digit) - guess * divisor;
            return guess;
        }

        /// <summary>The square root, rounded down, of up to three squares of a long.</summary>
        internal ulong Sqrt()
        {
            // Floats only give a guess. The two loops make it exact, however a platform rounds.
            double guess = System.Math.Sqrt((long)(High >> 1) * (2 * Two64) + (long)(High << 62 & 1UL << 62 | Low >> 2) * 4.0);
            ulong root = (ulong)(long)(guess * 0.5) << 1;
            if (root >> 40 != 0) root += (ulong)(long)((long)(this - Multiply(root, root)).ShiftRight(20).Low * 524288.0 / guess);
            while (Multiply(root, root).IsAbove(this)) root--;
            while (!Multiply(root + 1, root + 1).IsAbove(this)) root++;
            return root;
        }

        /// <summary>For a value that is not 0.</summary>
        [MethodImpl(AggressiveInlining)]
        internal static int LeadingZeros(ulong value)
        {
            // A 32-bit number is a double exactly.
            bool isShort = value >> 32 == 0;
            long exponent = System.BitConverter.DoubleToInt64Bits((long)(isShort ? value : value >> 32)) >> 52;
            return 1023 + (isShort ? 63 : 31) - (int)exponent;
        }

        [MethodImpl(AggressiveInlining)]
        internal static Wide SumOfSquares(long x, long y, long z) => Product(x, x) + Product(y, y) + (z == 0 ? default : Product(z, z));

        /// <summary>The direction with length 1, or zero.</summary>
        internal static Vec3 Unit(long x, long y, long z)
        {
            ulong magnitudes = Magnitude(x) | Magnitude(y) | Magnitude(z);
            if (magnitudes == 0) return default;
            // An integer square root is coarse for a short vector, so lengthen it first.
            int shift = System.Math.Max(LeadingZeros(magnitudes) - 2, 0);
            (x, y, z) = (x << shift, y << shift, z << shift);
            Wide reciprocal = new Wide(1UL << 62, 0).Divide(SumOfSquares(x, y, z).Sqrt());
            return new Vec3(reciprocal.Scale(x), reciprocal.Scale(y), z == 0 ? default : reciprocal.Scale(z));
        }

        // The product without its 94 low bits, rounding halves away from zero.
        [MethodImpl(AggressiveInlining)]
        private Fixed Scale(long value)
        {
            long size = (long)((Multiply(Magnitude(value), Low).High + Magnitude(value) * High + (1UL << 29)) >> 30);
            return Fixed.FromBits(value < 0 ? -size : size);
        }
    }
}
