#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>Where a path leads.</summary>
    public enum PathEnd
    {
        /// <summary>To the goal.</summary>
        Goal,
        /// <summary>The goal cannot be reached, so to the nearest point that can.</summary>
        Nearest,
        /// <summary>The budget ran out, so only part of the way, or nowhere.</summary>
        OutOfBudget,
    }

    /// <summary>Where agents of one radius can walk. It does not change, so keep it with the assets.</summary>
    public sealed unsafe class NavigationMap : IDisposable
    {
        private ulong handle;

        /// <summary>The area between two corners: a navigation mesh, or a grid if it is given a cell size.</summary>
        public NavigationMap(Vec2 min, Vec2 max, IEnumerable<Shape> obstacles, Fixed radius, Fixed cellSize = default)
        {
            using var pins = new Pins();
            FlShape[] shapes = obstacles.Select(it => it.ToNative(pins.Of(it.Corners))).ToArray();
            ulong map;
            Check(fl_map_new(min, max, pins.Of(shapes), (nuint)shapes.Length, radius.Bits, cellSize.Bits, &map));
            handle = map;
        }

        /// <summary>A path's waypoints, without its start, in the first part of the span. It throws if that is too short.</summary>
        public Span<Vec2> FindPath(Vec2 from, Vec2 to, Span<Vec2> waypoints, out PathEnd end)
        {
            uint budget = uint.MaxValue;
            return waypoints.Slice(0, FindPath(from, to, waypoints, out end, ref budget).Length);
        }

        /// <summary>The same, with a search that takes its steps from a budget.</summary>
        public Span<Vec2> FindPath(Vec2 from, Vec2 to, Span<Vec2> waypoints, out PathEnd end, ref uint budget)
        {
            nuint count;
            fixed (void* at = waypoints, steps = &budget, ended = &end)
                Check(fl_map_path(handle, from, to, (uint*)steps, (Vec2*)at, (nuint)waypoints.Length, &count, (PathEnd*)ended));
            return waypoints.Slice(0, (int)count);
        }

        /// <summary>Whether a circle can go straight between two points. With no radius that is the line of sight.</summary>
        public bool IsClear(Vec2 from, Vec2 to, Fixed radius = default)
        {
            byte isClear;
            Check(fl_map_is_clear(handle, from, to, radius.Bits, &isClear));
            return isClear != 0;
        }

        /// <summary>Frees it.</summary>
        public void Dispose()
        {
            Check(fl_map_free(handle));
            handle = 0;
        }
    }
}
