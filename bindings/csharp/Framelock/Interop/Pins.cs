#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Framelock.Interop
{
    /// <summary>Keeps arrays in place for the length of a call.</summary>
    internal sealed unsafe class Pins : IDisposable
    {
        private readonly List<GCHandle> handles = new List<GCHandle>();

        internal T* Of<T>(T[]? items) where T : unmanaged
        {
            if (items == null) return null;
            GCHandle handle = GCHandle.Alloc(items, GCHandleType.Pinned);
            handles.Add(handle);
            return (T*)handle.AddrOfPinnedObject();
        }

        internal byte* Of(string? text) => text == null ? null
            : text.Contains('\0') ? throw new ArgumentException("a name or an address holds a NUL") : Of(Native.Utf8(text));

        public void Dispose()
        {
            handles.ForEach(it => it.Free());
            handles.Clear();
        }
    }
}
