#nullable enable
using System;
using System.Globalization;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Framelock
{
    /// <summary>A number from −2³¹ to just under 2³¹, in steps of 2⁻³², with the same bits on every machine.
    /// A result that does not fit saturates, dividing by zero does too, and products and quotients round
    /// toward zero. Nothing throws.</summary>
    public readonly struct Fixed : IEquatable<Fixed>, IComparable<Fixed>
    {
        private const long OneBits = 1L << 32;

        /// <summary>This number times 2³².</summary>
        public readonly long Bits;

        private Fixed(long bits) => Bits = bits;

        /// <summary>0.</summary>
        public static Fixed Zero => default;
        /// <summary>0.5.</summary>
        public static Fixed Half => new Fixed(OneBits / 2);
        /// <summary>1.</summary>
        public static Fixed One => new Fixed(OneBits);
        /// <summary>The smallest value.</summary>
        public static Fixed MinValue => new Fixed(long.MinValue);
        /// <summary>The largest value.</summary>
        public static Fixed MaxValue => new Fixed(long.MaxValue);

        /// <summary>The number bits / 2³².</summary>
        public static Fixed FromBits(long bits) => new Fixed(bits);
        /// <summary>A quotient of whole numbers.</summary>
        public static Fixed FromRatio(int numerator, int denominator) =>
            denominator is 0 or -1 ? (Fixed)numerator / denominator : new Fixed(numerator * OneBits / denominator);
        /// <summary>A whole number, exactly.</summary>
        public static implicit operator Fixed(int value) => new Fixed(value * OneBits);

        /// <summary>The floor, as an integer.</summary>
        public int ToInt() => (int)(Bits >> 32);
        /// <summary>For drawing.</summary>
        public float ToFloat() => (float)ToDouble();
        /// <summary>For drawing.</summary>
        public double ToDouble() => Bits / (double)OneBits;
        /// <summary>−1, 0 or 1.</summary>
        public int Sign() => Math.Sign(Bits);
        /// <summary>The largest whole number that is not above this one.</summary>
        public Fixed Floor() => ToInt();
        /// <summary>The smallest whole number that is not below this one.</summary>
        public Fixed Ceiling() => Bits > long.MaxValue - (OneBits - 1) ? MaxValue : new Fixed(Bits + (OneBits - 1)).Floor();
        /// <summary>The nearest whole number, halves away from zero.</summary>
        public Fixed Round() => Bits > long.MaxValue - OneBits / 2 ? MaxValue : new Fixed(Bits + OneBits / 2 + (Bits >> 63)).Floor();
        /// <summary>The magnitude.</summary>
        public Fixed Abs() => Bits < 0 ? -this : this;
        /// <summary>The square root, rounded down; 0 for a negative number.</summary>
        public Fixed Sqrt() => Bits <= 0 ? Zero : new Fixed((long)new Wide((ulong)Bits >> 32, (ulong)Bits << 32).Sqrt());
        /// <summary>This number within the bounds; <paramref name="high"/> if they are crossed.</summary>
        public Fixed Clamp(Fixed low, Fixed high) => Min(Max(this, low), high);
        /// <summary>The smaller.</summary>
        public static Fixed Min(Fixed a, Fixed b) => a < b ? a : b;
        /// <summary>The larger.</summary>
        public static Fixed Max(Fixed a, Fixed b) => a > b ? a : b;

        /// <summary>The point <paramref name="t"/> of the way to <paramref name="to"/>.</summary>
        public Fixed Lerp(Fixed to, Fixed t) =>
            (Wide.Signed(Bits) + (Wide.Product(to.Bits, t.Bits) - Wide.Product(Bits, t.Bits)).Narrow()).Saturate();

        /// <summary>The sum.</summary>
        [MethodImpl(AggressiveInlining)]
        public static Fixed operator +(Fixed a, Fixed b)
        {
            long sum = a.Bits + b.Bits;
            return new Fixed(((a.Bits ^ sum) & (b.Bits ^ sum)) < 0 ? long.MaxValue ^ (a.Bits >> 63) : sum);
        }

        /// <summary>The difference.</summary>
        [MethodImpl(AggressiveInlining)]
        public static Fixed operator -(Fixed a, Fixed b)
        {
            long rest = a.Bits - b.Bits;
            return new Fixed(((a.Bits ^ b.Bits) & (a.Bits ^ rest)) < 0 ? long.MaxValue ^ (a.Bits >> 63) : rest);
        }

        /// <summary>The negation.</summary>
        public static Fixed operator -(Fixed a) => Zero - a;

        /// <summary>The product.</summary>
        [MethodImpl(AggressiveInlining)]
        public static Fixed operator *(Fixed a, Fixed b) => Wide.Product(a.Bits, b.Bits).Narrow().Saturate();

        /// <summary>The quotient. 0 / 0 is 0.</summary>
        public static Fixed operator /(Fixed a, Fixed b)
        {
            if (b.Bits == 0) return a.Bits == 0 ? Zero : a.Bits < 0 ? MinValue : MaxValue;
            ulong size = Wide.Magnitude(a.Bits);
            Wide quotient = new Wide(size >> 32, size << 32).Divide(Wide.Magnitude(b.Bits));
            return ((a.Bits ^ b.Bits) < 0 ? default(Wide) - quotient : quotient).Saturate();
        }

        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(Fixed a, Fixed b) => a.Bits == b.Bits;
        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Fixed a, Fixed b) => a.Bits != b.Bits;
        /// <summary>Whether the first is smaller.</summary>
        public static bool operator <(Fixed a, Fixed b) => a.Bits < b.Bits;
        /// <summary>Whether the first is larger.</summary>
        public static bool operator >(Fixed a, Fixed b) => a.Bits > b.Bits;
        /// <summary>Whether the first is not larger.</summary>
        public static bool operator <=(Fixed a, Fixed b) => a.Bits <= b.Bits;
        /// <summary>Whether the first is not smaller.</summary>
        public static bool operator >=(Fixed a, Fixed b) => a.Bits >= b.Bits;
        /// <inheritdoc/>
        public int CompareTo(Fixed other) => Bits.CompareTo(other.Bits);
        /// <inheritdoc/>
        public bool Equals(Fixed other) => this == other;
        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Fixed other && this == other;
        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();
        /// <inheritdoc/>
        public override string ToString() => Math.Round(Bits / (decimal)OneBits, 10).ToString("0.##########", CultureInfo.InvariantCulture);
    }
}
