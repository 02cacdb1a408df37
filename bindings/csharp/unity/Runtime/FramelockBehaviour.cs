#nullable enable
using UnityEngine;

namespace Framelock
{
    /// <summary>Plays a match while it is enabled. Derive from it, and add that class to an object.</summary>
    public abstract class FramelockBehaviour<TState, TInput, TCommand, TEvent> : MonoBehaviour
        where TState : new() where TInput : unmanaged where TCommand : unmanaged where TEvent : unmanaged
    {
        [SerializeField, Tooltip("The relay's HOST:PORT. Leave it empty to play locally.")] private string address = "";
        [SerializeField] private string room = "lobby";
        [SerializeField] private string playerName = "player";
        [SerializeField, Range(1, 128)] private int seats = 2;
        [SerializeField, Range(0, 255)] private int predictedFrames = 16;

        /// <summary>For commands, chat and figures; null while it is disabled.</summary>
        public Client<TState, TInput, TCommand, TEvent>? Client { get; private set; }

        /// <summary>The rules.</summary>
        protected abstract Game<TState, TInput, TCommand, TEvent> CreateGame();
        /// <summary>What the player holds now.</summary>
        protected abstract TInput ReadInput();
        /// <summary>Moves the scene's objects to where the update has them.</summary>
        protected abstract void Show(Update<TState, TEvent> update);

        /// <summary>Override it to add a token, or to host.</summary>
        protected virtual Client<TState, TInput, TCommand, TEvent> Connect(Game<TState, TInput, TCommand, TEvent> game, string relay, Join join) =>
            relay.Length == 0 ? game.PlayLocally(join) : game.Connect(relay, join);

        /// <summary>Joins the match.</summary>
        protected virtual void OnEnable() =>
            Client = Connect(CreateGame(), address.Trim(), new Join(room, playerName) { Seats = (byte)seats, Predict = (byte)predictedFrames });

        /// <summary>Updates the client, and shows the result.</summary>
        protected virtual void Update()
        {
            if (Client != null) Show(Client.Update(ReadInput()));
        }

        /// <summary>An app in the background keeps its seat.</summary>
        protected virtual void OnApplicationPause(bool isPaused) => Client?.SetSuspended(isPaused);

        /// <summary>Leaves the match.</summary>
        protected virtual void OnDisable()
        {
            Client?.Dispose();
            Client = null;
        }
    }

    /// <summary>Framelock has Z up, and Unity has Y.</summary>
    public static class UnityConversions
    {
        /// <summary>A point on the ground, for drawing.</summary>
        public static Vector3 ToUnity(this Vec2 it) => new Vector3(it.X.ToFloat(), 0, it.Y.ToFloat());
        /// <summary>A point in space, for drawing.</summary>
        public static Vector3 ToUnity(this Vec3 it) => new Vector3(it.X.ToFloat(), it.Z.ToFloat(), it.Y.ToFloat());
    }
}
