#nullable enable
using System;

namespace Framelock
{
    /// <summary>A seeded generator (PCG32) that every client draws from alike. It is not for secrets. It is a
    /// struct, so pass it by <c>ref</c>.</summary>
    public struct Rng
    {
        private ulong state;
        private readonly ulong increment;

        /// <summary>Each stream gives a seed another sequence.</summary>
        public Rng(ulong seed, ulong stream = 0)
        {
            increment = stream << 1 | 1;
            state = seed + increment;
            Next();
        }

        /// <summary>The next 32 random bits.</summary>
        public uint Next()
        {
            ulong old = state;
            state = old * 6_364_136_223_846_793_005 + increment;
            uint mixed = (uint)((old >> 18 ^ old) >> 27);
            int turn = (int)(old >> 59);
            return mixed >> turn | mixed << -turn;
        }

        /// <summary>A number from 0 up to but not including <paramref name="bound"/>.</summary>
        public uint Below(uint bound) => (uint)Reduce(bound);
        /// <summary>A whole number from <paramref name="start"/> up to but not including <paramref name="end"/>.</summary>
        public int Range(int start, int end) => (int)Between(start, end);
        /// <summary>The same for any numbers.</summary>
        public Fixed Range(Fixed start, Fixed end) => Fixed.FromBits(Between(start.Bits, end.Bits));
        /// <summary>True so many times in <paramref name="outOf"/>.</summary>
        public bool Chance(uint times, uint outOf) => Below(outOf) < times;
        /// <summary>Any direction.</summary>
        public Angle NextAngle() => Angle.FromBits(Next());

        /// <summary>Puts the items in a random order.</summary>
        public void Shuffle<T>(Span<T> items)
        {
            for (int last = items.Length - 1; last > 0; last--)
            {
                int other = (int)Reduce((ulong)last + 1);
                (items[last], items[other]) = (items[other], items[last]);
            }
        }

        private long Between(long start, long end) => start + (long)Reduce((ulong)(Math.Max(start, end) - start));

        private ulong Reduce(ulong bound) => Wide.Multiply((ulong)Next() << 32 | Next(), bound).High;
    }
}
