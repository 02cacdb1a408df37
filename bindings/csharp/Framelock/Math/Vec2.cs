#nullable enable
using System;

namespace Framelock
{
    /// <summary>A point or a direction on the ground plane.</summary>
    public struct Vec2 : IEquatable<Vec2>
    {
        /// <summary>A component.</summary>
        public Fixed X, Y;

        /// <summary>A vector from its components.</summary>
        public Vec2(Fixed x, Fixed y) { X = x; Y = y; }
        /// <summary>The dot product, rounded once.</summary>
        public readonly Fixed Dot(Vec2 other) =>
            Wide.Product(X.Bits, other.X.Bits).SaturatingAdd(Wide.Product(Y.Bits, other.Y.Bits)).Narrow().Saturate();
        /// <summary>The length, rounded down.</summary>
        public readonly Fixed Length() => new Wide(0, Wide.SumOfSquares(X.Bits, Y.Bits, 0).Sqrt()).Saturate();
        /// <summary>The distance to another point.</summary>
        public readonly Fixed Distance(Vec2 other) => (other - this).Length();
        /// <summary>The same direction with length 1; zero for zero.</summary>
        public readonly Vec2 Normalize() => Wide.Unit(X.Bits, Y.Bits, 0).XY;
        /// <summary>This vector, shortened to <paramref name="most"/> if it is longer.</summary>
        public readonly Vec2 ClampLength(Fixed most) => IsWithin(most) ? this : Normalize() * Fixed.Max(most, 0);
        /// <summary>Whether the length is at most <paramref name="radius"/>, exactly.</summary>
        public readonly bool IsWithin(Fixed radius) =>
            radius >= 0 && !Wide.SumOfSquares(X.Bits, Y.Bits, 0).IsAbove(Wide.Product(radius.Bits, radius.Bits));
        /// <summary>The point <paramref name="t"/> of the way to <paramref name="to"/>.</summary>
        public readonly Vec2 Lerp(Vec2 to, Fixed t) => new Vec2(X.Lerp(to.X, t), Y.Lerp(to.Y, t));
        /// <summary>The Z of the cross product: positive if the other points to the left.</summary>
        public readonly Fixed Cross(Vec2 other) =>
            (Wide.Product(X.Bits, other.Y.Bits) - Wide.Product(Y.Bits, other.X.Bits)).Narrow().Saturate();
        /// <summary>Where it points; 0° for zero.</summary>
        public readonly Angle ToAngle() => Angle.Atan2(Y, X);
        /// <summary>The vector of length 1 that points that way.</summary>
        public static Vec2 FromAngle(Angle angle) => new Vec2(angle.Cos(), angle.Sin());
        /// <summary>This vector turned counterclockwise.</summary>
        public readonly Vec2 Rotate(Angle by)
        {
            (Fixed sin, Fixed cos) = by.SinCos();
            return new Vec2(Dot(new Vec2(cos, -sin)), Dot(new Vec2(sin, cos)));
        }
        /// <summary>The sum.</summary>
        public static Vec2 operator +(Vec2 a, Vec2 b) => new Vec2(a.X + b.X, a.Y + b.Y);
        /// <summary>The difference.</summary>
        public static Vec2 operator -(Vec2 a, Vec2 b) => new Vec2(a.X - b.X, a.Y - b.Y);
        /// <summary>The opposite.</summary>
        public static Vec2 operator -(Vec2 a) => new Vec2(-a.X, -a.Y);
        /// <summary>Each axis multiplied.</summary>
        public static Vec2 operator *(Vec2 a, Fixed by) => new Vec2(a.X * by, a.Y * by);
        /// <summary>Each axis divided.</summary>
        public static Vec2 operator /(Vec2 a, Fixed by) => new Vec2(a.X / by, a.Y / by);
        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(Vec2 a, Vec2 b) => a.X == b.X && a.Y == b.Y;
        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Vec2 a, Vec2 b) => !(a == b);
        /// <inheritdoc/>
        public readonly bool Equals(Vec2 other) => this == other;
        /// <inheritdoc/>
        public override readonly bool Equals(object? obj) => obj is Vec2 other && this == other;
        /// <inheritdoc/>
        public override readonly int GetHashCode() => HashCode.Combine(X, Y);
        /// <inheritdoc/>
        public override readonly string ToString() => $"({X}, {Y})";
    }
}
