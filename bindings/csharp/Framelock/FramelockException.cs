#nullable enable
using System;

namespace Framelock
{
    /// <summary>What kind of thing went wrong.</summary>
    public enum ErrorCode
    {
        /// <summary>Something that is needed was null.</summary>
        Null = 1,
        /// <summary>The object was disposed, or a callback's argument was used after it.</summary>
        Handle,
        /// <summary>A span is too short.</summary>
        Buffer,
        /// <summary>The client was called from inside its own game, or from two threads at once.</summary>
        Busy,
        /// <summary>A value is outside its limits, or a file or an address cannot be used.</summary>
        Invalid,
        /// <summary>It cannot be done now or in this mode.</summary>
        State,
        /// <summary>The game threw an exception, or is not deterministic.</summary>
        Game,
        /// <summary>A bug in Framelock.</summary>
        Internal,
    }

    /// <summary>A call that failed. Its message names the cause.</summary>
    public sealed class FramelockException : Exception
    {
        internal FramelockException(ErrorCode code, string message) : base(message) => Code = code;

        /// <summary>What kind of thing went wrong.</summary>
        public ErrorCode Code { get; }
    }
}
