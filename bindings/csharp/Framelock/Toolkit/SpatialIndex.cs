#nullable enable
using System;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>Bodies that can be asked about. Keep it out of the state, and fill it anew in each step that uses it.
    /// A query sees a body if their layers share a bit. It writes to a span, returns the part that it used, and
    /// throws if that is too short.</summary>
    public sealed unsafe class SpatialIndex : IDisposable
    {
        /// <summary>Every layer.</summary>
        public const uint AllLayers = uint.MaxValue;

        private readonly Pins corners = new Pins();
        private FlBody[] bodies = new FlBody[64];
        private int count;
        private ulong handle;

        /// <summary>Adds a body. Queries give them in this order, unless they say otherwise.</summary>
        public void Add(int key, in Shape shape, uint layers = 1)
        {
            Invalidate();
            if (count == bodies.Length) Array.Resize(ref bodies, 2 * count);
            bodies[count++] = new FlBody { Key = key, Layers = layers, Shape = shape.ToNative(corners.Of(shape.Corners)) };
        }

        /// <summary>Removes all bodies.</summary>
        public void Clear()
        {
            Invalidate();
            corners.Dispose();
            count = 0;
        }

        /// <summary>The keys of the bodies that touch a shape: those in a radius, or in a box.</summary>
        public Span<int> Overlapping(in Shape shape, Span<int> keys, uint layers = AllLayers)
        {
            nuint found;
            fixed (Vec2* points = shape.Corners)
            fixed (int* at = keys)
            {
                FlShape it = shape.ToNative(points);
                Check(fl_index_overlapping(Build(), &it, layers, at, (nuint)keys.Length, &found));
            }
            return keys.Slice(0, (int)found);
        }

        /// <summary>The same, with how they overlap.</summary>
        public Span<Contact> Contacts(in Shape shape, Span<Contact> contacts, uint layers = AllLayers)
        {
            nuint found;
            fixed (Vec2* points = shape.Corners)
            fixed (Contact* at = contacts)
            {
                FlShape it = shape.ToNative(points);
                Check(fl_index_contacts(Build(), &it, layers, at, (nuint)contacts.Length, &found));
            }
            return contacts.Slice(0, (int)found);
        }

        /// <summary>The keys of the bodies in a slice of a disc, which opens by <paramref name="halfAngle"/> to each side.</summary>
        public Span<int> InCone(Vec2 apex, Angle facing, Angle halfAngle, Fixed range, Span<int> keys, uint layers = AllLayers)
        {
            nuint found;
            fixed (int* at = keys) Check(fl_index_in_cone(Build(), apex, facing.Bits, halfAngle.Bits, range.Bits, layers, at, (nuint)keys.Length, &found));
            return keys.Slice(0, (int)found);
        }

        /// <summary>The keys of as many bodies in range as fit, the nearest first.</summary>
        public Span<int> Nearest(Vec2 point, Fixed range, Span<int> keys, uint layers = AllLayers)
        {
            nuint found;
            fixed (int* at = keys) Check(fl_index_nearest(Build(), point, range.Bits, layers, at, (nuint)keys.Length, &found));
            return keys.Slice(0, (int)found);
        }

        /// <summary>The first body along a ray.</summary>
        public Hit? Raycast(Vec2 origin, Vec2 direction, Fixed length, uint layers = AllLayers)
        {
            FlHit hit;
            Check(fl_index_raycast(Build(), origin, direction, length.Bits, layers, &hit));
            return hit.IsHit != 0 ? new Hit(hit) : (Hit?)null;
        }

        /// <summary>The first body that a shape touches as it moves. It never tunnels.</summary>
        public Hit? Sweep(in Shape shape, Vec2 motion, uint layers = AllLayers)
        {
            FlHit hit;
            fixed (Vec2* points = shape.Corners)
            {
                FlShape it = shape.ToNative(points);
                Check(fl_index_sweep(Build(), &it, motion, layers, &hit));
            }
            return hit.IsHit != 0 ? new Hit(hit) : (Hit?)null;
        }

        /// <summary>Frees its memory.</summary>
        public void Dispose() => Clear();

        private void Invalidate()
        {
            if (handle != 0) Check(fl_index_free(handle));
            handle = 0;
        }

        private ulong Build()
        {
            ulong built = handle;
            fixed (FlBody* all = bodies) Check(built != 0 ? 0 : fl_index_new(all, (nuint)count, &built));
            return handle = built;
        }
    }
}
