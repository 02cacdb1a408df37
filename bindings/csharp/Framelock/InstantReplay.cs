#nullable enable
using System;
using Framelock.Interop;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>A copy of a match's last seconds, with its own clock. Keep updating the client, and draw this in its place.</summary>
    public sealed unsafe class InstantReplay<TState, TInput, TCommand, TEvent> : IDisposable
        where TState : new() where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        private readonly Session<TState, TInput, TCommand, TEvent> session;
        private readonly Update<TState, TEvent> last = new Update<TState, TEvent>();
        private ulong handle;

        internal InstantReplay(ulong handle, Session<TState, TInput, TCommand, TEvent> session) => (this.handle, this.session) = (handle, session);

        /// <summary>Whether the last update reached its last state.</summary>
        public bool IsOver => last.Status.Kind == StatusKind.Ended;

        /// <summary>Moves on by this much at its speed, and returns what to show.</summary>
        public Update<TState, TEvent> Update(TimeSpan elapsed)
        {
            var update = new FlUpdate { Size = (nuint)sizeof(FlUpdate) };
            Check(fl_instant_replay_update(handle, (uint)Math.Clamp(elapsed.Ticks / 10, 0, uint.MaxValue), &update));
            last.Read(&update, session);
            return last;
        }

        /// <summary>Makes a seat the view's own. At first that is the client's.</summary>
        public void SetSeat(int seat) => Check(fl_instant_replay_set_seat(handle, checked((byte)seat)));
        /// <summary>Sets its speed, from 0 to 64.</summary>
        public void SetSpeed(double speed) => Check(fl_instant_replay_set_speed(handle, speed));
        /// <summary>Goes to the state at this frame, or to the nearest that it has.</summary>
        public void Seek(int frames) => Check(fl_instant_replay_seek(handle, (uint)Math.Max(frames, 0)));

        /// <summary>Frees it.</summary>
        public void Dispose()
        {
            Check(fl_instant_replay_free(handle));
            handle = 0;
        }
    }
}
