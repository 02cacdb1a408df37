#nullable enable
using System;
using System.Collections.Generic;
using System.Text;
using static Framelock.Interop.Native;

namespace Framelock
{
    /// <summary>Passes each field of a value to a serializer.</summary>
    public delegate void SerializeAction<T>(Serializer serializer, ref T value);

    /// <summary>Writes, reads or describes fields, so that one method does all three. The bytes are those of a
    /// Rust game with the same fields. A name is for a desync's report, and is null for an item of a list.</summary>
    public readonly unsafe ref struct Serializer
    {
        private readonly IntPtr io;
        private readonly bool isDescribing;

        internal Serializer(void* io)
        {
            this.io = (IntPtr)io;
            isDescribing = fl_io_is_describing(this.io) != 0;
        }

        /// <summary>Whether the fields are being read.</summary>
        public bool IsReading => fl_io_is_reading(io) != 0;

        private byte[]? Name(string? name) => isDescribing && name != null ? Utf8(name) : null;

        /// <summary>One field.</summary>
        public void Field(string? name, ref bool value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_bool(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref byte value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_u8(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref sbyte value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_i8(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref ushort value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_u16(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref short value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_i16(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref uint value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_u32(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref int value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_i32(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref ulong value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_u64(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref long value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_i64(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref Fixed value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_fixed(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref Angle value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_angle(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref Vec2 value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_vec2(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref Vec3 value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_vec3(io, (byte*)text, at));
        }

        /// <summary>One field.</summary>
        public void Field(string? name, ref Rng value)
        {
            fixed (void* text = Name(name), at = &value) Check(fl_io_rng(io, (byte*)text, at));
        }

        /// <summary>A target's history. Reading makes one if it is null.</summary>
        public void Field(string? name, ref History value)
        {
            ulong handle = value?.Handle ?? 0;
            fixed (byte* text = Name(name)) Check(fl_io_history(io, text, &handle));
            value ??= new History(handle);
        }

        /// <summary>A text of up to <paramref name="most"/> bytes of UTF-8. It allocates.</summary>
        public void Field(string? name, ref string value, int most)
        {
            byte[] bytes = IsReading ? new byte[most] : Encoding.UTF8.GetBytes(value);
            int length = bytes.Length;
            fixed (byte* text = Name(name), at = bytes) Check(fl_io_text(io, text, at, &length, most));
            if (IsReading) value = Encoding.UTF8.GetString(bytes, 0, length);
        }

        /// <summary>A struct or an object, whose fields <paramref name="fields"/> passes on.</summary>
        public void Field<T>(string? name, ref T value, SerializeAction<T> fields)
        {
            Begin(name);
            fields(this, ref value);
            End();
        }

        /// <summary>An array of up to <paramref name="most"/> items, as a Rust Vec. Reading makes a new one.</summary>
        public void Field<T>(string? name, ref T[] items, int most, SerializeAction<T> fields) where T : new()
        {
            Begin(name);
            bool isReading = IsReading;
            int count = Length(isReading ? 0 : items.Length, most);
            if (isReading) items = new T[count];
            for (int index = 0; index < count; index++)
            {
                if (isReading) items[index] = new T();
                Field(null, ref items[index], fields);
            }
            End();
        }

        /// <summary>The same for a list.</summary>
        public void Field<T>(string? name, ref List<T> items, int most, SerializeAction<T> fields) where T : new()
        {
            Begin(name);
            bool isReading = IsReading;
            int count = Length(isReading ? 0 : items.Count, most);
            if (isReading) items = new List<T>(count);
            for (int index = 0; index < count; index++)
            {
                T item = isReading ? new T() : items[index];
                Field(null, ref item, fields);
                if (isReading) items.Add(item);
            }
            End();
        }

        /// <summary>Writes the length of a list, or reads and returns one. One over the limit fails.</summary>
        public int Length(int count, int most)
        {
            Check(fl_io_length(io, &count, Math.Max(most, 0)));
            return count;
        }

        /// <summary>Writes which of <paramref name="count"/> variants follows, as for a Rust enum, or reads and returns it.</summary>
        public int Variant(string? name, int index, int count)
        {
            fixed (byte* text = Name(name)) Check(fl_io_variant(io, text, &index, Math.Max(count, 0)));
            return index;
        }

        /// <summary>Bytes as they are, with no length.</summary>
        public void Bytes(string? name, Span<byte> bytes)
        {
            fixed (byte* text = Name(name), at = bytes) Check(fl_io_bytes(io, text, at, (nuint)bytes.Length));
        }

        /// <summary>A struct as it is in memory, which only C# can read. One with padding or a pointer is refused.</summary>
        public void Raw<T>(string? name, ref T value) where T : unmanaged
        {
            fixed (T* at = &value)
            {
                var bytes = new Span<byte>(at, RawLayout<T>.Size);
                Bytes(name, bytes);
                RawLayout<T>.CheckBools(bytes);
            }
        }

        /// <summary>Opens a group of fields, for a report. It adds no bytes.</summary>
        public void Begin(string? name)
        {
            if (!isDescribing) return;
            fixed (byte* text = Name(name)) Check(fl_io_begin(io, text));
        }

        /// <summary>Closes the group that was opened last.</summary>
        public void End()
        {
            if (isDescribing) Check(fl_io_end(io));
        }
    }
}
