#nullable enable
using System;

namespace Framelock
{
    /// <summary>A point or a direction in space, with Z up.</summary>
    public struct Vec3 : IEquatable<Vec3>
    {
        /// <summary>A component.</summary>
        public Fixed X, Y, Z;

        /// <summary>A vector from its components.</summary>
        public Vec3(Fixed x, Fixed y, Fixed z) { X = x; Y = y; Z = z; }
        /// <summary>The dot product, rounded once.</summary>
        public readonly Fixed Dot(Vec3 other) =>
            Wide.Product(X.Bits, other.X.Bits).SaturatingAdd(Wide.Product(Y.Bits, other.Y.Bits)).SaturatingAdd(Wide.Product(Z.Bits, other.Z.Bits)).Narrow().Saturate();
        /// <summary>The length, rounded down.</summary>
        public readonly Fixed Length() => new Wide(0, Wide.SumOfSquares(X.Bits, Y.Bits, Z.Bits).Sqrt()).Saturate();
        /// <summary>The distance to another point.</summary>
        public readonly Fixed Distance(Vec3 other) => (other - this).Length();
        /// <summary>The same direction with length 1; zero for zero.</summary>
        public readonly Vec3 Normalize() => Wide.Unit(X.Bits, Y.Bits, Z.Bits);
        /// <summary>This vector, shortened to <paramref name="most"/> if it is longer.</summary>
        public readonly Vec3 ClampLength(Fixed most) => IsWithin(most) ? this : Normalize() * Fixed.Max(most, 0);
        /// <summary>Whether the length is at most <paramref name="radius"/>, exactly.</summary>
        public readonly bool IsWithin(Fixed radius) =>
            radius >= 0 && !Wide.SumOfSquares(X.Bits, Y.Bits, Z.Bits).IsAbove(Wide.Product(radius.Bits, radius.Bits));
        /// <summary>The point <paramref name="t"/> of the way to <paramref name="to"/>.</summary>
        public readonly Vec3 Lerp(Vec3 to, Fixed t) => new Vec3(X.Lerp(to.X, t), Y.Lerp(to.Y, t), Z.Lerp(to.Z, t));
        /// <summary>The cross product.</summary>
        public readonly Vec3 Cross(Vec3 other) => new Vec3(
            new Vec2(Y, Z).Cross(new Vec2(other.Y, other.Z)), new Vec2(Z, X).Cross(new Vec2(other.Z, other.X)), XY.Cross(other.XY));
        /// <summary>This point seen from above.</summary>
        public readonly Vec2 XY => new Vec2(X, Y);
        /// <summary>The sum.</summary>
        public static Vec3 operator +(Vec3 a, Vec3 b) => new Vec3(a.X + b.X, a.Y + b.Y, a.Z + b.Z);
        /// <summary>The difference.</summary>
        public static Vec3 operator -(Vec3 a, Vec3 b) => new Vec3(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
        /// <summary>The opposite.</summary>
        public static Vec3 operator -(Vec3 a) => new Vec3(-a.X, -a.Y, -a.Z);
        /// <summary>Each axis multiplied.</summary>
        public static Vec3 operator *(Vec3 a, Fixed by) => new Vec3(a.X * by, a.Y * by, a.Z * by);
        /// <summary>Each axis divided.</summary>
        public static Vec3 operator /(Vec3 a, Fixed by) => new Vec3(a.X / by, a.Y / by, a.Z / by);
        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(Vec3 a, Vec3 b) => a.X == b.X && a.Y == b.Y && a.Z == b.Z;
        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Vec3 a, Vec3 b) => !(a == b);
        /// <inheritdoc/>
        public readonly bool Equals(Vec3 other) => this == other;
        /// <inheritdoc/>
        public override readonly bool Equals(object? obj) => obj is Vec3 other && this == other;
        /// <inheritdoc/>
        public override readonly int GetHashCode() => HashCode.Combine(X, Y, Z);
        /// <inheritdoc/>
        public override readonly string ToString() => $"({X}, {Y}, {Z})";
    }
}
