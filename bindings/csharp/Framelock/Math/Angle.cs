#nullable enable
using System;

namespace Framelock
{
    /// <summary>An angle in 2³² steps to the turn, counterclockwise from +X. It wraps.</summary>
    public readonly struct Angle : IEquatable<Angle>
    {
        /// <summary>This angle in 2³²nds of a turn.</summary>
        public readonly uint Bits;

        private Angle(uint bits) => Bits = bits;

        /// <summary>The angle bits / 2³² of a turn.</summary>
        public static Angle FromBits(uint bits) => new Angle(bits);
        /// <summary>The nearest angle to so many degrees.</summary>
        public static Angle FromDegrees(Fixed degrees) => new Angle((uint)Wide.Signed(degrees.Bits / 180).RoundOff(1).Low);
        /// <summary>The nearest angle to so many radians.</summary>
        public static Angle FromRadians(Fixed radians) => new Angle((uint)Wide.Product(radians.Bits, Trig.TurnsPerRadian).RoundOff(62).Low);
        /// <summary>The angle from what <see cref="ToUInt16"/> gave.</summary>
        public static Angle FromUInt16(ushort compact) => new Angle((uint)compact << 16);
        /// <summary>The direction of the point (x, y); 0° for (0, 0).</summary>
        public static Angle Atan2(Fixed y, Fixed x) => new Angle(Trig.Atan2(y.Bits, x.Bits));
        /// <summary>The angle from 0° to 180° with this cosine.</summary>
        public static Angle Acos(Fixed cosine) => new Angle(1U << 30) - Asin(cosine);

        /// <summary>The angle from −90° to 90° with this sine.</summary>
        public static Angle Asin(Fixed sine)
        {
            long rise = sine.Clamp(-1, 1).Bits << 30;
            return new Angle(Trig.Atan2(rise, (long)(new Wide(1UL << 60, 0) - Wide.Product(rise, rise)).Sqrt()));
        }

        /// <summary>The nearest 65,536th of a turn, to send in an input.</summary>
        public ushort ToUInt16() => (ushort)((Bits + (1 << 15)) >> 16);
        /// <summary>Degrees, from 0 up to 360.</summary>
        public Fixed ToDegrees() => Fixed.FromBits(Bits * 360L);
        /// <summary>The sine.</summary>
        public Fixed Sin() => SinCos().Sin;
        /// <summary>The cosine.</summary>
        public Fixed Cos() => SinCos().Cos;

        /// <summary>Both at once.</summary>
        public (Fixed Sin, Fixed Cos) SinCos()
        {
            (long sin, long cos) = Trig.SinCos(Bits);
            return (Fixed.FromBits(Trig.Round(sin)), Fixed.FromBits(Trig.Round(cos)));
        }

        /// <summary>The tangent.</summary>
        public Fixed Tan()
        {
            (long sin, long cos) = Trig.SinCos(Bits);
            return Fixed.FromBits(sin) / Fixed.FromBits(cos);
        }

        /// <summary>The angle <paramref name="t"/> of the way to <paramref name="to"/>, by the shorter turn.</summary>
        public Angle Lerp(Angle to, Fixed t) => this + (to - this) * t;
        /// <summary>Turns toward the target the shorter way, by <paramref name="most"/> at most.</summary>
        public Angle TurnToward(Angle target, Angle most) => this + new Angle((uint)Math.Clamp((target - this).SignedBits, -most.Bits, most.Bits));

        // Negating twice makes the half turn positive.
        private long SignedBits => -(long)(int)(0 - Bits);

        /// <summary>The sum.</summary>
        public static Angle operator +(Angle a, Angle b) => new Angle(a.Bits + b.Bits);
        /// <summary>The difference.</summary>
        public static Angle operator -(Angle a, Angle b) => new Angle(a.Bits - b.Bits);
        /// <summary>The negation.</summary>
        public static Angle operator -(Angle a) => new Angle(0 - a.Bits);
        /// <summary>The angle scaled, taken as above −180° and at most 180°.</summary>
        public static Angle operator *(Angle a, Fixed by) => new Angle((uint)Wide.Product(a.SignedBits, by.Bits).RoundOff(32).Low);
        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(Angle a, Angle b) => a.Bits == b.Bits;
        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Angle a, Angle b) => a.Bits != b.Bits;
        /// <inheritdoc/>
        public bool Equals(Angle other) => this == other;
        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Angle other && this == other;
        /// <inheritdoc/>
        public override int GetHashCode() => (int)Bits;
        /// <inheritdoc/>
        public override string ToString() => $"{ToDegrees()}°";
    }
}
