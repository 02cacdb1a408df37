#nullable enable
using Framelock.Interop;

namespace Framelock
{
    /// <summary>A shape in the plane.</summary>
    public readonly unsafe struct Shape
    {
        private readonly FlShape it;

        private Shape(FlShape it, Vec2[]? corners = null) => (this.it, Corners) = (it, corners);

        internal Vec2[]? Corners { get; }

        /// <summary>A circle.</summary>
        public static Shape Circle(Vec2 center, Fixed radius) => new Shape(new FlShape { Kind = 0, A = center, Radius = radius });
        /// <summary>All that is within a radius of a segment.</summary>
        public static Shape Capsule(Vec2 from, Vec2 to, Fixed radius) => new Shape(new FlShape { Kind = 1, A = from, B = to, Radius = radius });
        /// <summary>A box with these half sizes, turned about its center.</summary>
        public static Shape Box(Vec2 center, Vec2 half, Angle angle = default) => new Shape(new FlShape { Kind = 2, A = center, B = half, Angle = angle });
        /// <summary>A convex polygon. It keeps the array.</summary>
        public static Shape Polygon(params Vec2[] corners) => new Shape(new FlShape { Kind = 3, CornerCount = (nuint)corners.Length }, corners);

        /// <summary>Takes its corners, pinned.</summary>
        internal FlShape ToNative(Vec2* corners)
        {
            FlShape shape = it;
            shape.Corners = corners;
            return shape;
        }
    }

    /// <summary>Where a ray or a moving shape first touches a body.</summary>
    public readonly struct Hit
    {
        internal Hit(in FlHit it) => (Key, Distance, Point, Normal) = (it.Key, it.Distance, it.Point, it.Normal);

        /// <summary>The body's.</summary>
        public int Key { get; }
        /// <summary>How far it got.</summary>
        public Fixed Distance { get; }
        /// <summary>Where they touch.</summary>
        public Vec2 Point { get; }
        /// <summary>The direction out of the body.</summary>
        public Vec2 Normal { get; }
    }

    /// <summary>How a shape overlaps a body.</summary>
    public readonly struct Contact
    {
        /// <summary>The body's.</summary>
        public int Key { get; }
        /// <summary>The length of the shortest move that takes the shape out of it.</summary>
        public Fixed Depth { get; }
        /// <summary>The middle of where they touch.</summary>
        public Vec2 Point { get; }
        /// <summary>The direction of that move.</summary>
        public Vec2 Normal { get; }
    }
}
