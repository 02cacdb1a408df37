// Add it to an empty object, with the camera above the origin. The arrow keys run, and Space grabs.
#nullable enable
using System.Collections.Generic;
using Framelock;
using UnityEngine;

namespace CoinGame
{
    public sealed class CoinsBehaviour : FramelockBehaviour<World, Stick, Grab, Scored>
    {
        private readonly List<Transform> runners = new List<Transform>();
        private Transform? coin;

        protected override Game<World, Stick, Grab, Scored> CreateGame() => new Coins();

        protected override Stick ReadInput()
        {
            if (Input.GetKeyDown(KeyCode.Space)) Client?.Command(new Grab());
            return new Stick { X = (sbyte)Input.GetAxisRaw("Horizontal"), Y = (sbyte)Input.GetAxisRaw("Vertical") };
        }

        protected override void Show(Update<World, Scored> update)
        {
            if (!update.HasView) return;
            coin ??= GameObject.CreatePrimitive(PrimitiveType.Sphere).transform;
            coin.position = update.Confirmed.Current.Coin.ToUnity();
            for (int seat = 0; seat < update.Confirmed.Current.Runners.Length; seat++)
            {
                if (seat == runners.Count) runners.Add(GameObject.CreatePrimitive(PrimitiveType.Capsule).transform);
                Timeline<World> it = update.Of(seat);
                runners[seat].position = it.Previous.Runners[seat].Position.Lerp(it.Current.Runners[seat].Position, it.Alpha).ToUnity();
            }
        }
    }
}
