#nullable enable
using System;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>A rotation in space. The default is none.</summary>
    public readonly unsafe struct Rotation
    {
        /// <summary>A part of its quaternion, with 30 fractional bits. All are 0 in the default.</summary>
        public readonly int W, X, Y, Z;

        /// <summary>A turn about the vertical axis, which takes +X to this direction.</summary>
        public static Rotation FromYaw(Angle yaw) => fl_rotation_from_yaw(yaw.Bits);
        /// <summary>A right-handed turn about an axis of any length.</summary>
        public static Rotation FromAxisAngle(Vec3 axis, Angle turn) => fl_rotation_from_axis_angle(axis, turn.Bits);

        /// <summary>The rotation that applies the second and then the first.</summary>
        public static Rotation operator *(Rotation a, Rotation b)
        {
            Check(fl_rotation_mul(a, b, &a));
            return a;
        }

        /// <summary>A vector, rotated.</summary>
        public Vec3 Rotate(Vec3 vector)
        {
            Check(fl_rotation_rotate(this, vector, &vector));
            return vector;
        }
    }

    /// <summary>Where a hit box is and how it is turned.</summary>
    public readonly struct Pose
    {
        /// <summary>A pose from its parts.</summary>
        public Pose(Vec3 center, Rotation rotation = default) => (Center, Rotation) = (center, rotation);

        /// <summary>Its middle.</summary>
        public Vec3 Center { get; }
        /// <summary>Its rotation.</summary>
        public Rotation Rotation { get; }
    }

    /// <summary>Where one target's hit boxes were in each recent frame. Keep it in the state.</summary>
    public sealed unsafe class History
    {
        /// <summary>An empty history of up to 1,024 frames, for 1 to 8 boxes of these half sizes.</summary>
        public History(ReadOnlySpan<Vec3> halfExtents, uint frames = 64)
        {
            ulong handle;
            fixed (Vec3* sizes = halfExtents) Check(fl_history_new(sizes, (nuint)halfExtents.Length, frames, &handle));
            Handle = handle;
        }

        internal History(ulong handle) => Handle = handle;

        /// <summary>States come and go unseen, so it is freed when it is collected.</summary>
        ~History()
        {
            if (Handle != 0) _ = fl_history_free(Handle);
        }

        internal ulong Handle { get; }

        /// <summary>For a game's Copy: makes the target equal to this one, and creates it if it is null.</summary>
        public void CopyTo(ref History target)
        {
            ulong handle = target?.Handle ?? 0;
            Finish(fl_history_copy(&handle, Handle));
            target ??= new History(handle);
        }

        /// <summary>Records one pose for each box. Record frame 0 in Create, and the frame's number + 1 at the end of Step.</summary>
        public void Record(int frame, ReadOnlySpan<Pose> poses)
        {
            fixed (Pose* all = poses) Finish(fl_history_record(Handle, checked((uint)frame), all, (nuint)poses.Length));
        }

        /// <summary>The same for a target with one box.</summary>
        public void Record(int frame, Pose pose) => Record(frame, new ReadOnlySpan<Pose>(&pose, 1));
        /// <summary>Says that the target jumps to the poses that are recorded next.</summary>
        public void Teleport() => Finish(fl_history_teleport(Handle));
        /// <summary>Ends the target's life: it can no longer be hit at any time so far.</summary>
        public void Clear() => Finish(fl_history_clear(Handle));

        private void Finish(int result)
        {
            GC.KeepAlive(this);
            Check(result);
        }
    }

    /// <summary>A ray to judge against the targets as its shooter saw them.</summary>
    public unsafe struct Shot
    {
        private const int MaxOnStack = 256;
        private FlShot it;

        /// <summary>A shot by someone who saw the others at <paramref name="time"/>, judged in the frame <paramref name="now"/>.</summary>
        public Shot(Vec3 origin, Vec3 direction, ViewTime time, int now) =>
            it = new FlShot { Origin = origin, Direction = direction, Time = time, Now = checked((uint)now), MaxDistance = Fixed.MaxValue, MaxRewind = uint.MaxValue };

        /// <summary>A weapon's range, or the distance to a wall. At first there is no limit.</summary>
        public Fixed MaxDistance { readonly get => it.MaxDistance; set => it.MaxDistance = value; }
        /// <summary>The most frames to rewind by. At first there is no limit.</summary>
        public uint MaxRewind { readonly get => it.MaxRewind; set => it.MaxRewind = value; }

        /// <summary>Finds the nearest box in its path. It leaves out the target at <paramref name="shooter"/>, and any that is null.</summary>
        public readonly Trace Trace(ReadOnlySpan<History?> targets, int shooter = -1)
        {
            Span<ulong> handles = targets.Length <= MaxOnStack ? stackalloc ulong[targets.Length] : new ulong[targets.Length];
            for (int index = 0; index < targets.Length; index++) handles[index] = index == shooter ? 0 : targets[index]?.Handle ?? 0;
            FlShot shot = it;
            Trace trace;
            fixed (ulong* all = handles) Check(fl_shot_trace(&shot, all, (nuint)handles.Length, &trace));
            foreach (History? target in targets) GC.KeepAlive(target);
            return trace;
        }
    }

    /// <summary>Whether a shot hit, and why not.</summary>
    public enum Verdict
    {
        /// <summary>It hit.</summary>
        Hit,
        /// <summary>The ray met no box within its distance.</summary>
        NothingInPath,
        /// <summary>Its time is later than the present.</summary>
        Future,
        /// <summary>Its time is older than its limit, or than any of the histories keeps.</summary>
        TooOld,
    }

    /// <summary>The verdict on a shot. For a miss, the rest is 0.</summary>
    public readonly struct Trace
    {
        /// <summary>Whether it hit.</summary>
        public Verdict Verdict { get; }
        /// <summary>The place among the targets of the one that it hit.</summary>
        public int Target { get; }
        /// <summary>Which of its boxes.</summary>
        public byte Box { get; }
        /// <summary>How far along the ray.</summary>
        public Fixed Distance { get; }
        /// <summary>The point there.</summary>
        public Vec3 Point { get; }
    }
}
