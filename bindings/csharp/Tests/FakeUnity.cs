// The little of Unity that the component and its sample use, with the Up key held. It shows that they compile
// and play, and not that Unity takes the package.
using System;
using System.Collections.Generic;

namespace UnityEngine
{
    public class MonoBehaviour { }
    public sealed class SerializeField : Attribute { }
    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public sealed class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }
    public sealed class Transform { public Vector3 position; }
    public enum KeyCode { Space }
    public enum PrimitiveType { Sphere, Capsule }

    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
    }

    public static class Input
    {
        public static bool GetKeyDown(KeyCode key) => false;
        public static float GetAxisRaw(string axis) => axis == "Vertical" ? 1 : 0;
    }

    public sealed class GameObject
    {
        public static readonly List<GameObject> All = new List<GameObject>();
        public readonly Transform transform = new Transform();

        public static GameObject CreatePrimitive(PrimitiveType type)
        {
            All.Add(new GameObject());
            return All[^1];
        }
    }
}
