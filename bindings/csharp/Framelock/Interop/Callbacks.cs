#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static System.Runtime.InteropServices.CallingConvention;

namespace Framelock.Interop
{
    /// <summary>One game as the library calls it. IL2CPP can only call static methods of a type that is not
    /// generic, so those find this object by their context. No exception passes them.</summary>
    internal abstract unsafe class Callbacks
    {
        [UnmanagedFunctionPointer(Cdecl)] private delegate void Take1(IntPtr context);
        [UnmanagedFunctionPointer(Cdecl)] private delegate void Take2(IntPtr context, void* a);
        [UnmanagedFunctionPointer(Cdecl)] private delegate void Take3(IntPtr context, void* a, void* b);
        [UnmanagedFunctionPointer(Cdecl)] private delegate void Take4(IntPtr context, void* a, void* b, Rng* rng);
        [UnmanagedFunctionPointer(Cdecl)] private delegate byte Ask2(IntPtr context, void* a);
        [UnmanagedFunctionPointer(Cdecl)] private delegate byte Ask3(IntPtr context, void* a, void* b);
        [UnmanagedFunctionPointer(Cdecl)] private delegate byte Act(IntPtr context, void* state, byte seat, Rng* rng, void* input, void* command);

        // IL2CPP knows it by its name.
        [AttributeUsage(AttributeTargets.Method)]
        private sealed class MonoPInvokeCallbackAttribute : Attribute
        {
            public MonoPInvokeCallbackAttribute(Type type) => _ = type;
        }

        // Their pointers last as long as they do.
        private static readonly List<Delegate> Kept = new List<Delegate>();
        internal static readonly IntPtr Bot = Keep<Act>(OnBot), Corrupter = Keep<Take2>(OnCorrupt);
        private static readonly FlGame Functions = new FlGame
        {
            Size = (nuint)sizeof(FlGame),
            State = { Size = sizeof(int), Serialize = Keep<Take3>(OnSerializeState) },
            Input = { Serialize = Keep<Take3>(OnSerializeInput) },
            Command = { Serialize = Keep<Take3>(OnSerializeCommand) },
            Create = Keep<Take4>(OnCreate),
            Step = Keep<Take4>(OnStep),
            Outcome = Keep<Ask3>(OnOutcome),
            Copy = Keep<Take3>(OnCopy),
            Destroy = Keep<Take2>(OnDestroy),
            WriteAssets = Keep<Take2>(OnWriteAssets),
            IsFiring = Keep<Ask2>(OnIsFiring),
            IsSameCue = Keep<Ask3>(OnIsSameCue),
            Release = Keep<Take1>(OnRelease),
        };

        /// <summary>The last that the game threw.</summary>
        internal Exception? Exception { get; private set; }

        private static IntPtr Keep<T>(T function) where T : Delegate
        {
            Kept.Add(function);
            return Marshal.GetFunctionPointerForDelegate(function);
        }

        /// <summary>The result must be given to the library, which releases it.</summary>
        protected FlGame Register()
        {
            FlGame game = Functions;
            game.Context = GCHandle.ToIntPtr(GCHandle.Alloc(this));
            return game;
        }

        protected abstract void Create(int* state, FlSetup* setup, ref Rng rng);
        protected abstract void Step(int* state, FlFrame* frame, ref Rng rng);
        protected abstract bool Outcome(int* state, FlOutcome* outcome);
        protected abstract void Copy(int* to, int* from);
        protected abstract void Destroy(int* state);
        protected abstract void SerializeState(Serializer serializer, int* state);
        protected abstract void SerializeInput(Serializer serializer, void* input);
        protected abstract void SerializeCommand(Serializer serializer, void* command);
        protected abstract void WriteAssets(Serializer serializer);
        protected abstract bool IsFiring(void* input);
        protected abstract bool IsSameCue(void* a, void* b);
        protected abstract bool RunBot(int* state, int seat, ref Rng rng, void* input, void* command);
        protected abstract void Corrupt(int* state);

        private static Callbacks Of(IntPtr context) => (Callbacks)GCHandle.FromIntPtr(context).Target!;

        private static byte Fail(IntPtr context, Exception exception, bool isOwnFault = true)
        {
            if (isOwnFault) Of(context).Exception = exception;
            fixed (byte* cause = Native.Utf8($"{exception.GetType().Name}: {exception.Message}")) Native.fl_fail(cause);
            return 0;
        }

        [MonoPInvokeCallback(typeof(Take1))]
        private static void OnRelease(IntPtr context) => GCHandle.FromIntPtr(context).Free();

        [MonoPInvokeCallback(typeof(Take4))]
        private static void OnCreate(IntPtr context, void* state, void* setup, Rng* rng)
        {
            try { Of(context).Create((int*)state, (FlSetup*)setup, ref *rng); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take4))]
        private static void OnStep(IntPtr context, void* state, void* frame, Rng* rng)
        {
            try { Of(context).Step((int*)state, (FlFrame*)frame, ref *rng); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Ask3))]
        private static byte OnOutcome(IntPtr context, void* state, void* outcome)
        {
            try { return Native.Bool(Of(context).Outcome((int*)state, (FlOutcome*)outcome)); }
            catch (Exception exception) { return Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take3))]
        private static void OnCopy(IntPtr context, void* to, void* from)
        {
            try { Of(context).Copy((int*)to, (int*)from); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take2))]
        private static void OnDestroy(IntPtr context, void* state)
        {
            try { Of(context).Destroy((int*)state); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take3))]
        private static void OnSerializeState(IntPtr context, void* io, void* state)
        {
            try { Of(context).SerializeState(new Serializer(io), (int*)state); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take3))]
        private static void OnSerializeInput(IntPtr context, void* io, void* input)
        {
            try { Of(context).SerializeInput(new Serializer(io), input); }
            catch (Exception exception) { Fail(context, exception, !(exception is FramelockException)); }
        }

        [MonoPInvokeCallback(typeof(Take3))]
        private static void OnSerializeCommand(IntPtr context, void* io, void* command)
        {
            try { Of(context).SerializeCommand(new Serializer(io), command); }
            catch (Exception exception) { Fail(context, exception, !(exception is FramelockException)); }
        }

        [MonoPInvokeCallback(typeof(Take2))]
        private static void OnWriteAssets(IntPtr context, void* io)
        {
            try { Of(context).WriteAssets(new Serializer(io)); }
            catch (Exception exception) { Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Ask2))]
        private static byte OnIsFiring(IntPtr context, void* input)
        {
            try { return Native.Bool(Of(context).IsFiring(input)); }
            catch (Exception exception) { return Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Ask3))]
        private static byte OnIsSameCue(IntPtr context, void* a, void* b)
        {
            try { return Native.Bool(Of(context).IsSameCue(a, b)); }
            catch (Exception exception) { return Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Act))]
        private static byte OnBot(IntPtr context, void* state, byte seat, Rng* rng, void* input, void* command)
        {
            try { return Native.Bool(Of(context).RunBot((int*)state, seat, ref *rng, input, command)); }
            catch (Exception exception) { return Fail(context, exception); }
        }

        [MonoPInvokeCallback(typeof(Take2))]
        private static void OnCorrupt(IntPtr context, void* state)
        {
            try { Of(context).Corrupt((int*)state); }
            catch (Exception exception) { Fail(context, exception); }
        }
    }
}
