#nullable enable
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Framelock
{
    /// <summary>Whether a struct's memory is the same on every machine. Only reflection can tell. It runs once
    /// for each type, and reads only the types of fields, which IL2CPP keeps.</summary>
    internal static unsafe class RawLayout<T> where T : unmanaged
    {
        private static int size = -1;
        private static int[] bools = Array.Empty<int>();

        /// <summary>The bytes to save; 0 for a struct with no fields.</summary>
        internal static int Size => size >= 0 ? size : size = Measure();

        /// <summary>Runtimes disagree about a bool that is neither 0 nor 1.</summary>
        internal static void CheckBools(ReadOnlySpan<byte> bytes)
        {
            foreach (int offset in bools)
                if (bytes[offset] > 1) throw new FramelockException(ErrorCode.Invalid, $"a bool in {typeof(T).Name} is {bytes[offset]}");
        }

        private static int Measure()
        {
            var offsets = new List<int>();
            int used = EndOf(typeof(T), 0, offsets);
            bools = offsets.ToArray();
            return used == 0 || used == sizeof(T) ? used : throw Refusal(
                $"{sizeof(T) - used} of its bytes are padding; add [StructLayout(LayoutKind.Sequential, Pack = 1)] to it and the structs in it");
        }

        // Where a value that begins at `offset` would end with no padding.
        private static int EndOf(Type type, int offset, List<int> offsetsOfBools)
        {
            if (type.IsPointer || type == typeof(IntPtr) || type == typeof(UIntPtr)) throw Refusal("it holds a pointer");
            if (type == typeof(bool)) offsetsOfBools.Add(offset);
            if (type.IsPrimitive) return offset + (type == typeof(bool) ? 1 : type == typeof(char) ? 2 : Marshal.SizeOf(type));
            if (!type.IsEnum && !type.IsLayoutSequential) throw Refusal($"the layout of {type.Name} is not sequential");
            foreach (FieldInfo field in type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic))
            {
                FixedBufferAttribute? buffer = field.GetCustomAttribute<FixedBufferAttribute>();
                for (int item = 0; item < (buffer?.Length ?? 1); item++) offset = EndOf(buffer?.ElementType ?? field.FieldType, offset, offsetsOfBools);
            }
            return offset;
        }

        private static InvalidOperationException Refusal(string cause) =>
            new InvalidOperationException($"{typeof(T).Name} cannot be saved as raw memory: {cause}. Or serialize its fields");
    }
}
