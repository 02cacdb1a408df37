#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;
using static System.Runtime.InteropServices.CallingConvention;

namespace Framelock.Interop
{
    /// <summary>The functions of framelock.h, which documents them.</summary>
    internal static unsafe class Native
    {
#if UNITY_IOS && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "framelock_c";
#endif

        internal static void Check(int result)
        {
            if (result != 0) throw new FramelockException((ErrorCode)result, Text(fl_last_error()) ?? "");
        }

        /// <summary>False for what cannot be done now, which is no fault of the caller's.</summary>
        internal static bool Try(int result)
        {
            if (result != (int)ErrorCode.State) Check(result);
            return result == 0;
        }

        internal static byte Bool(bool value) => value ? (byte)1 : (byte)0;

        internal static string? Text(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);

        internal static byte[] Utf8(string text) => Encoding.UTF8.GetBytes(text + "\0");

        [DllImport(Library, CallingConvention = Cdecl)] internal static extern byte* fl_last_error();
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern void fl_fail(byte* cause);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_frame_emit(FlFrame* frame, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_frame_player(FlFrame* frame, byte seat, FlPlayer* player);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_frame_predicted_for(FlFrame* frame, byte seat, byte* isPredicted, byte* isOwn);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern byte fl_io_is_reading(IntPtr io);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern byte fl_io_is_describing(IntPtr io);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_bool(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_u8(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_i8(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_u16(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_i16(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_u32(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_i32(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_u64(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_i64(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_fixed(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_angle(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_vec2(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_vec3(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_rng(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_history(IntPtr io, byte* name, void* value);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_begin(IntPtr io, byte* name);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_end(IntPtr io);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_length(IntPtr io, int* count, int most);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_variant(IntPtr io, byte* name, int* index, int count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_bytes(IntPtr io, byte* name, void* bytes, nuint size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_io_text(IntPtr io, byte* name, byte* text, int* length, int capacity);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_connect(FlGame* game, byte* addresses, FlJoin* join, ulong* client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_host(FlGame* game, byte* address, FlJoin* join, ulong* client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_local(FlGame* game, FlJoin* join, ulong* client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_replay(FlGame* game, byte* bytes, nuint size, ulong* client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_free(ulong client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_update(ulong client, void* inputs, nuint count, FlUpdate* update);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_command(ulong client, byte player, void* command);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_say(ulong client, int audience, byte* bytes, nuint size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_ready(ulong client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_set_paused(ulong client, byte isPaused);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_set_suspended(ulong client, byte isSuspended);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_set_drawing(ulong client, byte predict, byte deadReckon, byte interpolate);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_leave(ulong client);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_leave_at(ulong client, uint frames);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_seek(ulong client, uint frames);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_set_speed(ulong client, double speed);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_plant_desync(ulong client, uint frame, IntPtr change);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_stats(ulong client, FlStats* stats);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_hash(ulong client, FlStateHash* hash);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_player(ulong client, byte seat, FlPlayer* player, Presence* presence);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_desync(ulong client, uint index, FlDesync* desync);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_outcome(ulong client, FlOutcome* outcome);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_ending(ulong client, byte* buffer, nuint capacity, nuint* size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_match_id(ulong client, byte* buffer, nuint capacity, nuint* size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_ticket(ulong client, byte player, byte* buffer, nuint capacity, nuint* size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_host_address(ulong client, byte* buffer, nuint capacity, nuint* size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_recording(ulong client, byte* buffer, nuint capacity, nuint* size);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_client_instant_replay(ulong client, uint milliseconds, ulong* replay);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_instant_replay_update(ulong replay, uint elapsedUs, FlUpdate* update);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_instant_replay_set_seat(ulong replay, byte seat);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_instant_replay_set_speed(ulong replay, double speed);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_instant_replay_seek(ulong replay, uint frames);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_instant_replay_free(ulong replay);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_verify(FlGame* game, byte* bytes, nuint size, FlStateHash* last);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_self_test(FlGame* game, IntPtr bot, byte seats, uint frames, ulong seed, FlStateHash* last);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern Rotation fl_rotation_from_yaw(uint yaw);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern Rotation fl_rotation_from_axis_angle(Vec3 axis, uint turn);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_rotation_mul(Rotation a, Rotation b, Rotation* product);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_rotation_rotate(Rotation rotation, Vec3 vector, Vec3* rotated);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_new(Vec3* halfExtents, nuint count, uint frames, ulong* history);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_copy(ulong* to, ulong from);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_record(ulong history, uint frame, Pose* poses, nuint count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_teleport(ulong history);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_clear(ulong history);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_history_free(ulong history);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_shot_trace(FlShot* shot, ulong* targets, nuint count, Trace* trace);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_new(FlBody* bodies, nuint count, ulong* index);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_free(ulong index);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_overlapping(ulong index, FlShape* shape, uint layers, int* keys, nuint capacity, nuint* count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_contacts(ulong index, FlShape* shape, uint layers, Contact* contacts, nuint capacity, nuint* count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_in_cone(ulong index, Vec2 apex, uint facing, uint halfAngle, long range, uint layers, int* keys, nuint capacity, nuint* count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_nearest(ulong index, Vec2 point, long range, uint layers, int* keys, nuint capacity, nuint* count);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_raycast(ulong index, Vec2 origin, Vec2 direction, long length, uint layers, FlHit* hit);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_index_sweep(ulong index, FlShape* shape, Vec2 motion, uint layers, FlHit* hit);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_map_new(Vec2 min, Vec2 max, FlShape* obstacles, nuint count, long radius, long cellSize, ulong* map);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_map_free(ulong map);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_map_path(ulong map, Vec2 from, Vec2 to, uint* budget, Vec2* waypoints, nuint capacity, nuint* count, PathEnd* end);
        [DllImport(Library, CallingConvention = Cdecl)] internal static extern int fl_map_is_clear(ulong map, Vec2 from, Vec2 to, long radius, byte* isClear);
    }
}
