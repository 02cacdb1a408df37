#nullable enable
using System;
using System.Linq;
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

        /// <summary>The bytes to save; 0 for a struct with no fields.</summary>
        internal static int Size => size >= 0 ? size : size = Measure();

        private static int Measure()
        {
            int used = BytesIn(typeof(T));
            return used == 0 || used == sizeof(T) ? used : throw Refusal(
                $"{sizeof(T) - used} of its bytes are padding; add [StructLayout(LayoutKind.Sequential, Pack = 1)] to it and the structs in it");
        }

        private static int BytesIn(Type type)
        {
            if (type.IsPointer || type == typeof(IntPtr) || type == typeof(UIntPtr)) throw Refusal("it holds a pointer");
            if (type.IsPrimitive) return type == typeof(bool) ? 1 : type == typeof(char) ? 2 : Marshal.SizeOf(type);
            if (!type.IsEnum && !type.IsLayoutSequential) throw Refusal($"the layout of {type.Name} is not sequential");
            return type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic).Sum(field =>
                field.GetCustomAttribute<FixedBufferAttribute>() is { } buffer ? buffer.Length * BytesIn(buffer.ElementType) : BytesIn(field.FieldType));
        }

        private static InvalidOperationException Refusal(string cause) =>
            new InvalidOperationException($"{typeof(T).Name} cannot be saved as raw memory: {cause}. Or serialize its fields");
    }
}
